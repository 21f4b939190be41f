#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Cross-compile the programs and the module for arm64, into build/arm64, where "root" leads to
# their libraries. Debian's arm64 packages are unpacked into the cache, never installed.
set -euo pipefail

cd "$(dirname "$0")/.."
# shellcheck source=scripts/cache.sh
. scripts/cache.sh
root=$cache/arm64
triplet=aarch64-linux-gnu
packages=libc6-dev,libmnl-dev,libnl-route-3-dev,libsystemd-dev,libsqlite3-dev,libzstd-dev
packages+=,zlib1g-dev,libjansson-dev,libinih-dev,libsmartcols-dev,libmicrohttpd-dev,libpq-dev
packages+=,libyajl-dev,libibverbs-dev,libibmad-dev,libibumad-dev,libcurl4-openssl-dev
native=$(scripts/kernel.sh fetch 6.1)

if [ "$(cat "$root/ready" 2>/dev/null)" != "$packages" ]; then
	echo "Unpacking Debian's arm64 libraries and kernel headers into $root (once)" >&2
	rm -rf "$root"
	mkdir -p "$root"
	host_sources |
		mmdebstrap --quiet --variant=extract --architectures=arm64 --format=tar \
			--include="$packages,linux-headers-arm64" bookworm - - |
		tar -x -C "$root" --exclude=./dev/\* --no-same-owner
	find "$root/usr/lib/$triplet" -lname '/*' | while read -r link; do
		ln -sfn "$root$(readlink "$link")" "$link"
	done
	sed -i "s|\([ =]\)/usr/src/|\1$root/usr/src/|" "$root"/usr/src/linux-headers-*-arm64/Makefile
	# The kernel's build tools must run on this machine.
	rm -r "$root/usr/lib/linux-kbuild-6.1"
	cp -a "$native/usr/lib/linux-kbuild-6.1" "$root/usr/lib"
	echo "$packages" >"$root/ready"
fi

unset MAKEFLAGS MFLAGS CFLAGS CPPFLAGS LDFLAGS CC
out=$PWD/build/arm64/module
mkdir -p "$out"
find Kbuild include kernel \( -name Kbuild -o -name '*.[ch]' -o -name '*.sh' \) \
	-exec cp -pu --parents -t "$out" {} +
make -s -j"$(nproc)" -C "$root"/usr/src/linux-headers-*-arm64 M="$out" ARCH=arm64 \
	CROSS_COMPILE=$triplet- KCFLAGS=-Werror CONFIG_DEBUG_INFO_BTF_MODULES= modules

PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$root/usr/lib/$triplet/pkgconfig \
	make -s -j"$(nproc)" BUILD=build/arm64 CI=true AR=$triplet-ar \
	CC="$triplet-gcc --sysroot=$root" \
	LDFLAGS="-Wl,-rpath-link=$root/lib/$triplet:$root/usr/lib/$triplet"
ln -sfn "$root" build/arm64/root
