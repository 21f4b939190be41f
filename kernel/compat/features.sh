#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Print a #define for each probe in file $1 that the compiler command after it accepts.
set -eu
probes=$1
shift

# If even this fails, a failed probe would say nothing about the kernel.
"$@" -fsyntax-only "$probes" >&2

sed -n 's/^#ifdef PROBE_//p' "$probes" | while read -r feature; do
	if "$@" -fsyntax-only -DPROBE_"$feature" "$probes" 2>/dev/null; then
		echo "#define HAVE_$feature 1"
	fi
done
