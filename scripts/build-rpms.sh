#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Build the RPM packages into build/rpm. The arguments are for rpmbuild.
set -euo pipefail

cd "$(dirname "$0")/.."
if ! command -v rpmbuild >/dev/null; then
	echo "This needs rpmbuild, from the package rpm-build, or rpm on Debian." >&2
	exit 1
fi
out=$PWD/build/rpm
name=zeroflap-$(sed -n 's/^Version: *//p' rpm/zeroflap.spec)
rm -rf "$out"
mkdir -p "$out/SOURCES"
tar -czf "$out/SOURCES/$name.tar.gz" --transform "s|^|$name/|S" COPYING Documentation Kbuild \
	Makefile README.md contrib daemon dkms.conf include kernel lib rpm scripts tests tools upstream

unset MAKEFLAGS MFLAGS MAKELEVEL BUILD DESTDIR PREFIX
if ! rpmbuild -ba --define "_topdir $out" "$@" rpm/zeroflap.spec >"$out/log" 2>&1; then
	tail -n 40 "$out/log" >&2
	exit 1
fi
printf '%s\n' build/rpm/{SRPMS,RPMS/*}/*.rpm
