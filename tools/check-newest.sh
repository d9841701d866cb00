#!/usr/bin/env bash
# The demo, the C library, a real recording, and the tests of sources and sinks, on Python 3.13 with the newest libraries.
# With --install-only, just make the environment, so that its downloads can overlap other work.
set -euo pipefail
cd "$(dirname "$0")/.."

export PYTHON=python3.13 VENV=$PWD/.cache/newest/venv
if ! "$PYTHON" -c 'import ensurepip' 2>/dev/null; then
    prefix=$PWD/.cache/tools/python3.13
    PYTHON=$prefix/bin/python
    [ -x "$PYTHON" ] ||
        micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge python=3.13
fi
if [ "${1:-}" = --install-only ] || [ ! -d "$VENV" ]; then
    rm -rf "$VENV" # An old environment would keep its old libraries.
    # Only here: pymovements brings SciPy, which the other tests show that edgegaze does without.
    tools/setup.sh all,analysis,test
    "$VENV/bin/pip" install --quiet bids-validator-deno
fi
[ "${1:-}" != --install-only ] || exit 0

make demo
tools/check-library.sh "$VENV/bin/edgegaze"
tools/track-recording.sh "$VENV/bin/edgegaze"
"$VENV/bin/python" -m pytest -p no:cacheprovider -W error::DeprecationWarning:edgegaze tests/sources tests/sinks
