#!/bin/bash
# Serves, and starts an empty database off with the example site.
set -euo pipefail

scratch=$(mktemp -d)
hpc-portal export "$scratch/now" >/dev/null

if [ ! -d "$scratch/now/systems" ]; then
  hpc-portal init --config "$scratch/unused.toml" --example-site "$scratch/site" >/dev/null
  hpc-portal import "$scratch/site" >/dev/null
fi
rm -r "$scratch"

exec hpc-portal serve
