#!/bin/bash
#SBATCH --nodes=1 --exclusive --time=15
set -e
export OMP_NUM_THREADS=$SLURM_CPUS_ON_NODE OMP_PROC_BIND=spread
# setup
# shellcheck disable=SC2086
${LAUNCHER-} "${PROGRAM:-stream_c.exe}" ${ARGUMENTS-}
