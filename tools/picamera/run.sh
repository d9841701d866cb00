#!/bin/bash
# Run check.py: the real picamera2, on libcamera's virtual camera, feeds `edgegaze track`.
# Needs root, on Debian. The first run builds a tree of about 1 GB, in $PICAMERA_ROOT or .cache/picamera-root.
set -euo pipefail

project=$(cd "$(dirname "$0")/../.." && pwd)
root=${PICAMERA_ROOT:-$project/.cache/picamera-root}
python=${PYTHON:-$project/.venv/bin/python}
if [ "$(id -u)" != 0 ]; then
    echo "the virtual camera runs in a chroot, which needs root" >&2
    exit 1
fi
[ -e "$root/ready" ] || "$project/tools/picamera/build-root.sh" "$root" "$python"

rm -rf "${root:?}/opt/project"
mkdir -p "$root/opt/project"
tar -C "$project" --exclude __pycache__ -c edgegaze tools/picamera | tar -C "$root/opt/project" -x
exec chroot "$root" env -i PATH=/usr/bin HOME=/root OPENBLAS_NUM_THREADS=1 PYTHONPATH=/opt/project:/opt/site \
    python3 -X faulthandler /opt/project/tools/picamera/check.py "$@"
