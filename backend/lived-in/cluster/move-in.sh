#!/bin/bash
# Gives a user the folders of their example work. A file that is there already is left alone.
#   move-in.sh SYSTEM
set -euo pipefail

originals=$(dirname "$0")/homes/$1/$USER
planted=$HOME/.moved-in
touch "$planted"

# Each file comes once, so one that its owner deletes stays deleted.
find "$originals" -type f -printf '%P\n' | while read -r file; do
  if ! grep -qxF "$file" "$planted"; then
    mkdir -p "${file%%/*}/logs"
    [ -e "$file" ] || install -D -m 644 "$originals/$file" "$file"
    echo "$file" >>"$planted"
  fi
done

# Made-up measurements, large enough to show against the quota.
if [ -d lysozyme/analysis ] && [ ! -e lysozyme/analysis/rmsd.csv ]; then
  awk 'BEGIN {
    print "time_ps,rmsd_nm"
    for (frame = 0; frame < 5000; frame++) printf "%d,%.4f\n", frame * 10, 0.21 * (1 - exp(-frame / 600)) + rand() / 50
  }' >lysozyme/analysis/rmsd.csv

  seq -f '%.0f,4.1182,2.7305,5.9044' 700000 >lysozyme/analysis/positions.csv
fi
