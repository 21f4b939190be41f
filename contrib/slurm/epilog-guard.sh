#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Slurm leaves no trace of an epilog that fails on a node which is draining already, so
# zeroflap-slurm.service would later resume that node. This runs the site's epilog, and if that
# fails it puts a reason of its own on the node. Make the Epilog of slurm.conf a script with the line:
#
#     exec /usr/share/zeroflap/slurm/epilog-guard.sh /etc/slurm/the-real-epilog
"$@" && exit
status=$?
# Slurm gives an epilog no PATH.
PATH=${PATH:+$PATH:}/usr/local/bin:/usr/bin \
	scontrol update NodeName="${SLURMD_NODENAME:?}" State=DRAIN Reason="Epilog error"
exit $status
