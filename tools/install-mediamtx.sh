#!/bin/bash
# Put the RTSP server that the stream tests use into .cache/tools/bin, unless it is on PATH already.
set -euo pipefail

tools="$(cd "$(dirname "$0")/.." && pwd)/.cache/tools"
if command -v mediamtx >/dev/null || [ -x "$tools/bin/mediamtx" ]; then
    exit 0
fi
if ! command -v micromamba >/dev/null; then
    echo "mediamtx is installed with micromamba, which is not on PATH: install either one" >&2
    exit 1
fi
micromamba create --quiet --yes --prefix "$tools/mediamtx" --override-channels --channel conda-forge mediamtx
mkdir -p "$tools/bin"
ln -sf ../mediamtx/bin/mediamtx "$tools/bin/mediamtx"
