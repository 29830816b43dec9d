#!/bin/bash
# Runs a real Slurm and its collector, hands its keys to the signer, and writes the portal's settings.
set -euo pipefail
scripts=$(dirname "$(realpath "$0")")
cd "${STACK:-/stack}"
export HPC_PORTAL_CACHE=${HPC_PORTAL_CACHE:-$PWD/slurm/cache}

# docker-compose.yml runs the signer with this number.
signer_uid=61101

stop_cluster() {
  if [ -n "${collector_pid:-}" ]; then
    kill "$collector_pid" || true
  fi
  if kill "$cluster_pid" 2>/dev/null; then
    wait "$cluster_pid"
  fi
}

# Takes a jq filter, and prints that part of what the sandbox said of itself.
fact() {
  jq -er "$1" <<<"$facts"
}

rm -f slurm/ready
coproc { exec hpc-portal-sandbox slurm/cluster "${NODES:-8}"; }
cluster_pid=$!
trap stop_cluster EXIT
read -r -u "${COPROC[0]}" facts

install -m 600 -o "$signer_uid" "$(fact .jwt_key_file)" keys/jwt.key
install -m 600 -o "$signer_uid" "$(fact .ssh.ca_key_file)" keys/ssh-ca
install -m 644 "$(fact .passwd_file)" settings/passwd

# The registrar coordinates one capped account, as in docs/projects-setup.md.
"$(fact .login)" root sh -ec '
  sacctmgr -nP list account portal-projects withcoord format=coordinators | grep -q registrar && exit
  sacctmgr -Qi add account portal-projects GrpTRESMins=cpu=600000000
  sacctmgr -Qi add user registrar account=operations MaxSubmitJobs=0
  sacctmgr -Qi add coordinator account=portal-projects names=registrar'

cat >settings/portal.toml <<END
[server]
listen = "${BIND:-0.0.0.0}:${PORTAL_PORT:-8080}"
public_url = "http://127.0.0.1:${PORTAL_PORT:-8080}"

[database]
url_file = "../secrets/database-url"

[auth.oidc]
issuer = "http://127.0.0.1:${PROVIDER_PORT:-8081}"
client_id = "portal"
client_secret_file = "../secrets/client"
username_claim = "preferred_username"
admin_groups = ["admins"]

[signer]
socket = "../socket/signer"
passwd_file = "passwd"

[registrar]
socket = "../registrar/socket"

# Browsers lead each name below localhost to their own machine.
[sessions]
domain = "apps.localhost"
shipped_apps = ["terminal", "job-terminal", "web-command"]

[clusters.castor]
url = "$(fact .url)"
jwt_key_file = "../keys/jwt.key"
poll_user = "portal"
default_partition = "gpu"

[clusters.castor.projects]
parent = "portal-projects"
registrar_user = "registrar"

[clusters.castor.ssh]
host = "127.0.0.1"
port = $(fact .ssh.port)
ca_key_file = "../keys/ssh-ca"
host_keys = ["$(fact .ssh.host_key)"]
END

"$scripts/collector.sh" "$(fact .root)" &
collector_pid=$!

touch slurm/ready
wait "$cluster_pid"
