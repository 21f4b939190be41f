#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# A job that saves its work when a link is failing, and is requeued away from it:
#
#     sbatch --nodes 64 checkpoint-job.sh python train.py
#
# The program must resume from its last checkpoint. On SIGUSR1, which only the tasks on the failing
# link's host get, it must save one and exit with status 75.
#SBATCH --requeue
#SBATCH --open-mode=append

srun zfctl notify-me --signal USR1 -- "$@"
status=$?
[ "$status" -ne 75 ] || scontrol requeue "$SLURM_JOB_ID"
exit "$status"
