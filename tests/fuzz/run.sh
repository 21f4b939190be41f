#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Run fuzz targets one after the other. Usage: run.sh BUILD TARGET...
# Each makes a fixed number of runs from a fixed seed, or with FUZZ_SECONDS, runs for so long and
# keeps what it learns. An input that fails is left in BUILD/found.
set -euo pipefail

build=$(realpath "$1")
shift
declare -A runs=([memory]=1000 [dump]=1500 [capture]=1500 [joblog]=1000
	[records]=500 [ring]=500 [config]=5000 [varlink]=1000)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$build/found"
failed=0

for target in "$@"; do
	if [ -n "${FUZZ_SECONDS:-}" ]; then
		corpus=$build/corpus/$target limits=(-max_total_time="$FUZZ_SECONDS")
	else
		corpus=$work/$target limits=(-seed=1 -runs="${runs[$target]}")
	fi
	mkdir -p "$corpus"
	# The daemon in "varlink" needs a port, and must see none of this machine's.
	place=()
	# shellcheck disable=SC2016 # expanded by the inner shell
	[ "$target" != varlink ] || place=(unshare --map-root-user --net sh -ec '
		PATH=$PATH:/usr/sbin
		ip link add fuzz0 up type veth peer name far0; ip link set far0 up; exec "$@"' -)

	log=$build/$target.log
	if (cd "$work" && "${place[@]}" "$build/fuzz-$target" "${limits[@]}" -max_len=32768 \
		-timeout=60 -dict="$build/seeds/dictionary" \
		-artifact_prefix="$build/found/$target-" "$corpus" "$build/seeds/$target") \
		>"$log" 2>&1; then
		echo "fuzz $target: $(grep -a '^Done' "$log"), $(grep -ao 'cov: [0-9]*' "$log" | tail -n 1)"
	else
		tail -n 60 "$log" | cut -c 1-300
		echo "fuzz $target: FAILED; see $log"
		failed=1
	fi
done
exit "$failed"
