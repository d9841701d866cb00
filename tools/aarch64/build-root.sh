#!/bin/bash
# Unpack qemu, a disassembler, and an aarch64 Python with Numba and OpenCV. Nothing is installed on the machine.
# Usage: build-root.sh FOLDER PYTHON    (PYTHON has pip, and the Numba whose version is wanted)
set -euo pipefail
root=$1 python=$2
# shellcheck disable=SC2016  # apt fills in the field
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
: "${mirror:?apt knows no Debian mirror: run apt-get update, on Debian}"

# unpack SUITE ARCHITECTURE FOLDER APT-COMMAND...: apt runs on lists and a package database of its own.
unpack() {
    local suite=$1 architecture=$2 folder=$root/$3 state=$root/apt-$3
    shift 3
    mkdir -p "$state/lists/partial" "$state/archives/partial" "$folder"
    touch "$state/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$state/sources.list"
    local apt=(apt-get -qq -y -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::State::lists=$state/lists" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
        -o "Dir::Etc::sourcelist=$state/sources.list" -o Dir::Etc::sourceparts=- -o Debug::NoLocking=1
        -o Acquire::Languages=none)
    "${apt[@]}" update
    (cd "$state/archives" && "${apt[@]}" "$@")
    for package in "$state"/archives/*.deb; do dpkg -x "$package" "$folder"; done
    rm -r "$state"
}
host=$(dpkg --print-architecture)
# Bookworm's qemu hides the CPU's name from Numba. Trixie's is static, and so runs on any release.
unpack trixie "$host" qemu download qemu-user
unpack bookworm "$host" binutils download binutils-aarch64-linux-gnu libbinutils libctf0
unpack bookworm arm64 system install --download-only --no-install-recommends python3.11 libstdc++6 libgomp1

rm -rf "$root/site"
mapfile -t packages < <("$python" -m pip freeze | grep -E '^(numba|llvmlite|numpy|opencv-python-headless)==')
"$python" -m pip install --quiet --no-compile --target "$root/site" --only-binary=:all: --python-version 3.11 \
    --platform manylinux2014_aarch64 --platform manylinux_2_27_aarch64 --platform manylinux_2_28_aarch64 \
    "${packages[@]}"
# Bytecode is the same on every architecture, and far quicker to make here.
"$python" -m compileall -qq -x /tests/ "$root/site" "$root/system/usr/lib/python3.11" || true
touch "$root/ready"
