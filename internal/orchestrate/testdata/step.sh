#!/bin/bash
# Writes what ran to a journal. A file named hold.X or fail.X makes it wait or fail, where X is an
# operation, with or without its instance.
control=@CONTROL@
own="${TOSCA_INSTANCE//\//:}.$TOSCA_OPERATION"
record() { echo "$1|$TOSCA_INSTANCE|$TOSCA_OPERATION|$TOSCA_TARGET|$TOSCA_STEP_KEY|$PWD" >>"$control/journal"; }

echo "running $TOSCA_OPERATION $FLAVOUR"
if [[ -e $control/fail.$own || -e $control/fail.$TOSCA_OPERATION ]]; then
  record failed
  echo "the disk is full" >&2
  exit 1
fi
record ran
while [[ -e $control/hold.$own ]]; do sleep 0.02; done
