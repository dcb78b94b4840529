#!/bin/sh
# The lifecycle of one process, which runs in its instance's work folder.
set -eu

# A process that has ended stays listed, as a zombie, until it is reaped.
alive() { [ -s pid ] && kill -0 "$(cat pid)" 2>/dev/null && ! grep -qs ') Z' "/proc/$(cat pid)/stat"; }

case $TOSCA_OPERATION in
create)
  cp "$TOSCA_ARTIFACTS/bin/program" program
  chmod +x program
  ;;
start)
  if ! alive; then
    rm -f url
    "$PWD/program" "$ROLE" >log 2>&1 &
    echo $! >pid
  fi
  until [ -s url ]; do
    alive || { cat log >&2; exit 1; }
    sleep 0.02
  done
  echo "url=$(cat url)" >>"$TOSCA_OUTPUTS"
  echo "listening on $(cat url)"
  ;;
check)
  alive || { echo "the process has ended" >&2; exit 1; }
  ;;
crash)
  if alive; then kill -KILL "$(cat pid)"; fi
  while alive; do sleep 0.02; done
  ;;
stop)
  if alive; then kill "$(cat pid)"; fi
  while alive; do sleep 0.02; done
  rm -f pid
  ;;
esac
