#!/bin/sh
while sleep 1; do echo "$LABEL"; done >>ticks &
export pid=$!
