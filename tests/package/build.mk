# SPDX-License-Identifier: GPL-2.0-or-later
# The Debian and RPM packages, the arm64 build, and their tests. See Documentation/packages.rst.

.PHONY: deb rpm cross test-packages

deb:
	@scripts/packages.sh build deb
	@scripts/build-packages.sh

rpm:
	@scripts/build-rpms.sh $(RPMFLAGS)

cross:
	@scripts/packages.sh build lab cross
	@scripts/cross-build.sh

test-packages: deb cross
	@scripts/packages.sh test lab package-test
	@$(MAKE) -s -j$(JOBS) lab-programs
	@scripts/build-modules.sh 6.12
	@$(in_oldest) lab-programs rpm RPMFLAGS=--nodeps
	@scripts/build-modules.sh 5.10
	@$(PYTEST) tests/package

test-all: test-packages
