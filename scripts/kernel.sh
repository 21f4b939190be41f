#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Keep Debian's stock kernels in a cache outside the checkout. They are unpacked, never installed.
#
#   kernel.sh fetch SERIES           print the folder with vmlinuz, lib/modules and build
#   kernel.sh make SERIES DIR ARG... run that kernel's build system on the module sources in DIR
#   kernel.sh tools                  print the folder with checkpatch, kernel-doc and ynl
#   kernel.sh source                 print the folder with the whole source of Linux 7.3
#
# SERIES is 6.1, 6.12 or 7.3. Delete a series' folder to move to Debian's newest build of it.
set -euo pipefail
shopt -s inherit_errexit

cache=${ZEROFLAP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/zeroflap}
# Too new for Debian 12: it comes from the next release, and builds in a root of that release.
foreign=7.3
mkdir -p "$cache"

# The archive that apt already uses, so that a local mirror or proxy keeps working.
mirror() {
	# shellcheck disable=SC2016 # apt expands these fields
	apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		awk '$1 == "bookworm" && !found++ { print $2 }'
}

# Run apt-get or apt-cache on package lists of our own, which needs no privilege.
private_apt() {
	local tool=$1 state=$cache/apt/$suite
	shift
	"$tool" -o Dir::State="$state" -o Dir::State::status=/dev/null -o Dir::Cache="$state" \
		-o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=/nonexistent \
		-o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none -qq "$@"
}

use_suite() {
	suite=$1
	local state=$cache/apt/$suite
	mkdir -p "$state/lists/partial" "$state/archives/partial"
	if [ "$suite" = bookworm ]; then
		# shellcheck disable=SC2016
		apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' |
			awk '$2 ~ /^bookworm(-security|-updates)?$/ { print $0, "main" }' | sort -u
	else
		echo "$(mirror) $suite main"
	fi | sed 's|^|deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] |' \
		>"$state/sources.list"
	if [ ! -s "$state/sources.list" ]; then
		echo "The lab takes its kernels from Debian 12, which is not in apt's sources." >&2
		exit 1
	fi
	private_apt apt-get update >&2
}

# Print the dependencies of package $1 that match the pattern $2.
depends() {
	private_apt apt-cache depends "$1" | awk -v p="$2" '$1 ~ /Depends/ && $2 ~ p { print $2 }'
}

unpack() {
	local into=$1 package
	shift
	mkdir -p "$into/debs"
	(cd "$into/debs" && private_apt apt-get download "$@" >&2)
	for package in "$into"/debs/*.deb; do
		dpkg -x "$package" "$into"
	done
	rm -r "$into/debs"
}

headers_package() {
	case $1 in
	6.1) depends linux-headers-amd64 '^linux-headers-' ;;
	6.12) depends linux-headers-6.12-amd64 '^linux-headers-' ;;
	"$foreign")
		private_apt apt-cache pkgnames "linux-headers-$foreign" |
			grep -E '\+deb[0-9]+-amd64$' | sort -V | tail -n 1
		;;
	*) echo "Unknown kernel series '$1': choose 6.1, 6.12 or $foreign." >&2 && exit 2 ;;
	esac
}

fetch() {
	local series=$1 dir=$cache/linux-$1 headers release packages
	[ ! -e "$dir/release" ] || return 0
	echo "Downloading Debian's Linux $series into $dir (once)" >&2
	rm -rf "$dir"
	if [ "$series" = "$foreign" ]; then use_suite trixie-backports; else use_suite bookworm; fi
	headers=$(headers_package "$series")
	release=${headers#linux-headers-}
	mapfile -t packages < <(depends "$headers" '^linux-(headers|kbuild|base)-')
	if [ "$series" = "$foreign" ]; then
		# The signed image trails the headers by days.
		packages+=("linux-binary-unsigned-$release" "linux-modules-$release")
	else
		packages+=("linux-image-$release")
	fi
	unpack "$dir" "$headers" "${packages[@]}"

	[ -e "$dir/lib" ] || ln -s usr/lib "$dir/lib"
	ln -s "usr/src/$headers" "$dir/build"
	ln -sr "$(find "$dir/boot" "$dir/lib/" -name 'vmlinuz*' -type f -print -quit 2>/dev/null)" \
		"$dir/vmlinuz"
	sed -i "s|\([ =]\)/usr/src/|\1$dir/usr/src/|" "$dir/build/Makefile"
	PATH=$PATH:/usr/sbin:/sbin depmod -b "$dir" "$release"
	echo "$release" >"$dir/release"
}

# Run a command in a root of the next Debian release, with the cache and folder $1 visible.
in_foreign_root() {
	local root=$cache/trixie shared=$1 user=()
	shift
	[ "$(id -u)" -eq 0 ] || user=(--map-root-user)
	if [ ! -e "$root/ready" ]; then
		echo "Unpacking a Debian 13 compiler into $root (once)" >&2
		rm -rf "$root"
		mkdir -p "$root"
		mmdebstrap --quiet --variant=apt \
			--include=make,gcc,binutils,libelf1t64,libdw1t64,libssl3t64 \
			trixie - "$(mirror)" | tar -x -C "$root" --exclude=./dev/\* --no-same-owner
		touch "$root/ready"
	fi
	# shellcheck disable=SC2016 # expanded by the inner shell
	unshare "${user[@]}" --mount sh -ec '
		root=$1
		for dir in /proc /dev "$2" "$3"; do
			mkdir -p "$root$dir"
			mount --rbind "$dir" "$root$dir"
		done
		shift 3
		PATH=/usr/sbin:/usr/bin TMPDIR=/tmp LC_ALL=C exec chroot "$root" "$@"' \
		- "$root" "$cache/linux-$foreign" "$shared" "$@"
}

# Unpack Debian's source into the cache's folder $1, and print that. The rest is for tar.
unpack_source() {
	local dir=$cache/$1-$foreign
	shift
	if [ ! -s "$dir/.debian-version" ]; then
		echo "Downloading the source of Linux $foreign into $dir (once)" >&2
		rm -rf "$dir"
		use_suite trixie-backports
		unpack "$dir/package" "linux-source-$foreign"
		tar -xf "$dir"/package/usr/src/linux-source-*.tar.xz -C "$dir" --strip-components=1 "$@"
		rm -r "$dir/package"
		private_apt apt-cache show --no-all-versions "linux-source-$foreign" |
			sed -n 's/^Version: //p' >"$dir/.debian-version"
	fi
	echo "$dir"
}

# Two runs must not fill the same cache at once.
exec 9>"$cache/lock"
flock 9
case ${1:-} in
fetch)
	fetch "$2"
	echo "$cache/linux-$2"
	;;
make)
	fetch "$2"
	unset MAKEFLAGS MFLAGS CFLAGS CPPFLAGS LDFLAGS CC
	# Without the kernel's own vmlinux there is nothing to base module BTF on.
	command=(make -s -j"${JOBS:-$(nproc)}" -C "$cache/linux-$2/build" M="$3"
		CONFIG_DEBUG_INFO_BTF_MODULES= "${@:4}")
	if [ "$2" = "$foreign" ]; then in_foreign_root "$3" "${command[@]}"; else "${command[@]}"; fi
	;;
tools)
	unpack_source tools --wildcards --no-wildcards-match-slash '*/scripts' '*/tools/net/ynl' \
		'*/tools/docs' '*/tools/lib/python' '*/Documentation/netlink' '*/MAINTAINERS' '*/LICENSES'
	;;
source)
	unpack_source source
	;;
*)
	echo "usage: kernel.sh fetch SERIES | make SERIES DIR ARG... | tools | source" >&2
	exit 2
	;;
esac
