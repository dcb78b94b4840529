#!/bin/sh
# Waits while the file named "hold" is in the folder that the test controls.
echo "$GREETING from $TOSCA_INSTANCE"
while [ -e @CONTROL@/hold ]; do sleep 0.1; done
