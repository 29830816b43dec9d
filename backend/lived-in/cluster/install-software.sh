#!/bin/bash
# Makes a module of each tool that the cluster really has. Run as root, at each start.
set -euo pipefail
umask 022

here=$(dirname "$0")
software=/var/lib/cluster/software

# Writes a module that puts commands on the path, each given as NAME=PROGRAM.
#   add_module NAME/VERSION DESCRIPTION COMMAND...
add_module() {
  local module=$1
  local description=$2
  local bin=$software/apps/$module/bin
  shift 2

  mkdir -p "$bin" "$software/modules/${module%/*}"
  for command in "$@"; do
    ln -s "${command#*=}" "$bin/${command%%=*}"
  done

  cat >"$software/modules/$module.lua" <<LUA
whatis("Description: $description")
prepend_path("PATH", "$bin")
LUA
}

# Prints the first version number that a command prints.
version_of() {
  "$@" 2>&1 | grep -oE '[0-9]+(\.[0-9]+)+' | sed -n 1p
}

chmod -R a+rX "$here"
rm -rf "$software"
install -D -t "$software/scripts" "$here"/bin/*

add_module "python/$(version_of python3 --version)" \
  "Python with the core of its standard library, and the command python. It has no pip" \
  python=/usr/bin/python3

add_module "lua/$(version_of lua5.3 -v)" "The Lua interpreter and its compiler" \
  lua=/usr/bin/lua5.3 luac=/usr/bin/luac5.3

add_module "perl/$(version_of perl --version)" "Perl with its standard modules" perl=/usr/bin/perl

add_module "gawk/$(version_of gawk --version)" "GNU awk, for tables and logs" \
  awk=/usr/bin/gawk gawk=/usr/bin/gawk

add_module "rsync/$(version_of rsync --version)" "Copies folders, and goes on where it stopped" \
  rsync=/usr/bin/rsync

add_module netpipe/debian "Measures MPI's latency and bandwidth between two tasks. It loads openmpi" \
  netpipe=/usr/bin/NPopenmpi
echo 'depends_on("openmpi")' >>"$software/modules/netpipe/debian.lua"

add_module job-report/1.0 "Prints the node, cores and GPUs that Slurm has given to each task" \
  job-report="$software/scripts/job-report"

add_module stand-in/1.0 "A stand-in for applications: it prints a made-up log, and computes nothing" \
  stand-in="$software/scripts/stand-in"
