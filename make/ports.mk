#   make test-ports           Windows under Wine, WebAssembly under Node, musl, a small build, and
#                             linking for macOS
#   make test-windows-python  the wheel for Windows, in a Windows Python under Wine
#   make test-more-ports      the slower rest: Windows by clang, musl and Intel Macs, with all kernels
#   make test-arm-wheel       operators and real models against LiteRT's AArch64 wheel, under qemu
#   make web                  twite.wasm, twite.mjs and the example page, in build/wasm/web
#   make bench-web            WebAssembly's speed against that of the native build
#   make bench-board          a table of speeds on this machine, with no TensorFlow; THREADS chooses
#   make lint-workflows       check .github/workflows with actionlint
#
# The Pythons of other systems and actionlint come from conda-forge, through micromamba.

ZIG_VERSION := 0.13.0
PORT := -DCMAKE_BUILD_TYPE=Release -DTWITE_CROSS_TESTS=ON -DTWITE_WERROR=ON
PORT_TESTS := -DTWITE_PORT_TESTS=ON -DPython3_EXECUTABLE="$(CURDIR)/$(TOOLS)/python"
WINDOWS := --toolchain cmake/toolchains/x86_64-w64-mingw32.cmake $(PORT) $(PORT_TESTS)
# For the builds that test a system's interfaces rather than the kernels.
UNOPTIMISED := -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-g0
MACOS := --toolchain cmake/toolchains/macos-zig.cmake $(UNOPTIMISED) -DTWITE_WERROR=ON \
  -DZIG="$(CURDIR)/build/zig/ziglang/zig"
MUSL := -DCMAKE_C_COMPILER=musl-gcc $(PORT) $(PORT_TESTS) -DTWITE_CLI=OFF -DTWITE_CXX=OFF
FOREIGN_PIP := $(TOOLS)/python -I -m pip install --quiet --disable-pip-version-check --no-compile \
  --upgrade --no-deps --only-binary :all: --python-version 3.11
# Dependencies are listed, since pip would choose those of this system, and LiteRT's are large.
FOREIGN_PACKAGES := ai-edge-litert flatbuffers ml_dtypes numpy pillow \
  pytest colorama iniconfig packaging pluggy pygments
COMMA := ,
SMALL_ISA := $(if $(filter x86_64,$(shell uname -m)),avx2,neon)
# A prefix of its own spares the user's, and Wine must not offer to download Mono or Gecko.
WINE := WINEPREFIX="$(CURDIR)/build/wine" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree=;mshtml=' LC_ALL=C.UTF-8
# By default Wine's server stops 3 seconds after its last program, and drops any that is just starting.
WAKE_WINE := ($(WINE) wineserver --persistent=60; $(WINE) wineboot) </dev/null >/dev/null 2>&1
# NumPy needs functions that Wine's C runtime lacks, so it gets the one that comes with Python.
WINDOWS_PYTHON := $(subst mshtml=,mshtml=;ucrtbase=n$(COMMA)b,$(WINE)) env -u TWITE_LIBRARY \
  wine build/windows-python/python.exe -I -B
ARM_PYTHON := qemu-aarch64 -L "$(CURDIR)/build/arm-root" -cpu cortex-a76 build/arm-python/bin/python

# Puts a Python in $@, with LiteRT and pytest. The arguments are the names that conda and pip have for
# its platform, and the folder of its packages. Python 3.12 asks Windows more than Wine can answer.
define foreign_python
rm -rf $@.partial
micromamba create --quiet --yes --prefix "$(CURDIR)/$@.partial" --channel conda-forge \
  --platform $(1) python=3.11
$(FOREIGN_PIP) --target $@.partial/$(3) $(addprefix --platform ,$(2)) \
  --constraint scripts/requirements.txt $(FOREIGN_PACKAGES)
mv $@.partial $@
endef

.PHONY: test-ports test-windows-python test-more-ports test-arm-wheel web bench-web bench-board \
  lint-workflows build-windows build-small build-macos build-musl wine configure-lint-ports
test: test-ports
lint: configure-lint-ports

test-ports: build-everything build-windows web build-small build-musl build-macos browser
	cmake --build build/wasm --parallel $(JOBS) --target check_kernels
	$(WAKE_WINE)
	$(WINE) $(CTEST) build/windows
	$(CTEST) build/musl
	$(WINE) $(PARALLEL_PYTEST) tests/ports/systems.py tests/ports/web.py tests/ports/small.py

# Under Wine, Python cannot start if its output is a file that is open for appending, as make's can be.
test-windows-python: wine build/windows-python
	rm -rf build/windows-wheel
	_PYTHON_HOST_PLATFORM=win-amd64 SKBUILD_CMAKE_BUILD_TYPE=Debug \
	  CMAKE_TOOLCHAIN_FILE="$(CURDIR)/cmake/toolchains/x86_64-w64-mingw32.cmake" \
	  SKBUILD_CMAKE_DEFINE='CMAKE_C_FLAGS_DEBUG=-g0;TWITE_ISAS=c' \
	  $(TOOLS)/python -m build --quiet --wheel --outdir build/windows-wheel
	$(FOREIGN_PIP) --target build/windows-python/Lib/site-packages --platform win_amd64 \
	  build/windows-wheel/*.whl
	$(WAKE_WINE)
	report=$$($(WINDOWS_PYTHON) -m pytest -q -p no:cacheprovider tests/ports/windows_python.py \
	  </dev/null 2>&1); status=$$?; echo "$$report"; exit $$status

test-more-ports: build-everything wine build/zig
	@$(INSTALL) clang musl-tools
	cmake -S . -B build/windows-clang $(WINDOWS) -DCMAKE_C_COMPILER=clang
	cmake --build build/windows-clang --parallel $(JOBS) --target all check_kernels
	$(WAKE_WINE)
	$(WINE) $(CTEST) build/windows-clang
	$(WINE) TWITE_WINDOWS_BUILD=build/windows-clang $(PARALLEL_PYTEST) tests/ports/systems.py -k windows
	cmake -S . -B build/musl-all $(MUSL)
	cmake --build build/musl-all --parallel $(JOBS) --target all check_kernels
	$(CTEST) build/musl-all
	TWITE_MUSL_BUILD=build/musl-all $(PARALLEL_PYTEST) tests/ports/systems.py -k musl
	cmake -S . -B build/macos-intel $(MACOS) -DCMAKE_SYSTEM_PROCESSOR=x86_64
	cmake --build build/macos-intel --parallel $(JOBS)

test-arm-wheel: build-aarch64 build/arm-python build/arm-root
	@$(INSTALL) qemu-user libstdc++6-arm64-cross
	cmake --build build/aarch64 --parallel $(JOBS) --target twite
	TWITE_TEST_SEEDS=$${TWITE_TEST_SEEDS:-1} PYTHONPATH=python TWITE_LIBRARY=build/aarch64/libtwite.so \
	  $(ARM_PYTHON) -m pytest -q tests/operators tests/models/test_real_models.py

# XNNPACK crashes if /proc/cpuinfo describes an x86, so qemu's root has that of a Cortex-A76.
build/arm-root:
	mkdir -p $@/proc
	ln -s /usr/aarch64-linux-gnu/lib $@/lib
	printf '%s\t: %s\n' processor 0 'CPU implementer' 0x41 'CPU architecture' 8 'CPU variant' 0x4 \
	  'CPU part' 0xd0b 'CPU revision' 1 >$@/proc/cpuinfo

build/windows-python: | $(VENV)/installed
	$(call foreign_python,win-64,win_amd64,Lib/site-packages)

build/arm-python: | $(VENV)/installed
	$(call foreign_python,linux-aarch64,manylinux_2_27_aarch64 manylinux2014_aarch64,lib/python3.11/site-packages)

wine: build-tools
	@$(INSTALL) gcc-mingw-w64-x86-64-win32 wine wine64
	test -d build/wine || $(WINE) wineboot --init

# Other instruction sets would double the time, and add nothing that is Windows' own.
build-windows: wine $(VENV)/installed
	cmake -S . -B build/windows $(WINDOWS) '-DTWITE_ISAS=avx2;c'
	cmake --build build/windows --parallel $(JOBS) --target all check_kernels

web: build-tools
	@$(INSTALL) clang lld llvm wasi-libc libclang-rt-dev-wasm32 nodejs
	cmake -S . -B build/wasm --toolchain cmake/toolchains/wasm32-wasi.cmake $(PORT)
	cmake --build build/wasm --parallel $(JOBS)

build-small: build-everything
	mkdir -p build/small
	PYTHONPATH=python:tests TWITE_LIBRARY=build/libtwite.so \
	  $(TOOLS)/python tests/ports/small_model.py build/small/model.tflite
	cmake -S . -B build/small $(PORT) -DTWITE_CLI=OFF -DTWITE_CXX=OFF -DTWITE_ISAS=$(SMALL_ISA) \
	  -DTWITE_MODELS=build/small/model.tflite
	cmake --build build/small --parallel $(JOBS) --target twite replay

build-musl: build-tools $(VENV)/installed
	@$(INSTALL) musl-tools
	cmake -S . -B build/musl $(MUSL) $(UNOPTIMISED) -DTWITE_ISAS=c
	cmake --build build/musl --parallel $(JOBS) --target all check_kernels

build-macos: build-tools build/zig
	cmake -S . -B build/macos $(MACOS) -DTWITE_ISAS=i8mm
	cmake --build build/macos --parallel $(JOBS)

build/zig: | $(VENV)/installed
	$(TOOLS)/python -I -m pip install --quiet --disable-pip-version-check --no-compile \
	  --target $@.partial ziglang==$(ZIG_VERSION)
	mv $@.partial $@

bench-web: build-everything web
	$(PYTHON_ON_BUILD) bench/board.py --web build/wasm/web --threads 1 $(MODELS)

# Debian's NumPy needs no compiling on a 32-bit board, for which LiteRT has no wheel either.
bench-board:
	@$(INSTALL) gcc libc6-dev cmake ninja-build python3-venv python3-numpy python3-flatbuffers
	cmake -S . -B build/board -DCMAKE_BUILD_TYPE=Release -DTWITE_CLI=OFF -DTWITE_CXX=OFF \
	  -DTWITE_BACKENDS=cpu
	cmake --build build/board --parallel $(JOBS) --target twite
	$(PYTHON) -m venv --system-site-packages build/board/venv
	build/board/venv/bin/python -I -m pip install --quiet --disable-pip-version-check numpy flatbuffers
	-build/board/venv/bin/python -I -m pip install --quiet --disable-pip-version-check \
	  $(shell grep ^ai-edge-litert scripts/requirements.txt)
	PYTHONPATH=python TWITE_LIBRARY=build/board/libtwite.so build/board/venv/bin/python \
	  bench/board.py $(MODELS) $(if $(THREADS),--threads $(THREADS))

# These give clang-tidy the flags for the files that Linux on 64 bits does not compile.
LINT_BUILDS := build/lint/windows build/lint/wasm
configure-lint-ports: build-tools
	@$(INSTALL) clang lld llvm wasi-libc libclang-rt-dev-wasm32 gcc-mingw-w64-x86-64-win32
	cmake -S . -B build/lint/windows --toolchain cmake/toolchains/x86_64-w64-mingw32.cmake \
	  -DCMAKE_C_COMPILER=clang -DTWITE_ISAS=c
	cmake -S . -B build/lint/wasm --toolchain cmake/toolchains/wasm32-wasi.cmake

lint-workflows: build/actionlint
	build/actionlint/bin/actionlint .github/workflows/*.yml

build/actionlint:
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" --channel conda-forge actionlint
