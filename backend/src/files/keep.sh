# Moves each file, and removes the original only when its copy has been read back and is the same.
set -uo pipefail
umask 077
failures=0

# Nothing is ever overwritten. A file that is already there, and the same, counts as the copy.
move() {
  local from=$1 to=$2 copy=$2 before sum
  [[ -f $from && ! -L $from ]] || { problem="it is not a regular file"; return 1; }
  before=$(stat -c '%s %y %i' -- "$from") && sum=$(sha256sum <"$from") || return 1
  if [[ ! -e $to && ! -L $to ]]; then
    copy=${to%/*}/.hpc-portal-copy-$SLURM_JOB_ID
    mkdir -p -- "${to%/*}" && cp --preserve=mode,timestamps -- "$from" "$copy" || return 1
    # Its old folder may have been all that kept others out.
    chmod go= -- "$copy" && sync -- "$copy" || return 1
    # Where the file system allows it, the check then reads the disk and not this node's cache.
    dd if="$copy" iflag=nocache count=0 status=none
  fi
  [[ ! -L $copy && ! $copy -ef $from && $(sha256sum <"$copy") == "$sum" ]] || { problem="what is at the destination differs"; return 1; }
  if [[ $copy != "$to" ]]; then
    mv -nT -- "$copy" "$to" && [[ ! -e $copy ]] || return 1
  fi
  [[ $(stat -c '%s %y %i' -- "$from") == "$before" ]] || { problem="it changed while it was copied"; return 1; }
  rm -f -- "$from"
}

keep() {
  problem="see the message above"
  if move "$1" "$2"; then
    printf 'Moved %q to %q\n' "$1" "$2"
  else
    rm -f -- "${2%/*}/.hpc-portal-copy-$SLURM_JOB_ID"
    printf 'Error: %q was left where it is: %s\n' "$1" "$problem"
    failures=$((failures + 1))
  fi
}
