#!/bin/sh
# Stands in for a controller's API: the hub's routing table is a folder, with a file for each tunnel.
set -eu

route=${TABLE:-}/$(echo "$TOSCA_INSTANCE" | tr / _)
case $TOSCA_OPERATION in
create) mkdir -p routes && echo "table=$PWD/routes" >>"$TOSCA_OUTPUTS" ;;
add_target) echo "$PREFIX via $TOSCA_INSTANCE" >"$route" ;;
remove_target) rm -f "$route" ;;
show_routes) find routes -type f -exec cat {} + | sort ;;
esac
