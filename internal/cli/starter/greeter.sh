#!/bin/sh
# Runs in the instance's work folder. Inputs are environment variables; outputs go to $TOSCA_OUTPUTS.
set -eu

case $TOSCA_OPERATION in
create | modify)
  echo "$GREETING from $TOSCA_INSTANCE" | tee greeting.txt
  echo "file=$PWD/greeting.txt" >>"$TOSCA_OUTPUTS"
  ;;
delete)
  rm -f greeting.txt
  ;;
esac
