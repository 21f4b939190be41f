#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Tells the owner of a failed job of the link that failed under it. Name this file as Epilog in
# slurm.conf, or add its last line to the Epilog that you have. Slurm gives it no PATH.
export PATH=/usr/local/bin:/usr/bin:/bin
timeout 60 /usr/bin/zfctl epilog 2>&1 | logger -t zeroflap-epilog || true
