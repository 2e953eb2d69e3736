#!/bin/bash
# Runs a program with one rank on each GPU. Sluice spreads a node's ranks over its GPUs, and gives
# each as many threads as it has CPUs. Change the numbers to suit your nodes.
# Usage: sbatch job.sbatch PROGRAM [ARGUMENT...]
#SBATCH --job-name=sluice
#SBATCH --nodes=1
#SBATCH --gpus-per-node=4
#SBATCH --ntasks-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=10
set -e
export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK # which Slurm 22.05's srun does not inherit

srun sluice-info --require-gpu # ends the job at once, with the reason, if a rank has no GPU
srun "$@"
