#!/bin/bash
#SBATCH --nodes=2 --ntasks-per-node=1 --time=15
set -e
# setup
# The results come on standard error. What the ranks greet with could land inside a row.
# shellcheck disable=SC2086
${LAUNCHER:-mpirun} "${PROGRAM:-NPopenmpi}" ${ARGUMENTS:--p 0} -o /dev/null >/dev/null
