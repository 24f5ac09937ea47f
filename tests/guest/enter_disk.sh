#!/bin/bash
# Runs a command in a chroot of ./run.img, with ./files.tar as its input. machine.py calls this in
# namespaces of its own, so that no mount or process outlives it.
# Usage: enter_disk.sh LLVM_PROCESSOR COMMAND
set -euo pipefail
mkdir -p mount
mount -o loop run.img mount
trap 'umount -R mount' EXIT
mount -t proc proc mount/proc
mount --bind /dev mount/dev
mount -t tmpfs tmpfs mount/run
# Packages must not start their services here.
install -m 755 /dev/stdin mount/usr/sbin/policy-rc.d <<<$'#!/bin/sh\nexit 101'
install -D -m 644 /dev/stdin mount/etc/systemd/system.conf.d/processor.conf \
  <<<$'[Manager]\n'"DefaultEnvironment=NUMBA_CPU_NAME=$1 NUMBA_CPU_FEATURES="
chroot mount env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin LANG=C.UTF-8 \
  NUMBA_CPU_NAME="$1" NUMBA_CPU_FEATURES= bash -e -c "$2" <files.tar
rm mount/usr/sbin/policy-rc.d
