# Plain `make` installs nothing. The other targets install what they lack: Debian packages through
# apt, and Python tools in build/venv.
#
#   make          a release build in build/, with the command if its libraries are installed
#   make demo     build everything, and classify a picture
#   make check    the quick tests, in under a minute on a built tree
#   make test     every test; test-c, test-python and test-sanitize are parts, and make/ has more
#   make lint     formatting, clang-tidy, ruff and mypy
#   make bench    measure, and rewrite docs/performance.md; make/bench.mk has its parts
#   make format   rewrite the sources in the project's style
#   make clean    remove build/

PYTHON ?= python3
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
# How far the static analyser follows each function. Its own default is 225000.
TIDY_NODES ?= 25000

# A default, unlike -G, leaves a build folder that was set up another way usable.
export CMAKE_GENERATOR ?= Ninja

INSTALL := scripts/install_packages.sh
VENV := build/venv
TOOLS := $(VENV)/bin
PRODUCT := -DTWITE_CLI=ON -DTWITE_CXX=ON -DTWITE_EXAMPLES=ON
EVERYTHING := $(PRODUCT) -DTWITE_TESTS=ON -DTWITE_WERROR=ON \
  -DPython3_EXECUTABLE="$(CURDIR)/$(TOOLS)/python"
# A sanitizer's report needs only the line numbers.
CHECKED := -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-g1 -DCMAKE_CXX_FLAGS_DEBUG=-g1
CTEST := ctest --output-on-failure --no-tests=error --parallel $(JOBS) --test-dir
PYTHON_ON_BUILD := PYTHONPATH=python TWITE_LIBRARY=build/libtwite.so $(TOOLS)/python
PYTEST := $(PYTHON_ON_BUILD) -m pytest -q
PARALLEL_PYTEST := $(PYTEST) --numprocesses $(JOBS) --dist worksteal

FOLDERS := $(wildcard bench cli compat examples include python scripts src tests)
C_FILES = $(shell find $(FOLDERS) -name '*.[ch]' -o -name '*.[ch]pp')
TYPED_FILES = $(shell find $(filter-out tests,$(FOLDERS)) -name '*.py')

.PHONY: all product demo check test test-c test-python test-sanitize lint format clean \
  build-tools style-tools clang-tools configure-everything build-everything build-sanitize
# Each step is parallel inside, and some share build/ or measure time. Those of `lint` and `test` may
# run side by side, as .ci/run has them, so that no core waits for a step's serial parts.
ifndef SIDE_BY_SIDE
.NOTPARALLEL:
endif

# Unsetting the options makes CMake look again for what they need.
all:
	@command -v cmake >/dev/null || \
	  { echo "twite needs CMake and a C compiler. On Debian, 'make demo' installs them." >&2; exit 1; }
	$(if $(shell command -v ninja),,CMAKE_GENERATOR="Unix Makefiles") \
	  cmake -S . -B build -DCMAKE_BUILD_TYPE=Release -UTWITE_CLI -UTWITE_CXX
	cmake --build build --parallel $(JOBS)

product: build-tools
	cmake -S . -B build -DCMAKE_BUILD_TYPE=Release $(PRODUCT)
	cmake --build build --parallel $(JOBS)

demo: product
	build/twite run examples/fashion_mnist_int8.tflite -i examples/t_shirt.png

# One generated model for each operator and type, plans, the C API, the ABI and the project's own rules.
QUICK_TESTS := tests/abi tests/project tests/operators tests/plan tests/runtime/test_passes.py \
  tests/runtime/test_runtime.py tests/cpu/test_graphs.py

check: build-everything
	$(CTEST) build --tests-regex 'model|runner|buffers|custom|c_api_(interpreter|signatures)'
	TWITE_TEST_SEEDS=1 $(PARALLEL_PYTEST) $(QUICK_TESTS)

test: test-c test-python test-sanitize

test-c: build-everything
	$(CTEST) build

test-python: build-everything
	@$(INSTALL) dataset-fashion-mnist
	$(PARALLEL_PYTEST) tests

test-sanitize: build-everything build-sanitize
	$(CTEST) build/sanitize
	TWITE_COMMAND=build/sanitize/twite $(PARALLEL_PYTEST) tests/cli

build-sanitize: configure-everything clang-tools
	CC=clang CXX=clang++ cmake -S . -B build/sanitize $(CHECKED) $(EVERYTHING) \
	  -DTWITE_SANITIZE=address,undefined -DTWITE_FUZZERS=ON
	cmake --build build/sanitize --parallel $(JOBS)

lint: style-tools build-tools
	@$(INSTALL) clang clang-tidy libcmocka-dev libsimde-dev gcc-aarch64-linux-gnu libc6-dev-arm64-cross
	@echo clang-format --dry-run; clang-format --dry-run --Werror $(C_FILES)
	$(TOOLS)/ruff format --check $(FOLDERS)
	$(TOOLS)/ruff check $(FOLDERS)
	@echo mypy; $(TOOLS)/mypy $(TYPED_FILES)
	CC=clang CXX=clang++ cmake -S . -B build/lint $(EVERYTHING) -DTWITE_FUZZERS=ON
	CC=clang cmake -S . -B build/lint/arm -DCMAKE_SYSTEM_NAME=Linux \
	  -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_C_COMPILER_TARGET=aarch64-linux-gnu
	@echo clang-tidy; $(TOOLS)/python scripts/tidy.py --jobs $(JOBS) --nodes $(TIDY_NODES) \
	  --builds build/lint build/lint/arm $(LINT_BUILDS) -- $(filter %.c %.cpp,$(C_FILES))

format: style-tools
	@echo clang-format -i; clang-format -i $(C_FILES)
	$(TOOLS)/ruff check --select I --fix $(FOLDERS)
	$(TOOLS)/ruff format $(FOLDERS)

clean:
	rm -rf build dist .mypy_cache .pytest_cache .ruff_cache

build-tools:
	@$(INSTALL) gcc g++ libc6-dev cmake ninja-build pkg-config libvips42 \
	  libzip-dev libjansson-dev libsndfile1-dev libsamplerate0-dev libyaml-dev libpcre2-dev libutf8proc-dev

clang-tools:
	@$(INSTALL) clang libclang-rt-dev llvm

style-tools: $(VENV)/installed
	@$(INSTALL) clang-format

configure-everything: build-tools $(VENV)/installed
	@$(INSTALL) libcmocka-dev
	cmake -S . -B build -DCMAKE_BUILD_TYPE=Release $(EVERYTHING)

build-everything: configure-everything
	cmake --build build --parallel $(JOBS)

# Each adds its own targets, and its part of `test`.
include $(wildcard make/*.mk)

$(VENV)/installed: scripts/requirements.txt
	@$(INSTALL) python3-venv
	$(PYTHON) -m venv $(VENV)
	$(TOOLS)/python -I -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
