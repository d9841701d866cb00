#!/usr/bin/env bash
# With the edgegaze command given, export the demo's model as a library, and run the C example on the demo's video.
# Run it in the folder in which `edgegaze demo` has run.
set -euo pipefail
edgegaze=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$edgegaze" export edgegaze-demo/demo.gaze -o "$work/libgaze.so" | grep 'agrees with edgegaze'
cc -std=c99 -O2 -Wall -Werror -I"$work" "$(dirname "$0")/../export/track_pipe.c" "$work/libgaze.so" -o "$work/track_pipe"
"$(dirname "$edgegaze")/python" -c '
import sys, edgegaze
for frame in edgegaze.open_source("edgegaze-demo/video.mp4"):
    sys.stdout.buffer.write(frame.image.tobytes())' | "$work/track_pipe" -g -r 30 640 480 >"$work/gaze.csv"
answered=$(grep -c ',ok,[-0-9]' "$work/gaze.csv") frames=$(($(wc -l <"$work/gaze.csv") - 1))
echo "the C example answered $answered of $frames frames"
[ $((5 * answered)) -ge $((4 * frames)) ]
