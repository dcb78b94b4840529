#!/bin/sh
if [ -n "$SSH_CONNECTION" ]; then
  place=ssh
elif [ "$HOME" = "$PWD" ]; then
  place=sandbox
else
  place=agent
fi
echo "trail=${BEFORE:+$BEFORE }$place" >>"$TOSCA_OUTPUTS"
