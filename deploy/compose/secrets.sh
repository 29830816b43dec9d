#!/bin/bash
# Makes the stack's passwords, once.
set -euo pipefail
cd "${STACK:-/stack}"
umask 027
install -d -m 750 -o 61101 -g 61100 socket
for name in postgres client people; do
  [ -s secrets/$name ] || head -c 18 /dev/urandom | basenc --base64url >secrets/$name
done
[ -s secrets/database-url ] || echo "postgres://portal:$(<secrets/postgres)@127.0.0.1/portal" >secrets/database-url
chgrp -R 61100 secrets
