#!/bin/bash
# Build a Debian Trixie tree with libcamera's Python binding, picamera2 and edgegaze's dependencies.
# Usage: build-root.sh FOLDER PYTHON    (PYTHON is any interpreter that has pip)
set -euo pipefail
root=$1 python=$2

if ! command -v debootstrap >/dev/null; then
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends debootstrap
fi
# shellcheck disable=SC2016  # apt fills in the field
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
if [ -z "$mirror" ]; then
    echo "apt knows no Debian mirror: run apt-get update, on Debian" >&2
    exit 1
fi

[ -e "$root/etc/debian_version" ] && [ ! -e "$root/debootstrap" ] || debootstrap --variant=minbase trixie "$root" "$mirror"
cp --dereference /etc/resolv.conf /etc/hosts "$root/etc/"
# Trixie's own libcamera is too old for a virtual camera that picamera2 can drive.
echo "deb $mirror trixie-backports main" >"$root/etc/apt/sources.list.d/backports.list"
apt_get() { DEBIAN_FRONTEND=noninteractive chroot "$root" apt-get -y -qq --no-install-recommends "$@"; }
apt_get update
apt_get install python3-numpy python3-piexif python3-pil python3-prctl
apt_get install --target-release trixie-backports libcamera-ipa python3-libcamera
apt_get clean

# As on a Pi, NumPy is the system's: pip resolves against that version, and its own copy is then dropped.
site=$root/opt/site
version=$(chroot "$root" python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
numpy=$(chroot "$root" python3 -c 'import numpy; print(numpy.__version__)')
mapfile -t dependencies < <("$python" -c '
import sys, tomllib
print(*tomllib.load(open(sys.argv[1], "rb"))["project"]["dependencies"], sep="\n")' "$(dirname "$0")/../../pyproject.toml")
install() { "$python" -m pip install --quiet --no-compile --target "$site" "$@"; }
rm -rf "$site"
install --only-binary=:all: --python-version "$version" "numpy==$numpy" "${dependencies[@]}"
install --only-binary=:all: --python-version "$version" --no-deps picamera2 simplejpeg videodev2
install --no-deps pidng # picamera2 imports it; it has no wheel, and its compiled part is never loaded
rm -r "$site"/numpy "$site"/numpy-* "$site"/numpy.libs
touch "$root/ready"
