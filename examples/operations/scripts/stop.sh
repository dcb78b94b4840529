#!/bin/sh
kill "$PID"
