# SPDX-License-Identifier: GPL-2.0-or-later
# The patch series, and what is tested on it. See Documentation/upstream.rst.

.PHONY: patches debug-kernel check-patches test-kernel-stress bench-edges \
	kernel-stress-programs

patches:
	@upstream/patches.sh $(BUILD)/patches $(if $(filter 1 y yes,$(SIGNOFF)),--signoff)
	@ls $(BUILD)/patches/*.patch

debug-kernel:
	@scripts/packages.sh build lab debug-kernel
	@upstream/debug-kernel.sh

check-patches:
	@scripts/packages.sh build lint debug-kernel
	@upstream/check.sh

kernel-stress-programs:
	@scripts/packages.sh build lab test
	@$(MAKE) -s -j$(JOBS) lab-programs $(addprefix $(BUILD)/tests/lab/,storm malformed)

# pytest takes a file that is not named test_*.py only when asked, so other runs leave it out.
test-kernel-stress: kernel-stress-programs
	@scripts/build-modules.sh $(KERNEL)
	@ZEROFLAP_KERNEL=$(KERNEL) $(PYTEST) tests/lab/stress_module.py

bench-edges: kernel-stress-programs
	@scripts/build-modules.sh $(KERNEL)
	@ZEROFLAP_KERNEL=$(KERNEL) $(PYTEST) -s tests/lab/bench_edges.py

test-all: check-patches test-kernel-stress
