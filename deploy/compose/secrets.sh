#!/bin/bash
# Makes the stack's passwords, once, and the folders for its sockets and feed tokens.
set -euo pipefail
cd "${STACK:-/stack}"
umask 027

# docker-compose.yml runs the services with these numbers.
portal_uid=61100
signer_uid=61101
registrar_uid=61102
portal_gid=61100

install -d -m 750 -o "$signer_uid" -g "$portal_gid" socket
install -d -m 750 -o "$registrar_uid" -g "$portal_gid" registrar
install -d -m 700 -o "$portal_uid" -g "$portal_gid" feeds

for name in postgres client people; do
  if [ ! -s "secrets/$name" ]; then
    head -c 18 /dev/urandom | basenc --base64url >"secrets/$name"
  fi
done

if [ ! -s secrets/database-url ]; then
  echo "postgres://portal:$(<secrets/postgres)@127.0.0.1/portal" >secrets/database-url
fi

chgrp -R "$portal_gid" secrets
