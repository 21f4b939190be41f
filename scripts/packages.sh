#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Install the Debian packages that a job needs and this machine lacks. If the job cannot be done on
# this system, say what it needs before anything is installed or built.
# Usage: packages.sh [--list] GROUP...
set -euo pipefail

declare -A groups=(
	[build]="gcc make libc6-dev pkg-config libmnl-dev libnl-route-3-dev libsystemd-dev
		libsqlite3-dev libzstd-dev zlib1g-dev libjansson-dev libinih-dev libsmartcols-dev
		libmicrohttpd-dev libpq-dev libyajl-dev libibverbs-dev libibmad-dev libibumad-dev
		libcurl4-openssl-dev"
	[lab]="qemu-system-x86 busybox-static cpio kmod xz-utils libelf1 binutils python3
		ethtool iproute2 iputils-ping util-linux jq ibverbs-providers"
	[test]="libcmocka-dev python3-pytest e2fsprogs ibverbs-utils ibverbs-providers mount
		jq lldpd python3-pytest-xdist python3-yaml python3-jsonschema ibsim-utils opensm openssl"
	[lint]="clang-format clang-tidy sparse shellcheck flake8 mypy perl git python3-yaml
		python3-jsonschema python3-docutils man-db"
	[schedulers]="slurmctld slurmd slurm-client munge prometheus curl"
	[fleet]="postgresql"
	[bench]="libyajl2 time"
	[fuzz]="clang libclang-rt-dev util-linux iproute2"
	[deb]="build-essential debhelper dh-dkms fakeroot"
	[package-test]="lintian mmdebstrap debian-archive-keyring e2fsprogs systemd bash-completion git"
	[cross]="gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
	[patches]="git dpkg-dev xz-utils debian-archive-keyring"
	[debug-kernel]="autoconf automake flex bison bc libelf-dev libssl-dev sparse perl python3-yaml
		python3-jsonschema"
	[foreign-kernel]="mmdebstrap debian-archive-keyring"
	# With "build", what the root of Debian 11 holds: it runs the tests, and is a guest's root.
	[old-root]="libcmocka-dev python3-pytest python3-pytest-xdist python3-yaml python3-jsonschema
		libelf1 kmod ethtool iproute2 jq procps git systemd-sysv dbus rpm ibsim-utils opensm openssl"
)

if [ "${1:-}" = --list ]; then
	shift
	for group in "$@"; do echo "${groups[$group]}"; done | xargs | tr ' ' ,
	exit
fi

# shellcheck disable=SC1091 # not a file of this tree
read -r system name < <(. /etc/os-release 2>/dev/null
	echo "${ID:-}-${VERSION_ID:-}-$(uname -m) ${PRETTY_NAME:-an unknown system} on $(uname -m)")

needs=
for group in "$@"; do
	case $group:$system in
	build:* | test:* | deb:* | fuzz:* | *:debian-12-x86_64 | lab:debian-13-x86_64) ;;
	lab:*) needs=${needs:-"Debian 12 or 13"} ;;
	*) needs="Debian 12" ;;
	esac
done
if [ -n "$needs" ]; then
	cat >&2 <<EOF
This needs $needs on x86-64, since it uses Debian's own kernels and tools.
Here is $name.
A container or a virtual machine will do, and KVM is not needed.
"make", "make unit" and "make install" work here too: see Documentation/install.rst.
EOF
	exit 1
fi

if ! command -v dpkg-query >/dev/null; then
	echo "This is not a Debian system; Documentation/install.rst lists what to install." >&2
	exit 0
fi

# In Debian 11 and Ubuntu 22.04, the helper is still a part of dkms.
case $system in debian-11-* | ubuntu-22.04-*) groups[deb]=${groups[deb]/dh-dkms/dkms} ;; esac

missing=()
for group in "$@"; do
	for package in ${groups[$group]}; do
		# Debian 13 renamed some libraries.
		state=$(dpkg-query -W -f '${db:Status-Status}\n' "$package"{,t64} 2>/dev/null || true)
		grep -qx installed <<<"$state" || missing+=("$package")
	done
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=()
[ "$(id -u)" -eq 0 ] || as_root=(sudo)
echo "Installing missing packages${as_root[*]:+ with sudo}: ${missing[*]}"
"${as_root[@]}" apt-get -qq update || echo "Some package lists are stale; trying with those." >&2
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
	apt-get -qq install -y --no-install-recommends "${missing[@]}" >/dev/null
