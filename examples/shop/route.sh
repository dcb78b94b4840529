#!/bin/sh
# Puts a target into the balancer's rotation or takes it out, and returns once the balancer has done so.
set -eu

mkdir -p targets
entry=targets/$(echo "$TOSCA_TARGET" | tr / _)
if [ "$TOSCA_OPERATION" != remove_target ]; then
  echo "$URL" >"new.$$"
  mv "new.$$" "$entry"
elif grep -qsxF "$URL" "$entry"; then # else a replacement has the address by now
  rm "$entry"
fi

touch "reload.$$"
while [ -e "reload.$$" ] && kill -HUP "$(cat pid)" 2>/dev/null; do sleep 0.02; done
