#!/bin/sh
# Builds a copy of the sources with this trial's tuned files laid over it.
set -eu
build=retrim.retrim/build
mkdir -p "$build"
cp -Rp src "$build"
cp -R "$RETRIM_FILES"/. "$build"
cc "$build/src/main.c" -o "$build/wheel"
