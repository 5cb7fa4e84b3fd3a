#   make test-ports       Windows under Wine, WebAssembly under Node, and a small build
#   make test-more-ports  the slower rest: Windows by clang, musl, and linking for macOS
#   make web              twite.wasm, twite.mjs and the example page, in build/wasm/web
#   make bench-web        WebAssembly's speed against that of the native build
#   make bench-board      a table of speeds on this machine, with no TensorFlow; THREADS chooses
#   make lint-workflows   check .github/workflows with actionlint, which comes from conda-forge

ZIG_VERSION := 0.13.0
PORT := -DCMAKE_BUILD_TYPE=Release -DTWITE_CROSS_TESTS=ON -DTWITE_WERROR=ON
PORT_TESTS := -DTWITE_PORT_TESTS=ON -DPython3_EXECUTABLE="$(CURDIR)/$(TOOLS)/python"
WINDOWS := --toolchain cmake/toolchains/x86_64-w64-mingw32.cmake $(PORT) $(PORT_TESTS)
# These builds are never run, so they are not optimised.
MACOS := --toolchain cmake/toolchains/macos-zig.cmake -DCMAKE_BUILD_TYPE=Debug \
  -DCMAKE_C_FLAGS_DEBUG=-g0 -DTWITE_WERROR=ON -DZIG="$(CURDIR)/build/zig/ziglang/zig"
SMALL_ISA := $(if $(filter x86_64,$(shell uname -m)),avx2,neon)
# A prefix of its own spares the user's, and Wine must not offer to download Mono or Gecko.
WINE := WINEPREFIX="$(CURDIR)/build/wine" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree=;mshtml=' LC_ALL=C.UTF-8

.PHONY: test-ports test-more-ports web bench-web bench-board lint-workflows \
  build-windows build-small build-macos wine configure-lint-ports
test: test-ports
lint: configure-lint-ports

test-ports: build-everything build-windows web build-small browser
	cmake --build build/wasm --parallel $(JOBS) --target check_kernels
	$(WINE) $(CTEST) build/windows
	$(WINE) $(PARALLEL_PYTEST) tests/ports/systems.py tests/ports/web.py tests/ports/small.py

test-more-ports: build-everything wine build-macos
	@$(INSTALL) clang musl-tools
	cmake -S . -B build/windows-clang $(WINDOWS) -DCMAKE_C_COMPILER=clang
	cmake --build build/windows-clang --parallel $(JOBS) --target all check_kernels
	$(WINE) $(CTEST) build/windows-clang
	$(WINE) TWITE_WINDOWS_BUILD=build/windows-clang $(PARALLEL_PYTEST) tests/ports/systems.py -k windows
	CC=musl-gcc cmake -S . -B build/musl $(PORT) $(PORT_TESTS) -DTWITE_CLI=OFF -DTWITE_CXX=OFF
	cmake --build build/musl --parallel $(JOBS)
	$(CTEST) build/musl
	cmake -S . -B build/macos-intel $(MACOS) -DCMAKE_SYSTEM_PROCESSOR=x86_64
	cmake --build build/macos-intel --parallel $(JOBS)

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
