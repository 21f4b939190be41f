# SPDX-License-Identifier: GPL-2.0-or-later
# Run once for each release, whose folder then never changes. tests/cli/test_releases.py opens them.

.PHONY: release-fixture

release-fixture:
	@scripts/packages.sh build lab test fleet
	@$(MAKE) -s -j$(JOBS) lab-programs $(BUILD)/tests/bench/fill
	@scripts/build-modules.sh 6.12
	@PYTHONPATH=tests/lab /usr/bin/python3 -B tests/compat/write.py
	@PYTHONPATH=tests:tests/fleet /usr/bin/python3 -B tests/compat/write_answers.py $(BUILD)
