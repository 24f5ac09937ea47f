#!/bin/bash
# Runs on the guest's disk: gives it a camera that shows /opt/frames.
set -eu
cd "$(dirname "$0")"
modules=/usr/lib/python3/dist-packages
if [[ -d $modules/picamera2 ]]; then
  cat picamera2_shims.py >>$modules/picamera2/__init__.py
  cp kms.py $modules
  install -D -m 644 virtual.yaml -t /usr/share/libcamera/pipeline/virtual
else
  printf '%s\n' '[Service]' "ExecStart=/usr/bin/python3 $PWD/stream.py" \
    '[Install]' 'WantedBy=multi-user.target' >/etc/systemd/system/stream.service
  systemctl enable stream
fi
