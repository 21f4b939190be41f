#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Install the Debian packages that a job needs and this machine lacks.
# Usage: packages.sh GROUP...
set -euo pipefail

declare -A groups=(
	[build]="gcc make libc6-dev pkg-config libmnl-dev libnl-route-3-dev libsystemd-dev
		libsqlite3-dev libzstd-dev zlib1g-dev libjansson-dev libinih-dev libsmartcols-dev
		libmicrohttpd-dev libpq-dev libyajl-dev"
	[lab]="qemu-system-x86 busybox-static cpio kmod xz-utils libelf1 binutils python3
		ethtool iproute2 iputils-ping util-linux jq"
	[test]="libcmocka-dev python3-pytest e2fsprogs ibverbs-utils ibverbs-providers mount
		jq lldpd python3-pytest-xdist python3-yaml python3-jsonschema"
	[lint]="clang-format clang-tidy sparse shellcheck flake8 mypy perl git python3-yaml
		python3-jsonschema python3-docutils man-db"
	[schedulers]="slurmctld slurmd slurm-client munge prometheus curl"
	[fleet]="postgresql"
	[bench]="libyajl2"
	[fuzz]="clang libclang-rt-dev util-linux iproute2"
	[deb]="build-essential debhelper dh-dkms fakeroot"
	[package-test]="lintian mmdebstrap debian-archive-keyring e2fsprogs systemd bash-completion git"
	[cross]="gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
	[debug-kernel]="git flex bison bc libelf-dev libssl-dev sparse perl python3-yaml
		python3-jsonschema"
	[foreign-kernel]="mmdebstrap debian-archive-keyring"
)

if ! command -v dpkg-query >/dev/null; then
	echo "This is not a Debian system; Documentation/install.rst lists what to install." >&2
	exit 0
fi

missing=()
for group in "$@"; do
	for package in ${groups[$group]}; do
		state=$(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null || true)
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
