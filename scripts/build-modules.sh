#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Build zeroflap.ko and zfsim.ko for a stock kernel of the lab, into build/linux-SERIES.
# Usage: build-modules.sh SERIES [MAKE ARGUMENT]...
set -euo pipefail

cd "$(dirname "$0")/.."
series=$1
shift
# Old kernels build only beside the sources, so each series gets a copy of them.
out=${ZEROFLAP_MODULE_DIR:-$PWD/build/linux-$series}
mkdir -p "$out"
find Kbuild include kernel tools/zfsim/driver \( -name Kbuild -o -name '*.[ch]' -o -name '*.sh' \) \
	-exec cp -pu --parents -t "$out" {} +
scripts/kernel.sh make "$series" "$out" CONFIG_ZFSIM=m KCFLAGS=-Werror "$@" modules
