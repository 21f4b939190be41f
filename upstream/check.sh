#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The kernel's own checks of the patches, in the debug kernel's tree.
set -euo pipefail

cd "$(dirname "$0")/.."
top=$PWD
debug=$(upstream/debug-kernel.sh --prepare)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
	echo "$*" >&2
	exit 1
}

echo "tags"
GIT_AUTHOR_NAME='A & B' GIT_AUTHOR_EMAIL=ab@example.org upstream/patches.sh "$work" --signoff
mapfile -t patches < <(find "$debug"/patches/*/ -name '*.patch' ! -name '0000-*' | sort)
for patch in "${patches[@]}"; do
	grep -q '^Assisted-by: ' "$patch" || fail "$patch does not say that it was assisted."
	! grep -q '^Signed-off-by: ' "$patch" || fail "$patch is signed off unasked."
	grep -qx 'Signed-off-by: A & B <ab@example.org>' "$work/${patch#*/patches/}" ||
		fail "--signoff did not sign $patch."
done

cd "$debug/source"
echo "no kprobe, no compatibility code"
! grep -rniE 'kprobe|compat|HAVE_|LINUX_VERSION' net/zeroflap || fail "These belong out of tree."

echo "checkpatch"
checkpatch=(scripts/checkpatch.pl --strict --terse --no-summary --show-types
	--ignore MISSING_SIGN_OFF)
for patch in "${patches[@]}"; do
	case $patch in
	*/patches/module/*) "${checkpatch[@]}" "$patch" ;;
	# A new selftest is in a folder that MAINTAINERS already has.
	*) "${checkpatch[@]}" --max-line-length=80 --ignore FILE_PATH_CHANGES "$patch" ;;
	esac
done

echo "spec and generated files"
regenerate() {
	/usr/bin/python3 -B tools/net/ynl/pyynl/ynl_gen_c.py \
		--spec Documentation/netlink/specs/zeroflap.yaml "${@:2}" -o "$work/${1##*/}"
	diff -u "$1" "$work/${1##*/}"
}
regenerate include/uapi/linux/zeroflap.h --mode uapi --header
regenerate net/zeroflap/netlink_gen.h --mode kernel --header
regenerate net/zeroflap/netlink_gen.c --mode kernel --source

echo "kernel-doc and documentation"
/usr/bin/python3 -B tools/docs/kernel-doc -none -Wall -Werror include/uapi/linux/zeroflap.h \
	net/zeroflap/*.[ch] net/zeroflap/tests/*.c net/ethtool/linkstate.c
/usr/bin/python3 -m docutils --halt=2 --report=2 "$top/upstream/tree/zeroflap.rst" >/dev/null

echo "each patch alone, with W=1 and sparse"
"$top/upstream/check-each.sh" "$debug"/patches/{ethtool,mlx5-ipoib,dcbnl}

echo "W=1 and sparse on the kernel module"
# On a copy, because other flags would make the next run build the tree's own objects again.
# Debian 12's sparse lacks __typeof_unqual__, and the constant strlen() that MODULE_INFO() asserts.
sparse="sparse -D__typeof_unqual__=__typeof__ '-D__builtin_strlen(s)=(sizeof(s)-1)'"
cp -r net/zeroflap "$work"
unset MAKEFLAGS MFLAGS CFLAGS CPPFLAGS LDFLAGS CC
make -s -j"$(nproc)" -C "$debug/build" M="$work/zeroflap" W=1 C=1 KCFLAGS=-Werror \
	CHECK="$sparse" zeroflap.o zeroflap_test.o >"$work/log" 2>&1 ||
	fail "$(<"$work/log")"
! grep -E 'not up to date|too many|^(\./|tests/)?[a-z_]+\.[ch]:.* (warning|error):' "$work/log" ||
	fail "sparse has complaints."
