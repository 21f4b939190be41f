#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Keep roots of other Debian releases in the cache, and run commands in them.
#
#   root.sh fetch SUITE               print the root's folder
#   root.sh run SUITE COMMAND...      run in it, where this tree and the cache are visible
#
# SUITE is bullseye (Debian 11), which can build and test everything, or trixie (Debian 13), which
# has only a compiler for kernel modules. SHARE names one more folder that is to be visible.
set -euo pipefail
shopt -s inherit_errexit

top=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/cache.sh
. "$top/scripts/cache.sh"

case ${1:-}:${2:-} in
fetch:bullseye | run:bullseye) packages=$("$top/scripts/packages.sh" --list build old-root) ;;
fetch:trixie | run:trixie) packages=make,gcc,binutils,libelf1t64,libdw1t64,libssl3t64 ;;
*) echo "usage: root.sh fetch SUITE | run SUITE COMMAND..." >&2 && exit 2 ;;
esac
suite=$2
root=$cache/$suite

(
	flock 9
	[ "$(cat "$root/ready" 2>/dev/null)" != "$packages" ] || exit 0
	echo "Unpacking Debian $suite into $root (once)" >&2
	archive=$(mirror)
	rm -rf "$root"
	mkdir -p "$root"
	mmdebstrap --quiet --variant=apt --include="$packages" --aptopt='Acquire::Retries "3"' \
		--dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/locale/*' \
		"$suite" - "deb $archive $suite main" |
		tar -x -C "$root" --exclude=./dev/\* --no-same-owner
	echo "$packages" >"$root/ready"
) 9>"$root.lock"

if [ "$1" = fetch ]; then
	echo "$root"
	exit
fi
shift 2

folders=(/proc /sys /dev "$top" "$cache"/linux-*/ "$top/../shared" ${SHARE:+"$SHARE"})
user=()
[ "$(id -u)" -eq 0 ] || user=(--map-root-user)
# A chroot would forbid user namespaces, which the tests make, so the root is pivoted to.
# shellcheck disable=SC2016 # expanded by the inner shell
exec unshare "${user[@]}" --mount bash -ec '
	root=$1
	mount --bind "$root" "$root"
	mount -t tmpfs tmp "$root/tmp"
	for folder in "${@:3:$2}"; do
		[ -d "$folder" ] || continue
		mkdir -p "$root$folder"
		mount --rbind "$folder" "$root$folder"
	done
	shift $(($2 + 2))
	export PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/tmp LC_ALL=C.UTF-8
	mkdir -p "$root/.host"
	pivot_root "$root" "$root/.host"
	cd "$0"
	exec "$@"' "$top" "$root" ${#folders[@]} "${folders[@]}" "$@"
