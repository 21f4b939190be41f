# SPDX-License-Identifier: GPL-2.0-or-later
# A job's whole story under Slurm takes minutes.

.PHONY: test-slurm-job

test-slurm-job:
	@scripts/packages.sh build test lab schedulers
	@$(MAKE) $(SIDE_BY_SIDE) lab-programs modules-for-6.12
	@$(PYTEST) tests/lab/story_slurm.py

test-all: test-slurm-job
