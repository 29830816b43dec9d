#!/bin/bash
#SBATCH --job-name=first-try
#SBATCH --time=0:10:00
#SBATCH --gpus-per-node=4

module load job-report
srun job-report
