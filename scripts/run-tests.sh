#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Run the tests that match a pytest marker expression: those of the command line, and those of the
# lab on each kernel, side by side.
# Usage: run-tests.sh EXPRESSION SERIES...
set -uo pipefail

cd "$(dirname "$0")/.." || exit
pytest=(/usr/bin/python3 -B -m pytest -m "$1")
failed=0
pids=()

if [ "$1" = "not slow" ]; then
	"${pytest[@]}" tests/cli || failed=1
fi
shift

for series in "$@"; do
	ZEROFLAP_KERNEL=$series "${pytest[@]}" tests/lab >"build/lab-$series.log" 2>&1 &
	pids+=($!)
	echo "Testing on Linux $series; follow it in build/lab-$series.log"
done
for pid in "${pids[@]}"; do
	wait "$pid" || failed=1
done
for series in "$@"; do
	echo "Linux $series:"
	cat "build/lab-$series.log"
done
exit "$failed"
