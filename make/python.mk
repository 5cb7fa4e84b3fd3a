# The browser that the page of `twite compare` is tested in, and the Python package on NumPy 1.

.PHONY: browser test-numpy1

test: test-numpy1
test-python: browser

browser:
	@command -v chromium >/dev/null || $(INSTALL) chromium-headless-shell

build/numpy1/numpy: | $(VENV)/installed
	$(TOOLS)/python -I -m pip install --quiet --disable-pip-version-check --no-deps \
	  --only-binary numpy --target build/numpy1 numpy==1.26.4

# NumPy 1 has no build for Python 3.13 or later.
test-numpy1: build-everything
	@if $(TOOLS)/python -c 'import sys; sys.exit(sys.version_info >= (3, 13))'; then \
	  $(MAKE) build/numpy1/numpy && PYTHONPATH=python:build/numpy1 TWITE_LIBRARY=build/libtwite.so \
	  $(TOOLS)/python -m pytest -q tests/python -k 'not dask'; \
	else echo 'Skipped: this Python has no NumPy 1'; fi
