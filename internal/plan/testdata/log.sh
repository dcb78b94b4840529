#!/bin/sh
# Writes down that it ran, and fails if a scenario has broken it.
echo "$TOSCA_INSTANCE${TOSCA_TARGET:+>$TOSCA_TARGET} $TOSCA_OPERATION${SAY:+($SAY)}" >>"@CONTROL@/journal"
[ ! -e "@CONTROL@/$(echo "$TOSCA_INSTANCE" | tr / :).$TOSCA_OPERATION" ] || exit 1
echo "serial=sn-${TOSCA_INSTANCE##*/}" >>"$TOSCA_OUTPUTS"
