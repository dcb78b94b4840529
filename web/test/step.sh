#!/bin/sh
# Obeys the files "hold" and "fail" in the folder that the test controls.
echo "${GREETING:-$TOSCA_OPERATION} from $TOSCA_INSTANCE"
while [ -e @CONTROL@/hold ]; do sleep 0.1; done
[ ! -e @CONTROL@/fail ]
