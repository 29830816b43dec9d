#!/bin/bash
#SBATCH --gpus-per-task=1 --ntasks=1
#SBATCH --time=10
nvidia-smi # (1)!
