#   make test-cross   the kernels and whole models on other processors, under qemu and SIMDe
#   make estimate     check the tuned inner loops for spills, and estimate their speed

LLVM_VERSION ?= 19
CROSS := -DCMAKE_BUILD_TYPE=Release -DTWITE_CROSS_TESTS=ON -DTWITE_WERROR=ON
CROSS_PROGRAMS := --parallel $(JOBS) --target check_kernels replay

.PHONY: test-cross estimate build-aarch64 build-armv7
test: test-cross estimate

test-cross: build-everything build-aarch64 build-armv7
	@$(INSTALL) qemu-user libsimde-dev
	cmake --build build $(CROSS_PROGRAMS) simde
	$(PARALLEL_PYTEST) tests/cross/emulated.py

estimate: build-everything build-aarch64 build-armv7
	@$(INSTALL) llvm-$(LLVM_VERSION)
	$(TOOLS)/python bench/estimate.py --llvm=-$(LLVM_VERSION) build build/aarch64 build/armv7 \
	  $(if $(PAGE),--page $(PAGE))

# Every such processor has NEON, so the portable kernels would never run. i8mm brings the rest.
build-aarch64: build-tools
	@$(INSTALL) gcc-aarch64-linux-gnu libc6-dev-arm64-cross
	cmake -S . -B build/aarch64 --toolchain cmake/toolchains/aarch64-linux-gnu.cmake $(CROSS) \
	  -DTWITE_ISAS=i8mm
	cmake --build build/aarch64 $(CROSS_PROGRAMS)

build-armv7: build-tools
	@$(INSTALL) gcc-arm-linux-gnueabihf libc6-dev-armhf-cross
	cmake -S . -B build/armv7 --toolchain cmake/toolchains/arm-linux-gnueabihf.cmake $(CROSS)
	cmake --build build/armv7 $(CROSS_PROGRAMS)
