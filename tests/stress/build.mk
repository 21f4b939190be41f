# SPDX-License-Identifier: GPL-2.0-or-later
# The month is built without sanitizers, whose own memory is not flat.

.PHONY: stress

stress:
	@scripts/packages.sh build test
	@$(MAKE) -s -j$(JOBS) BUILD=build/sanitized CFLAGS='$(SANITIZERS)' all
	@$(MAKE) -s -j$(JOBS) $(BUILD)/zfsim $(BUILD)/tests/stress/month
	@$(PYTEST) tests/stress

test-all: stress
