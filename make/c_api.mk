test-python: c-api-tools

.PHONY: c-api-tools
c-api-tools:
	@$(INSTALL) espeak-ng
