#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Apply both series to Debian's source and build it with debug.config. The lab then knows the result
# as the kernel "debug". It is kept in the cache, where only what has changed is built again.
# With --prepare, stop when the tree can compile a module, and print its folder.
set -euo pipefail
shopt -s inherit_errexit nullglob

cd "$(dirname "$0")/.."
top=$PWD
linux=$(scripts/kernel.sh source)
debug=$(dirname "$linux")/linux-debug
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

exec 8>"$debug.lock"
flock 8

if ! cmp -s "$linux/.debian-version" "$debug/source/.debian-version"; then
	echo "Setting up a debug kernel in $debug (once)" >&2
	rm -rf "$debug"
	mkdir -p "$debug/build"
	cp -al "$linux" "$debug/source.new"
	mv "$debug/source.new" "$debug/source"
fi

# These patches are never sent, so they need nobody's name.
export GIT_{AUTHOR,COMMITTER}_NAME=Lab GIT_{AUTHOR,COMMITTER}_EMAIL=lab@example.org
upstream/patches.sh "$debug/patches"

# Both series begin with the tracepoint.
patches=("$debug"/patches/{ethtool,dcbnl}/00{0[1-9],1?}-*.patch
	"$debug"/patches/module/000[2-9]-*.patch)

# Apply them to a copy of the files that they, or those of the last run, touch.
touch "$debug/touched"
mapfile -t touched < <(sed -n 's|^+++ b/||p' "${patches[@]}" | sort -u - "$debug/touched")
printf '%s\n' "${touched[@]}" >"$debug/touched"
for file in "${touched[@]}"; do
	[ ! -e "$linux/$file" ] || (cd "$linux" && cp --parents "$file" "$work")
done
(
	cd "$work"
	export GIT_CONFIG_GLOBAL=/dev/null
	git init --quiet
	git add --all
	git commit --quiet --message=base
	git am --quiet --whitespace=error "${patches[@]}"
)
# An unchanged file keeps its time. A changed one is a hard link into Debian's source at first.
for file in "${touched[@]}"; do
	if ! cmp -s "$work/$file" "$debug/source/$file"; then
		rm -f "$debug/source/$file"
		[ ! -e "$work/$file" ] || (cd "$work" && cp --parents "$file" "$debug/source")
	fi
done

unset MAKEFLAGS MFLAGS CFLAGS CPPFLAGS LDFLAGS CC
export KBUILD_BUILD_USER=zeroflap KBUILD_BUILD_HOST=lab PATH=$PATH:/usr/sbin:/sbin
kbuild() {
	make -s -j"${JOBS:-$(nproc)}" -C "$debug/source" O="$debug/build" "$@"
}

kbuild KCONFIG_ALLCONFIG="$top/upstream/debug.config" allnoconfig
if grep ^CONFIG_ upstream/debug.config | grep -vxFf "$debug/build/.config" >&2; then
	echo "These options of upstream/debug.config did not take." >&2
	exit 1
fi
if [ "${1:-}" = --prepare ]; then
	kbuild modules_prepare >&2
	echo "$debug"
	exit
fi
kbuild bzImage modules
kbuild INSTALL_MOD_PATH="$debug" modules_install
ln -sf build/arch/x86/boot/bzImage "$debug/vmlinuz"
cp "$debug/build/include/config/kernel.release" "$debug/release"

# The emulator is built out of tree as ever, and zeroflap.ko is the kernel's own.
scripts/build-modules.sh debug obj-m=zfsim.o
cp "$debug/build/net/zeroflap/zeroflap.ko" build/linux-debug
