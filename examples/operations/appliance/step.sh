#!/bin/sh
echo "ran=${RAN:+$RAN,}$TOSCA_OPERATION" >>"$TOSCA_OUTPUTS"
