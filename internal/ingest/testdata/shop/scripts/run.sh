#!/bin/sh
echo "$TOSCA_OPERATION"
