# The tests of the opencl backend are part of test-python, and run on PoCL and Mesa's rusticl.
.PHONY: opencl-driver test-opencl

opencl-driver:
	@$(INSTALL) pocl-opencl-icd mesa-opencl-icd ocl-icd-libopencl1

test-python: opencl-driver

test-opencl: build-everything opencl-driver
	$(PYTEST) tests/opencl
