# The tests of Arm NN's interface compare twite with Debian's build of Arm NN. They are part of
# test-python, and test-armnn-sanitize repeats them under the sanitizers.

.PHONY: armnn-oracle test-armnn-sanitize
test-python: armnn-oracle
test: test-armnn-sanitize

armnn-oracle: cli-test-tools
	@$(INSTALL) libarmnn-dev libarmnntfliteparser-dev libarmnn-cpuref-backend22

test-armnn-sanitize: build-everything build-sanitize armnn-oracle
	TWITE_ARMNN_CLIENT=build/sanitize/tests/armnn/armnn_client $(PYTEST) tests/armnn -k 'not arm_nn'
