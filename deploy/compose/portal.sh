#!/bin/bash
# Serves. At its first start it imports the example site, and makes the collector's token.
set -euo pipefail

scratch=$(mktemp -d)
hpc-portal export "$scratch/now" >/dev/null

if [ ! -d "$scratch/now/systems" ]; then
  hpc-portal init --config "$scratch/unused.toml" --example-site "$scratch/site" >/dev/null
  hpc-portal import "$scratch/site" >/dev/null
fi
rm -r "$scratch"

token_file=${STACK:-/stack}/feeds/jobs
if [ ! -s "$token_file" ]; then
  token=$(hpc-portal feed-token jobs castor --nodes "castor[01-32]" --name "The collector")
  (umask 077 && echo "$token" >"$token_file")
fi

exec hpc-portal serve
