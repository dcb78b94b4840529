#!/bin/bash
# What `make demo` runs, from the root of the checkout. Its arguments go to `inventory serve`.
set -euo pipefail

listen=${DEMO_LISTEN:-127.0.0.1:7480}
folder=${DEMO_DIR:-$PWD/.demo}
PATH=$PWD/bin:$PATH
# Settings meant for another server must not aim the demo at its database.
for setting in "${!INVENTORY_@}"; do
  [[ $setting == INVENTORY_ENV ]] || unset "$setting"
done
export INVENTORY_URL=http://$listen
INVENTORY_TOKEN=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')
export INVENTORY_TOKEN

if [[ $(uname) != Linux ]]; then
  echo "Only Linux has the sandbox, so the demo's scripts run without it."
  set -- --no-sandbox "$@"
fi
if kill -0 "$(cat "$folder/pid" 2>/dev/null)" 2>/dev/null; then
  echo "The demo is running already." >&2
  exit 1
fi

# What the services left running ends once their work folders are gone.
finish() {
  trap '' INT TERM HUP
  kill "$server" 2>/dev/null || true
  wait "$server" || true
  rm -rf "$folder/data" "$folder/pid"
  for _ in {1..100}; do
    [[ $(ps -A -ww -o args) == *"$folder/data"* ]] || break
    sleep 0.1
  done
  echo "The demo has stopped."
}

step() {
  printf '\n$ inventory %s\n' "$*"
  inventory "$@"
}

rm -rf "$folder/data"
mkdir -p "$folder"
echo "Starting the server. The first start downloads Neo4j; the log is $folder/server.log."
INVENTORY_ADMIN_TOKEN=$INVENTORY_TOKEN inventory serve --data "$folder/data" --listen "$listen" "$@" >"$folder/server.log" 2>&1 &
server=$!
echo "$server" >"$folder/pid"
trap finish EXIT
trap 'exit 0' INT TERM HUP

until inventory get services >/dev/null 2>&1; do
  kill -0 "$server" 2>/dev/null || { cat "$folder/server.log" >&2; exit 1; }
  sleep 0.2
done

step deploy platform examples/shop/platform.yaml --grant-network
step deploy shop examples/shop/shop.yaml --grant-network
step scale shop web 3
step add shop examples/shop/balancer.yaml
step tree

cat <<END

The shop:     $(inventory outputs shop url)
The console:  $INVENTORY_URL/#token=$INVENTORY_TOKEN

Reload the shop while you try these in another terminal:

  bin/inventory update shop -i greeting=Welcome
  bin/inventory drain 'platform/host[0]'
  bin/inventory impact 'platform/store[0]'

Press Ctrl-C to stop the demo.
END
wait "$server"
