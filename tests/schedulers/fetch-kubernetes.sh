#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Print the folder that has kube-apiserver, kube-scheduler and etcd. Debian has no package of the
# first two, so they come from conda-forge into the cache, unless $ZEROFLAP_KUBERNETES names one.
set -euo pipefail

[ -z "${ZEROFLAP_KUBERNETES:-}" ] || exec echo "$ZEROFLAP_KUBERNETES"
# shellcheck source=scripts/cache.sh
. "$(dirname "$0")/../../scripts/cache.sh"
version=1.34
prefix=$cache/kubernetes-$version

if [ ! -e "$prefix/ready" ]; then
	if ! command -v micromamba >/dev/null; then
		echo "This needs micromamba, to fetch Kubernetes $version from conda-forge. Or set" \
			"ZEROFLAP_KUBERNETES to a folder with its kube-apiserver, kube-scheduler and etcd." >&2
		exit 1
	fi
	echo "Fetching Kubernetes $version into $prefix (once)" >&2
	rm -rf "$prefix"
	micromamba create -q -y -p "$prefix" -c conda-forge "kubernetes-server=$version" etcd >&2
	touch "$prefix/ready"
fi
echo "$prefix/bin"
