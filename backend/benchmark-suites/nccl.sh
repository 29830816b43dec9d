#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=1 --gpus-per-node=1 --time=15
set -e
# setup
# shellcheck disable=SC2086
${LAUNCHER:-mpirun} "${PROGRAM:-all_reduce_perf}" ${ARGUMENTS:--b 8 -e 128M -f 2 -g 1}
