#   make fuzz        run each fuzzer for FUZZ_SECONDS; FUZZERS chooses among them
#   make test-fuzz   a short run from a fixed seed
#   make coverage    the share of the lines of src/ that the tests reach, which must be 90%
#
# A finding is saved as build/fuzz/NAME-*, and `build/fuzz/fuzz_NAME FILE` repeats it.

FUZZERS ?= attributes bytes bundles graphs readers
FUZZ_SECONDS ?= 1200

LARGEST_BLOCK := max_allocation_size_mb=64
FUZZ_ENVIRONMENT := UBSAN_OPTIONS=print_stacktrace=1 \
  ASAN_OPTIONS=allocator_may_return_null=1:quarantine_size_mb=16:malloc_context_size=2:$(LARGEST_BLOCK)
FUZZ_FLAGS = -timeout=30 $(if $(filter readers,$(name)),-max_len=8192 -close_fd_mask=3,-max_len=65536)
WRITE_SEEDS := PYTHONPATH=python:tests:examples TWITE_LIBRARY=build/libtwite.so $(TOOLS)/python
SEEDS = seeds/$(if $(filter readers,$(name)),files,$(or $(filter attributes bundles,$(name)),models))

.PHONY: fuzz test-fuzz test-seeds short-fuzz coverage
test: test-fuzz

# The corpus stays in build/fuzz, so that each call goes on from the last.
fuzz: build-everything clang-tools
	CC=clang cmake -S . -B build/fuzz -DCMAKE_BUILD_TYPE=RelWithDebInfo -DTWITE_CLI=ON \
	  -DTWITE_FUZZERS=ON -DTWITE_SANITIZE=address,undefined,float-cast-overflow \
	  -DCMAKE_C_FLAGS_RELWITHDEBINFO=-O1 \
	  -DCMAKE_C_FLAGS=-fsanitize-coverage=inline-8bit-counters,pc-table
	cmake --build build/fuzz --parallel $(JOBS) --target $(FUZZERS:%=fuzz_%)
	rm -rf build/fuzz/seeds
	TWITE_TEST_SEEDS=3 $(WRITE_SEEDS) tests/fuzz/model_seeds.py build/fuzz/seeds/models
	$(WRITE_SEEDS) tests/fuzz/file_seeds.py build/fuzz/seeds
	$(WRITE_SEEDS) tests/fuzz/bundle_seeds.py build/fuzz/seeds/bundles
	mkdir -p $(FUZZERS:%=build/fuzz/corpus/%)
	$(foreach name,$(FUZZERS),$(FUZZ_ENVIRONMENT) build/fuzz/fuzz_$(name) $(FUZZ_FLAGS) \
	  -max_total_time=$(FUZZ_SECONDS) -entropic_scale_per_exec_time=1 -print_final_stats=1 \
	  -artifact_prefix=build/fuzz/$(name)- build/fuzz/corpus/$(name) \
	  build/fuzz/$(SEEDS) &&) true

# This build gives no coverage to steer by, so the inputs follow from the seeds alone.
test-fuzz: build-sanitize test-seeds
	printf 'name=%s\n' $(FUZZERS) | xargs -n 1 -P $(JOBS) $(MAKE) --no-print-directory short-fuzz

test-seeds: build-everything
	rm -rf build/sanitize/seeds
	TWITE_TEST_SEEDS=1 $(WRITE_SEEDS) tests/fuzz/model_seeds.py build/sanitize/seeds/models
	$(WRITE_SEEDS) tests/fuzz/file_seeds.py build/sanitize/seeds
	$(WRITE_SEEDS) tests/fuzz/bundle_seeds.py build/sanitize/seeds/bundles

# A fuzzer has one thread, so test-fuzz runs several of these side by side.
short-fuzz:
	$(FUZZ_ENVIRONMENT) build/sanitize/fuzz_$(name) $(FUZZ_FLAGS) \
	  -seed=1 -runs=15000 -keep_seed=1 -reload=0 -verbosity=0 -print_final_stats=1 \
	  -artifact_prefix=build/sanitize/$(name)- build/sanitize/$(SEEDS)

# These test other copies of the library, or need large downloads or real models.
UNCOVERED := browser c_api cpp delegate models packages

# Lines that this machine does not compile, such as another architecture's kernels, do not count.
coverage: configure-everything cli-test-tools opencl-driver clang-tools
	CC=clang cmake -S . -B build/coverage -DCMAKE_BUILD_TYPE=RelWithDebInfo $(EVERYTHING) \
	  -DTWITE_CXX=OFF \
	  -DCMAKE_C_FLAGS_RELWITHDEBINFO='-O1 -fprofile-instr-generate -fcoverage-mapping -Wno-pass-failed'
	cmake --build build/coverage --parallel $(JOBS)
	rm -f build/coverage/*.profraw
	export LLVM_PROFILE_FILE="$(CURDIR)/build/coverage/%m.profraw" && $(CTEST) build/coverage && \
	  PYTHONPATH=python TWITE_LIBRARY=build/coverage/libtwite.so TWITE_COMMAND=build/coverage/twite \
	  TWITE_DELEGATE=build/coverage/libtwite_delegate.so \
	  $(TOOLS)/python -m pytest -q tests $(UNCOVERED:%=--ignore=tests/%)
	llvm-profdata merge -o build/coverage/all.profdata build/coverage/*.profraw
	llvm-cov report build/coverage/libtwite.so -instr-profile build/coverage/all.profdata \
	  -show-region-summary=false -show-branch-summary=false src >build/coverage/report.txt
	@awk '$$1 == "TOTAL" { share = $$NF + 0; print $$5 - $$6, "of", $$5, "lines:", $$NF } \
	  END { print "Each file is in", FILENAME; exit share < 90 }' build/coverage/report.txt
