#!/bin/bash
# Builds the guest's disk: a small Debian that stands in for a fresh Raspberry Pi OS Lite, with
# everything that the installer will ask for already downloaded. The guest has no network.
# Usage, as root:  unshare -m bash build_disk.sh FOLDER trixie|bookworm PYTHON
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive LC_ALL=C
here=$(dirname "$(realpath "$0")")
folder=$(realpath "$1") suite=$2 python=$3
root=$folder/root

apt_install() { chroot "$root" eatmydata apt-get install -y -q --no-install-recommends "$@"; }

[[ -x $root/usr/bin/eatmydata ]] || debootstrap --variant=minbase --include=eatmydata "$suite" "$root"
sed "s/ $suite / $suite-backports /" "$root/etc/apt/sources.list" \
  >"$root/etc/apt/sources.list.d/backports.list"
echo 'Acquire { Check-Date "false"; Retries "0"; };' >"$root/etc/apt/apt.conf.d/99guest"
echo '127.0.0.1 localhost guest' >"$root/etc/hosts"
install -D -m 644 /dev/null "$root/boot/firmware/config.txt"
echo guest >"$root/etc/hostname"
echo '/dev/vda / ext4 defaults,noatime 0 1' >"$root/etc/fstab"
install -m 755 /dev/stdin "$root/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"

chroot "$root" apt-get update -q
apt_install initramfs-tools busybox overlayroot zstd
echo -e 'MODULES=list\nCOMPRESSLEVEL=1' >"$root/etc/initramfs-tools/conf.d/guest"
printf '%s\n' virtio_pci virtio_blk ext4 overlay >"$root/etc/initramfs-tools/modules"
apt_install e2fsprogs linux-image-amd64 systemd-sysv udev dbus kmod python3-numpy v4l-utils \
  mosquitto-clients
version=$(chroot "$root" python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
numpy=$(chroot "$root" python3 -c 'import numpy; print(numpy.__version__)')
# pip picks dependencies for the Python that runs it, and a newer one would rule out the guest's numpy.
pip() {
  "$python" -m pip --python /usr/bin/python3 -q "$@" --only-binary=:all: --python-version "$version"
}

# Debian has no python3-picamera2, so make one from PyPI's release. Only Trixie's backports have
# a libcamera with a virtual camera; on Bookworm the package is empty.
package=$root/tmp/picamera2
modules=$package/usr/lib/python3/dist-packages
rm -rf "$package" && mkdir -p "$package/DEBIAN" "$modules"
if [[ $suite == trixie ]]; then
  apt_install python3-prctl python3-jsonschema
  apt_install -t trixie-backports python3-libcamera libcamera-ipa
  pip install --no-deps --target "$modules" \
    picamera2==0.3.38 piexif pillow simplejpeg videodev2 av libarchive-c tqdm OpenEXR
  "$python" -m pip -q install --no-deps --target "$modules" PiDNG
  install -D -m 644 "$here/inside/60-dma-heap.rules" -t "$root/etc/udev/rules.d"
fi
printf '%s\n' 'Package: python3-picamera2' 'Version: 0.3.38' 'Architecture: all' \
  'Maintainer: headpose-forest' 'Description: for the test guest' >"$package/DEBIAN/control"
chroot "$root" dpkg-deb -Znone --build /tmp/picamera2
chroot "$root" eatmydata dpkg -i /tmp/picamera2.deb
rm -rf "$package" "$package.deb"

chroot "$root" apt-get clean
apt_install --download-only python3-venv gcc libc6-dev evtest mosquitto
# The newest releases too, so that an installer which forgot to keep numpy would take them.
mapfile -t needs < <("$python" -c 'import sys, tomllib
project = tomllib.load(open(sys.argv[1], "rb"))
print(*project["project"]["dependencies"], *project["build-system"]["requires"], sep="\n")
' "$here/../../pyproject.toml")
pip download --dest "$root/opt/wheels" "${needs[@]}"
pip download --dest "$root/opt/wheels" "${needs[@]}" "numpy==$numpy"

install -m 755 "$here/inside/agent.py" "$root/opt"
install -m 644 "$here/inside/agent.service" "$root/etc/systemd/system"
chroot "$root" systemctl enable agent.service
rm "$root/usr/sbin/policy-rc.d"
umount "$root/proc"
umount -l "$root/dev"
cp -L "$root/vmlinuz" "$root/initrd.img" "$folder"
rm -f "$folder/disk.tmp"
mke2fs -q -t ext4 -d "$root" "$folder/disk.tmp" 6G
mv "$folder/disk.tmp" "$folder/disk.img"
