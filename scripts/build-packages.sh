#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Build the Debian packages into build/deb, from a copy of the sources, so the tree stays clean.
set -euo pipefail

cd "$(dirname "$0")/.."
copy=build/deb/zeroflap
# The objects of the last run are kept.
mkdir -p "$copy"
find build/deb "$copy" -mindepth 1 -maxdepth 1 ! -name zeroflap ! -name build -exec rm -rf {} +
cp -a -t "$copy" COPYING Documentation Kbuild Makefile README.md contrib daemon debian dkms.conf \
	include kernel lib scripts tests tools
[ ! -d upstream ] || cp -a upstream "$copy"

unset MAKEFLAGS MFLAGS MAKELEVEL BUILD DESTDIR PREFIX
if ! (cd "$copy" && dpkg-buildpackage --build=binary --no-sign --no-pre-clean) \
	>build/deb/log 2>&1; then
	tail -n 40 build/deb/log >&2
	exit 1
fi
printf '%s\n' build/deb/*.deb | grep -v -e -dbgsym_
