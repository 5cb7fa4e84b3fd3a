# test-python runs the delegate's tests on the pinned LiteRT. This repeats them on an old one.

OLD_LITERT_VERSION := 1.2.0
OLD_LITERT := build/litert-$(OLD_LITERT_VERSION)

.PHONY: test-delegate
test: test-delegate

test-delegate: build-everything opencl-driver $(OLD_LITERT)
	PYTHONPATH=$(OLD_LITERT):python TWITE_LIBRARY=build/libtwite.so \
	  $(TOOLS)/python -m pytest -q --numprocesses $(JOBS) --dist worksteal tests/delegate

# The tests write their models with the pinned release's schema, which is plain Python.
$(OLD_LITERT): $(VENV)/installed
	rm -rf $@ $@.partial
	$(TOOLS)/python -I -m pip install --quiet --disable-pip-version-check --no-deps --no-compile \
	  --target $@.partial ai-edge-litert==$(OLD_LITERT_VERSION)
	cp $(VENV)/lib/python*/site-packages/ai_edge_litert/schema_py_generated.py \
	  $@.partial/ai_edge_litert/
	mv $@.partial $@
