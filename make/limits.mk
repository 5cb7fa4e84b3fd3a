#   make test-races      runners on many threads, under ThreadSanitizer
#   make test-failures   fail each allocation in turn, for every operator and kernel
#   make bench-limits    print the figures of docs/limits.md

.PHONY: test-races test-failures bench-limits
test: test-races test-failures

test-races: configure-everything clang-tools
	CC=clang cmake -S . -B build/races $(CHECKED) $(EVERYTHING) -DTWITE_CXX=OFF -DTWITE_SANITIZE=thread
	cmake --build build/races --parallel $(JOBS) --target test_concurrency
	TSAN_OPTIONS=halt_on_error=1 build/races/tests/c/test_concurrency

# The fuzzers' seeds are the models of all other tests. The smallest with each feature is swept.
test-failures: build-sanitize test-seeds
	ASAN_OPTIONS=quarantine_size_mb=8:malloc_context_size=0 \
	  build/sanitize/tests/c/test_failures $$(ls -Sr build/sanitize/seeds/models/*)

bench-limits: build-everything
	$(PYTHON_ON_BUILD) bench/robustness.py
