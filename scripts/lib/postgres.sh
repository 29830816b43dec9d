# shellcheck shell=bash
# A throw-away PostgreSQL on a Unix socket, for the tests.

postgres_bin() {
  printf '%s\n' /usr/lib/postgresql/*/bin | sort --version-sort | tail -n 1
}

# PostgreSQL will not run as root.
as_postgres_owner() {
  if is_root; then
    (cd / && setpriv --reuid=65534 --regid=65534 --clear-groups -- "$@")
  else
    "$@"
  fi
}

# Starts the server until the script ends, and sets postgres_url.
start_postgres() {
  postgres_dir=$(mktemp -d /tmp/hpc-portal-postgres.XXXXXX)
  trap stop_postgres EXIT
  if is_root; then
    chown 65534:65534 "$postgres_dir"
  fi

  as_postgres_owner "$(postgres_bin)/initdb" --no-sync --auth=trust --username=portal \
    --encoding=UTF8 --locale=C.UTF-8 "$postgres_dir/data" >/dev/null
  # Each test makes a database. Autovacuum would visit all of them once a minute.
  cat >>"$postgres_dir/data/postgresql.conf" <<SETTINGS
listen_addresses = ''
unix_socket_directories = '$postgres_dir'
max_connections = 300
autovacuum = off
fsync = off
full_page_writes = off
SETTINGS
  as_postgres_owner "$(postgres_bin)/pg_ctl" start --silent --pgdata="$postgres_dir/data" --log="$postgres_dir/log"

  # shellcheck disable=SC2034
  postgres_url="postgres://portal@localhost/postgres?host=$postgres_dir"
}

stop_postgres() {
  as_postgres_owner "$(postgres_bin)/pg_ctl" stop --silent --mode=immediate --pgdata="$postgres_dir/data" || true
  rm -rf "$postgres_dir"
}
