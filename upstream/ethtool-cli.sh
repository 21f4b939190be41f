#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Build Debian's ethtool with our patches, as "ethtool" in the debug kernel's folder.
set -euo pipefail
shopt -s inherit_errexit

cd "$(dirname "$0")/.."
source=$(scripts/kernel.sh ethtool)
debug=$(dirname "$source")/linux-debug
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Without the lines that differ from one run to the next.
sum=$(grep -hv '^From \|^Date: ' "$source/.debian-version" "$debug"/patches/ethtool-cli/* | cksum)
[ "$sum" != "$(cat "$debug/ethtool.sum" 2>/dev/null)" ] || exit 0

cp -a "$source/." "$work"
cd "$work"
git apply --whitespace=error "$debug"/patches/ethtool-cli/*.patch
unset MAKEFLAGS MFLAGS CFLAGS CPPFLAGS LDFLAGS CC
{
	./autogen.sh
	./configure --disable-pretty-dump CFLAGS=-Werror
	make -j"${JOBS:-$(nproc)}" ethtool
} >log 2>&1 || {
	cat log >&2
	exit 1
}
cp ethtool "$debug/ethtool"
echo "$sum" >"$debug/ethtool.sum"
