#   make bench         measure everything, and rewrite docs/performance.md
#   make bench-TABLE   only one of its tables; BENCH_TABLES lists them
#   make sweep         race each operator and type against LiteRT; SWEEP passes arguments
#
# With MODELS or THREADS, the figures are only printed, and `make bench` leaves out the tables that
# need particular models.

BENCH_TABLES := speed footprint scaling levels modern precision language
BENCH_PAGE := $(if $(MODELS)$(THREADS),,--page docs/performance.md)
BENCH_THREADS := $(if $(THREADS),--threads $(THREADS))
ZOO := $(if $(MODELS),$(if $(filter build/zoo%,$(MODELS)),build/zoo),build/zoo)
MODERN := $(if $(MODELS),$(if $(filter build/modern%,$(MODELS)),build/modern),build/modern)

.PHONY: bench bench-tools sweep $(BENCH_TABLES:%=bench-%)

bench: $(addprefix bench-,$(if $(BENCH_PAGE),$(BENCH_TABLES),speed footprint scaling))

bench-tools: product $(VENV)/bench-installed

bench-speed bench-footprint bench-scaling: bench-%: bench-tools $(ZOO)
	$(PYTHON_ON_BUILD) bench/compare.py $(or $(MODELS),build/zoo) --table $* $(BENCH_THREADS) \
	  $(BENCH_PAGE)

bench-levels: bench-tools $(ZOO)
	$(PYTHON_ON_BUILD) bench/levels.py $(or $(MODELS),build/zoo) $(BENCH_PAGE)

bench-modern: bench-tools $(MODERN)
	$(PYTHON_ON_BUILD) bench/compare.py $(or $(MODELS),build/modern) --table modern \
	  $(BENCH_THREADS) $(BENCH_PAGE)

bench-precision: bench-tools $(ZOO) $(MODERN)
	$(PYTHON_ON_BUILD) bench/precision.py \
	  $(or $(MODELS),build/zoo/*_f32.tflite build/modern/*_f32.tflite) $(BENCH_PAGE)

bench-language: bench-tools $(MODERN)
	$(PYTHON_ON_BUILD) bench/language.py $(or $(MODELS),build/modern/llm/*dyn*) $(BENCH_THREADS) \
	  $(BENCH_PAGE)

sweep: product $(VENV)/installed
	PYTHONPATH=python:tests TWITE_LIBRARY=build/libtwite.so $(TOOLS)/python bench/sweep.py $(SWEEP)

$(VENV)/bench-installed: bench/requirements.txt $(VENV)/installed
	$(TOOLS)/python -I -m pip install --quiet --disable-pip-version-check --no-deps --requirement $<
	@touch $@

# Each set's tools are installed only when it is missing, and its folder appears only when whole.
build/modern: PIP_FLAGS := --no-deps --ignore-requires-python
build/zoo build/modern: build/%:
	@$(INSTALL) python3-venv
	$(PYTHON) -m venv $@-venv
	$@-venv/bin/python -I -m pip install --quiet --disable-pip-version-check $(PIP_FLAGS) \
	  --requirement bench/$*-requirements.txt
	$@-venv/bin/python -I bench/$*.py $@.partial 2>$@.log || { tail $@.log; exit 1; }
	mv $@.partial $@
