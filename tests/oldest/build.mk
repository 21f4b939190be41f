# SPDX-License-Identifier: GPL-2.0-or-later
# Debian 11, the oldest system that is supported. See Documentation/lab.rst.

.PHONY: test-oldest test-oldest-slow oldest-programs oldest-unit-tests

# In its root, build/bullseye stands in for build, so the tests find what was built there.
in_oldest = mkdir -p build/bullseye && scripts/root.sh run bullseye sh -ec \
	'mount --bind build/bullseye build; unset MAKEFLAGS; exec make "$$@"' - $(SIDE_BY_SIDE)

oldest-programs:
	@$(in_oldest) lab-programs
oldest-unit-tests:
	@$(in_oldest) lab-programs run-unit-tests

test-oldest:
	@scripts/packages.sh build test lab foreign-kernel
	@$(MAKE) $(SIDE_BY_SIDE) oldest-unit-tests modules-for-5.10
	@scripts/run-tests.sh '5.10:not slow'

# In the last two runs, each system's programs meet the other's kernel.
test-oldest-slow: test-oldest
	@$(in_oldest) sanitized-tests
	@$(MAKE) $(SIDE_BY_SIDE) lab-programs modules-for-6.12
	@scripts/run-tests.sh 5.10:slow
	@ZEROFLAP_SUITE=host scripts/run-tests.sh '5.10:not slow'
	@ZEROFLAP_SUITE=bullseye scripts/run-tests.sh '6.12:any_kernel'

test-all: test-oldest-slow
