#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Keep Debian's stock kernels in a cache outside the checkout. They are unpacked, never installed.
#
#   kernel.sh fetch SERIES           print the folder with vmlinuz, lib/modules and build
#   kernel.sh make SERIES DIR ARG... run that kernel's build system on the module sources in DIR
#   kernel.sh tools                  print the folder with checkpatch, kernel-doc and ynl
#   kernel.sh source                 print the folder with the whole source of Linux 7.3
#   kernel.sh ethtool                print the folder with the source of Debian 13's ethtool
#
# SERIES is 5.10, 6.1, 6.12 or 7.3. Delete a series' folder to move to Debian's newest build of it.
set -euo pipefail
shopt -s inherit_errexit

scripts=$(dirname "$0")
# shellcheck source=scripts/cache.sh
. "$scripts/cache.sh"
# Too new for Debian 12: it comes from the next release, and builds in a root of that release.
foreign=7.3

# Run apt-get or apt-cache on package lists of our own, which needs no privilege.
private_apt() {
	local tool=$1 state=$cache/apt/$suite
	shift
	"$tool" -o Dir::State="$state" -o Dir::State::status=/dev/null -o Dir::Cache="$state" \
		-o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=/nonexistent \
		-o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none -o Acquire::Retries=3 \
		-qq "$@"
}

# With a second argument, its source packages are listed too.
use_suite() {
	suite=$1
	local state=$cache/apt/$suite sources
	mkdir -p "$state/lists/partial" "$state/archives/partial"
	sources="deb $(mirror) $suite main"
	[ "$suite" != "$host_suite" ] || [ -n "${ZEROFLAP_MIRROR:-}" ] || sources=$(host_sources)
	[ $# -eq 1 ] || sources+=$'\n'"deb-src ${sources#deb }"
	sed -E 's|^deb(-src)? |&[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] |' <<<"$sources" \
		>"$state/sources.list"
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

# Print the release of Debian whose compiler builds modules for series $1.
suite_of() {
	case $1 in
	5.10) echo bullseye ;;
	6.1) echo bookworm ;;
	6.12 | debug) echo "$host_suite" ;;
	"$foreign") echo trixie ;;
	*) echo "Unknown kernel series '$1': choose 5.10, 6.1, 6.12 or $foreign." >&2 && exit 2 ;;
	esac
}

headers_package() {
	case $1:$suite in
	6.12:bookworm) depends linux-headers-6.12-amd64 '^linux-headers-' ;;
	"$foreign":*)
		private_apt apt-cache pkgnames "linux-headers-$foreign" |
			grep -E '\+deb[0-9]+-amd64$' | sort -V | tail -n 1
		;;
	*) depends linux-headers-amd64 '^linux-headers-' ;;
	esac
}

fetch() {
	local series=$1 dir=$cache/linux-$1 headers release packages
	[ ! -e "$dir/release" ] || return 0
	suite=$(suite_of "$series")
	[ "$series" != "$foreign" ] || suite+=-backports
	echo "Downloading Debian's Linux $series into $dir (once)" >&2
	rm -rf "$dir"
	use_suite "$suite"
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

unpack_ethtool() {
	local dir=$cache/ethtool-source
	if [ ! -s "$dir/.debian-version" ]; then
		echo "Downloading the source of ethtool into $dir (once)" >&2
		rm -rf "$dir" "$dir.package"
		mkdir "$dir.package"
		use_suite trixie with-sources
		(cd "$dir.package" && private_apt apt-get source --download-only ethtool >&2)
		# apt has checked it against the archive's signature.
		dpkg-source --no-check --no-copy -x "$dir.package"/*.dsc "$dir" >&2
		dpkg-parsechangelog -l "$dir/debian/changelog" -S Version >"$dir/.debian-version"
		rm -r "$dir.package"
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
	suite=$(suite_of "$2")
	[ "$suite" = "$host_suite" ] || command=("$scripts/root.sh" run "$suite" "${command[@]}")
	SHARE=$3 exec "${command[@]}" 9>&-
	;;
tools)
	unpack_source tools --wildcards --no-wildcards-match-slash '*/scripts' '*/tools/net/ynl' \
		'*/tools/docs' '*/tools/lib/python' '*/Documentation/netlink' '*/MAINTAINERS' '*/LICENSES'
	;;
source)
	unpack_source source
	;;
ethtool)
	unpack_ethtool
	;;
*)
	echo "usage: kernel.sh fetch SERIES | make SERIES DIR ARG... | tools | source | ethtool" >&2
	exit 2
	;;
esac
