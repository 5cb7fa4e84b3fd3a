#   make packages        Debian packages, wheels and an sdist, in dist/
#   make test-packages   install from each kind of package, outside the checkout, and run a model

.PHONY: packages test-packages package-tools

packages: product package-tools
	cpack --config build/CPackConfig.cmake -B build/cpack
	mkdir -p dist
	cp build/cpack/*.deb dist
	$(TOOLS)/python -m build --outdir dist
	$(TOOLS)/python scripts/stand_in_wheels.py dist

test: test-packages

test-packages: build-everything package-tools
	@$(INSTALL) ccache git
	$(PYTEST) tests/packages/installs.py

package-tools: $(VENV)/installed
	@$(INSTALL) dpkg-dev file
