#!/bin/bash
# Checks the fabric between the nodes of one allocation, and exits as railscope check does.
# Submit it from a folder that the nodes share. Arguments go to the check:
#
#   sbatch --nodes 16 check.sbatch --fabric.expect full_mesh --bandwidth
#
#SBATCH --job-name railscope
#SBATCH --nodes 2
#SBATCH --ntasks-per-node 1
#SBATCH --exclusive
#SBATCH --time 10
#SBATCH --propagate=NONE

# Slurm would pass on the login shell's limit on locked memory, which is often too low for RDMA.
srun --propagate=NONE railscope check --out "railscope-$SLURM_JOB_ID" "$@"
