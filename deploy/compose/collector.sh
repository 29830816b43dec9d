#!/bin/bash
# Reports what jobs use, as a node's collector does. It takes the root folder of the nodes.
set -euo pipefail
token_file=${STACK:-/stack}/feeds/jobs

# The portal starts after Slurm, and makes the token.
until [ -s "$token_file" ]; do
  sleep 1
done

exec hpc-portal-probe collect --several-nodes --interval 5 --root "$1" \
  --url "http://127.0.0.1:${PORTAL_PORT:-8080}" --system castor --token-file "$token_file"
