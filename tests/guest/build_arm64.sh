#!/bin/bash
# Unpacks Debian's arm64 Python, the arm64 wheels and a user-mode QEMU into a folder.
# It installs nothing on this machine, which needs QEMU's own libraries (GLib, GnuTLS, Capstone).
# Usage, on Debian Bookworm:  bash build_arm64.sh FOLDER PYTHON
set -euo pipefail
cd "$1"
python=$2
mkdir -p apt/lists/partial apt/archives/partial root
touch apt/status
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
  "http://deb.debian.org/debian bookworm main" >apt/sources.list
arm64_apt() {
  apt-get -q -o APT::Architecture=arm64 -o APT::Architectures=arm64,amd64 \
    -o Dir::State::lists="$PWD/apt/lists" -o Dir::State::status="$PWD/apt/status" \
    -o Dir::Cache="$PWD/apt" -o Dir::Etc::sourcelist="$PWD/apt/sources.list" \
    -o Dir::Etc::sourceparts=/dev/null "$@"
}
arm64_apt update
arm64_apt install -y --download-only --no-install-recommends python3.11 libstdc++6
for package in apt/archives/*.deb; do dpkg-deb --extract "$package" root; done
# Bookworm's numpy, which the installer keeps. pip picks dependencies for the Python that runs it.
"$python" -m pip --python /usr/bin/python3 -q install \
  --no-warn-conflicts --upgrade --target wheels --no-compile --only-binary=:all: \
  --python-version 3.11 --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64 \
  numba numpy==1.24.2 'opencv-python-headless<4.12' msgpack msgspec
arm64_apt download qemu-user:amd64 # not the static one, which takes no plugins
dpkg-deb --fsys-tarfile qemu-user_*.deb | tar -x --strip-components=3 ./usr/bin/qemu-aarch64
rm -r qemu-user_*.deb apt
