#!/bin/sh
echo "booting the image for $TOSCA_INSTANCE"
