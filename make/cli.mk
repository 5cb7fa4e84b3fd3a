# The command's tests give its graphs to Graphviz, and its manual page to mandoc.

.PHONY: cli-test-tools
test-python test-sanitize: cli-test-tools

cli-test-tools:
	@$(INSTALL) graphviz mandoc
