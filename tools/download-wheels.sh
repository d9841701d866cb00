#!/bin/sh
# Gather a 64-bit Pi's wheels in the folder wheels, on any machine with a network and any Python from 3.11.
#
#     tools/download-wheels.sh bookworm|trixie [EXTRA]     EXTRA as in pyproject.toml; by default all
#
# pip alone would choose each package's dependencies for this machine's Python, so uv makes the list.
set -eu
checkout=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
case ${1:-} in
bookworm) version=3.11 && cp "$checkout/constraints/bookworm.txt" "$work/held.txt" ;;
trixie) version=3.13 && echo numpy==2.2.4 >"$work/held.txt" ;;
*) echo "usage: tools/download-wheels.sh bookworm|trixie [EXTRA]" >&2 && exit 2 ;;
esac

"${PYTHON:-python3}" -m venv "$work/env"
"$work/env/bin/pip" install --quiet uv
"$work/env/bin/python" -m uv pip compile --quiet "$checkout/pyproject.toml" --extra "${2:-all}" -c "$work/held.txt" \
    --python-version $version --python-platform aarch64-manylinux_2_28 --only-binary :all: -o "$work/list.txt"
# shellcheck disable=SC2046
"$work/env/bin/pip" download --quiet --dest wheels --no-deps --only-binary :all: --python-version $version \
    --platform manylinux2014_aarch64 $(seq -f '--platform manylinux_2_%g_aarch64' 17 28) -r "$work/list.txt" setuptools
