# SPDX-License-Identifier: GPL-2.0-or-later
# The real Kubernetes, in a network namespace of its own, and the longer stories of Slurm.

.PHONY: test-kubernetes test-slurm-repairs

test-kubernetes:
	@scripts/packages.sh build test
	@$(MAKE) -s -j$(JOBS) $(SANITIZED) all
	@programs=$$(tests/schedulers/fetch-kubernetes.sh) && ZEROFLAP_KUBERNETES=$$programs \
		unshare --map-root-user --net $(PYTEST) tests/schedulers

test-slurm-repairs:
	@scripts/packages.sh build test lab schedulers
	@$(MAKE) -s -j$(JOBS) lab-programs modules-for-6.12
	@$(PYTEST) tests/lab/slurm_repairs.py

test-all: test-kubernetes test-slurm-repairs
