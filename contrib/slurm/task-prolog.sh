#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# Keeps new tasks off the critical rails. Name this file as TaskProlog in slurm.conf, or add its last
# line to the TaskProlog that you have. A container may lack zfctl, and a failure cancels the task.
[ ! -x /usr/bin/zfctl ] || /usr/bin/zfctl env || true
