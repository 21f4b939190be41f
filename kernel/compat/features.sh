#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
# Print a #define for each probe in file $1 that the compiler command after it accepts.
# The headers take seconds to parse, so all probes are tried at once, and then again without those
# that the errors name, until the rest compile.
set -eu
probes=$1
shift

features=$(sed -n 's/^#ifdef PROBE_//p' "$probes")
source=$(awk '{ print } /^#ifdef PROBE_/ { print "#line 1 \"" $2 "\"" }' "$probes")

while :; do
	flags=$(for feature in $features; do echo "-DPROBE_$feature"; done)
	# shellcheck disable=SC2086 # a list
	errors=$(printf '%s\n' "$source" | "$@" $flags -w -fdiagnostics-color=never \
		-fsyntax-only -x c - 2>&1) && break

	failed=$(printf '%s\n' "$errors" | sed -n 's/^PROBE_\([A-Z_]*\):[0-9].*/\1/p')
	if [ -z "$failed" ]; then
		printf '%s\n' "$errors" >&2
		exit 1
	fi
	features=$(printf '%s\n' "$features" | grep -vxF "$failed" || true)
done

for feature in $features; do
	echo "#define HAVE_$feature 1"
done
