#!/bin/bash
# Check that the kernels give this machine's answers on aarch64, under qemu, and that their hot loops use NEON.
# Usage: run.sh [CPU...]    (by default cortex-a53 and cortex-a72: the Pi 3 and Zero 2, and the Pi 4)
# Needs Debian. The first run unpacks about 600 MB in $AARCH64_ROOT or .cache/aarch64-root.
#
# Numba tunes its code for the CPU that it finds, so each CPU compiles its own, as a Pi does. That takes minutes,
# and is kept until a kernel's source changes.
set -euo pipefail

project=$(cd "$(dirname "$0")/../.." && pwd)
root=${AARCH64_ROOT:-$project/.cache/aarch64-root}
python=${PYTHON:-$project/.venv/bin/python}
[ $# -gt 0 ] || set -- cortex-a53 cortex-a72
[ -e "$root/ready" ] || "$project/tools/aarch64/build-root.sh" "$root" "$python"

# Both sides run one copy of the package, whatever happens to the checkout meanwhile.
work=$root/work
rm -rf "$work"
mkdir "$work"
tar -C "$project" --exclude __pycache__ -c edgegaze tools/aarch64 | tar -C "$work" -x
cd "$work"
export PYTHONPATH=$work OPENBLAS_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1
"$python" tools/aarch64/inputs.py
"$python" tools/aarch64/answers.py host

status=0
for cpu in "$@"; do
    NUMBA_CACHE_DIR=$root/kernels/$cpu PYTHONPATH=$work:$root/site "$root/qemu/usr/bin/qemu-aarch64" \
        -L "$root/system" -cpu "$cpu" "$root/system/usr/bin/python3.11" tools/aarch64/answers.py "$cpu"
    LD_LIBRARY_PATH=$root/binutils/usr/lib/$(uname -m)-linux-gnu \
        "$python" tools/aarch64/check.py "$cpu" "$root/binutils/usr/bin/aarch64-linux-gnu-objdump" || status=1
done
exit $status
