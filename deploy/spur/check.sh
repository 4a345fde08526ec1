#!/bin/bash
# Checks the fabric between the nodes of one Spur allocation, and exits as railscope check does.
# Spur runs a script on every node unless its text names a launcher, so this one must name none.
# Submit it from a folder that the nodes share. Arguments go to the check:
#
#   sbatch --nodes 16 check.sh --fabric.expect full_mesh
#
#SBATCH --job-name railscope
#SBATCH --nodes 2
#SBATCH --ntasks-per-node 1
#SBATCH --exclusive
#SBATCH --time 10

exec railscope check --out "railscope-$SLURM_JOB_ID" "$@"
