#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Print the path of a cached archive of a minimal Debian 12 with systemd and DKMS, but no kernel.
set -euo pipefail

# shellcheck source=scripts/cache.sh
. "$(dirname "$0")/../../scripts/cache.sh"
# The guest has no network, so what our packages depend on must be there already.
packages=systemd-sysv,udev,dbus,kmod,dkms,libelf1,iproute2,procps,jq,libmnl0,libnl-route-3-200
packages+=,libsqlite3-0,libjansson4,libinih1,libmicrohttpd12,libpq5,libyajl2
packages+=,libibverbs1,libibmad5,ibsim-utils
archive=$cache/guest-$(cksum <<<"$packages" | cut -d ' ' -f 1).tar

if [ ! -e "$archive" ]; then
	echo "Making a Debian 12 root in $archive (once)" >&2
	host_sources |
		mmdebstrap --quiet --variant=apt --format=tar --include="$packages" \
			--dpkgopt='path-exclude=/usr/share/locale/*' bookworm "$archive.$$" -
	mv "$archive.$$" "$archive"
fi
echo "$archive"
