#!/bin/bash
# Makes the stack's passwords, once, and the folder for the signer's socket.
set -euo pipefail
cd "${STACK:-/stack}"
umask 027

# docker-compose.yml runs the services with these numbers.
signer_uid=61101
portal_gid=61100

install -d -m 750 -o "$signer_uid" -g "$portal_gid" socket

for name in postgres client people; do
  if [ ! -s "secrets/$name" ]; then
    head -c 18 /dev/urandom | basenc --base64url >"secrets/$name"
  fi
done

if [ ! -s secrets/database-url ]; then
  echo "postgres://portal:$(<secrets/postgres)@127.0.0.1/portal" >secrets/database-url
fi

chgrp -R "$portal_gid" secrets
