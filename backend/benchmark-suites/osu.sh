#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=1 --time=15
set -e
# setup
for program in ${PROGRAM:-osu_latency osu_bw}; do
  # shellcheck disable=SC2086
  ${LAUNCHER:-mpirun} "$program" ${ARGUMENTS-}
done
