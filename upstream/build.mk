# SPDX-License-Identifier: GPL-2.0-or-later
# The patch series, and what is tested on it. See Documentation/upstream.rst.

.PHONY: patches debug-kernel check-patches test-debug-kernel test-kernel-stress bench-edges \
	bench-ethtool kernel-stress-programs

patches:
	@scripts/packages.sh patches
	@upstream/patches.sh $(BUILD)/patches $(if $(filter 1 y yes,$(SIGNOFF)),--signoff)
	@ls $(BUILD)/patches/*/*.patch

debug-kernel:
	@scripts/packages.sh build lab patches debug-kernel
	@upstream/debug-kernel.sh
	@upstream/ethtool-cli.sh

check-patches:
	@scripts/packages.sh build lint patches debug-kernel
	@upstream/check.sh

kernel-stress-programs:
	@scripts/packages.sh build lab test
	@$(MAKE) -s -j$(JOBS) lab-programs $(addprefix $(BUILD)/tests/lab/,storm malformed)

# pytest takes the files that are not named test_*.py only when asked, so the lab's other runs
# leave them out. The tests that are left out here are about the out-of-tree build.
test-debug-kernel: debug-kernel kernel-stress-programs
	@ZEROFLAP_KERNEL=debug $(PYTEST) -k 'not compile_probes and not blinded_probe' \
		$(addprefix tests/lab/,debug_suites.py debug_ethtool.py stress_module.py \
		debug_allocations.py test_module.py test_flaps.py debug_reports.py)

test-kernel-stress: kernel-stress-programs
	@scripts/build-modules.sh $(KERNEL)
	@ZEROFLAP_KERNEL=$(KERNEL) $(PYTEST) tests/lab/stress_module.py

bench-edges: kernel-stress-programs
	@scripts/build-modules.sh $(KERNEL)
	@ZEROFLAP_KERNEL=$(KERNEL) $(PYTEST) -s tests/lab/bench_edges.py

bench-ethtool: debug-kernel kernel-stress-programs
	@ZEROFLAP_KERNEL=debug $(PYTEST) -s tests/lab/bench_ethtool.py

test-all: check-patches test-kernel-stress test-debug-kernel bench-edges bench-ethtool
