# SPDX-License-Identifier: GPL-2.0-or-later
# The Debian packages, the arm64 build, and the tests of both. See Documentation/packages.rst.

.PHONY: deb cross test-packages

deb:
	@scripts/packages.sh build deb
	@scripts/build-packages.sh

cross:
	@scripts/packages.sh build lab cross
	@scripts/cross-build.sh

test-packages: deb cross
	@scripts/packages.sh test lab package-test
	@$(MAKE) -s -j$(JOBS) lab-programs
	@scripts/build-modules.sh 6.12
	@$(PYTEST) tests/package

test-all: test-packages
