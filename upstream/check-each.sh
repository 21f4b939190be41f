#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Apply the patches of a series one by one. After each, compile the C files that it changes with
# W=1 and sparse, and see that ethtool's generated header still follows from its spec.
# Usage: check-each.sh FOLDER...
set -euo pipefail
shopt -s inherit_errexit

top=$(cd "$(dirname "$0")/.." && pwd)
linux=$("$top/scripts/kernel.sh" source)
# Beside the source, for the hard links. git replaces a file, and never writes into it.
work=$(mktemp -d "$linux.check-XXXXXX")
trap 'rm -rf "$work"' EXIT
cp -al "$linux" "$work/source"
cd "$work/source"
export GIT_CEILING_DIRECTORIES=$work PATH=$PATH:/usr/sbin:/sbin
unset MAKEFLAGS MFLAGS CFLAGS CPPFLAGS LDFLAGS CC

# Debian 12's sparse lacks __typeof_unqual__, and the constant strlen() that MODULE_INFO() asserts.
sparse="sparse -D__typeof_unqual__=__typeof__ '-D__builtin_strlen(s)=(sizeof(s)-1)'"
kbuild() {
	make -s -j"${JOBS:-$(nproc)}" O="$work/build" "$@"
}

fail() {
	echo "$*" >&2
	exit 1
}

# As "FILE:LINE:". Debian 12's sparse also has complaints about the lines that were there before.
added_lines() {
	awk '/^\+\+\+ b\// { file = substr($2, 3); next }
		/^@@/ { line = $3 + 0; next }
		/^\+/ { print file ":" line ":" }
		!/^-/ { line++ }' "$1"
}

check() {
	local objects header=include/uapi/linux/ethtool_netlink_generated.h

	mapfile -t objects < <(sed -n 's|^+++ b/\(.*\)\.c$|\1.o|p' "$1")
	if [ ${#objects[@]} -gt 0 ]; then
		kbuild W=1 C=1 CHECK="$sparse" "${objects[@]}" >"$work/log" 2>&1 || fail "$(<"$work/log")"
		! grep -E 'not up to date|too many' "$work/log" || fail "sparse did not finish."
		! grep -Ff <(added_lines "$1") "$work/log" || fail "sparse has complaints."
	fi
	if grep -qx "+++ b/$header" "$1"; then
		/usr/bin/python3 -B tools/net/ynl/pyynl/ynl_gen_c.py --mode uapi --header \
			--spec Documentation/netlink/specs/ethtool.yaml -o "$work/header.h"
		diff -u "$header" "$work/header.h"
	fi
}

kbuild KCONFIG_ALLCONFIG="$top/upstream/drivers.config" allnoconfig
! grep ^CONFIG_ "$top/upstream/drivers.config" | grep -vxFf "$work/build/.config" >&2 ||
	fail "These options of upstream/drivers.config did not take."
for folder in "$@"; do
	mapfile -t patches < <(find "$folder" -name '*.patch' ! -name '0000-*' | sort)
	for patch in "${patches[@]}"; do
		echo "  ${folder##*/}/${patch##*/}"
		git apply --whitespace=error "$patch"
		check "$patch"
	done
	for ((i = ${#patches[@]} - 1; i >= 0; i--)); do
		git apply --reverse "${patches[i]}"
	done
done
