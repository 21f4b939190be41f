#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Run the lab's tests on several kernels, two at a time, each with a pytest marker expression.
# Usage: run-tests.sh SERIES:EXPRESSION...
set -uo pipefail

cd "$(dirname "$0")/.." || exit
failed=0
pids=()

for run in "$@"; do
	series=${run%%:*}
	# A third guest would slow the others down. Its status stays for the wait below.
	while [ "$(jobs -rp | wc -l)" -ge 2 ]; do
		sleep 1
	done
	ZEROFLAP_KERNEL=$series /usr/bin/python3 -B -m pytest -m "${run#*:}" tests/lab \
		>"build/lab-$series.log" 2>&1 &
	pids+=($!)
	echo "Testing on Linux $series; follow it in build/lab-$series.log"
done
for pid in "${pids[@]}"; do
	wait "$pid" || failed=1
done
for run in "$@"; do
	echo "Linux ${run%%:*}:"
	cat "build/lab-${run%%:*}.log"
done
exit "$failed"
