#!/bin/bash
# Takes a 64-bit Raspberry Pi OS Lite to a running service. Run it again to upgrade.
set -euo pipefail

checkout=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

usage() {
  cat <<EOF
usage: sudo ./install.sh [OPTION...]

For a first install (later, use headpose setup or edit /etc/headpose/config.toml):
  --broker URL     publish to mqtt://host:port or mqtts://host:port, and install no Mosquitto
  --profile NAME   vehicle or kiosk
  --source SOURCE  a USB camera's number or path, or a stream URL, instead of the Pi camera

At any time:
  --boot NAME      add a fragment to config.txt, after a backup; may be repeated. The names:
$(fragment_names | fold -s -w 70 | sed 's/^/                   /')
  --uninstall      remove the program, and keep settings, calibration and unsent events
  --purge          remove those too
EOF
}

say() { printf '\n== %s\n' "$*"; }
warn() { printf 'install.sh: %s\n' "$*" >&2; }
fail() { warn "$@" && exit 1; }
fragment_names() { basename -s .txt "$checkout"/firmware_config/*.txt | paste -s -d ' '; }
systemd_runs() { [[ -d $root/run/systemd/system ]]; } # not while building a card's image
watches_ignition() {
  [[ ${fragments[*]} == *ignition* ]] || grep -qs '^# headpose ignition: begin' "$boot_config"
}

name_paths() {
  root=$1
  python=$root/usr/bin/python3
  home=$root/opt/headpose
  command=$root/usr/local/bin/headpose
  unit=$root/etc/systemd/system/headpose.service
  config=$root/etc/headpose/config.toml
  boot_config=$root/boot/firmware/config.txt
  mosquitto_config=$root/etc/mosquitto/conf.d/00-headpose.conf
  # systemd keeps a dynamic user's folders under private/, and links to them.
  cache=$root/var/cache/private/headpose
  state=$root/var/lib/private/headpose
}

read_options() {
  action=install broker='' profile='' source='' fragments=()
  while (($#)); do
    case $1 in
      --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
      --broker | --profile | --source | --boot)
        [[ ${2:-} && $2 != --* ]] || fail "$1 needs a value"
        if [[ $1 == --boot ]]; then fragments+=("$2"); else printf -v "${1#--}" %s "$2"; fi
        shift
        ;;
      --uninstall) [[ $action == purge ]] || action=uninstall ;;
      --purge) action=purge ;;
      -h | --help) usage && exit ;;
      *) fail "unknown option $1; see --help" ;;
    esac
    shift
  done
}

check_options() {
  local name
  [[ $profile =~ ^(vehicle|kiosk|)$ ]] || fail "--profile is vehicle or kiosk, not $profile"
  [[ ! $broker =~ ://.*:.*@ && ! $source =~ ://.*:.*@ ]] ||
    fail "every user can read the settings, so keep passwords out of URLs; see docs/raspberry-pi.md"
  for name in "${fragments[@]}"; do
    [[ $name != */* && -f $checkout/firmware_config/$name.txt ]] ||
      fail "--boot takes one of: $(fragment_names)"
    [[ -w $boot_config ]] || fail "--boot needs a writable $boot_config"
  done
}

check_system() {
  # A Pi 4 boots a 64-bit kernel under a 32-bit system, so the kernel's word is not enough.
  [[ $(getconf LONG_BIT) == 64 && $(uname -m) != armv* ]] ||
    fail "this system is 32-bit, and numba, which compiles the model, is built for 64-bit only;" \
      "install Raspberry Pi OS Lite (64-bit)"
  [[ $(id -u) == 0 ]] || fail "run this with sudo"
  ! grep -qs '^overlayroot / ' "$root/proc/mounts" ||
    fail "the root is read-only, so changes would vanish; see firmware_config/read-only-root.md"
}

install_packages() {
  say "Installing system packages"
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail "Python 3.11 or later is needed; install Raspberry Pi OS Bookworm or Trixie"
  local packages=(python3-venv python3-numpy gcc libc6-dev) # the last two link the kernels
  ! watches_ignition || packages+=(evtest)
  apt-get update -q
  if apt-cache show python3-picamera2 &>/dev/null; then
    packages+=(python3-picamera2)
  elif [[ ! -e $config && ${source:-picamera} == picamera* ]]; then
    fail "apt has no python3-picamera2, so this is not Raspberry Pi OS; name a camera with --source"
  fi
  # Mosquitto listens on loopback only until it is configured otherwise.
  [[ -e $config || $broker ]] || packages+=(mosquitto mosquitto-clients)
  DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "${packages[@]}"
}

# Each install gets a folder of its own, so one that fails leaves the running service untouched.
build_release() {
  say "Installing headpose-forest"
  mkdir -p "$home"
  release=$(mktemp -d "$home/release-XXXXXX")
  trap '[[ $home/current -ef $release ]] || rm -rf "$release"' EXIT
  chmod 755 "$release"
  "$python" -m venv --system-site-packages "$release"

  # apt's picamera2 is built against the system's numpy, and fails to import beside another.
  local numpy
  numpy=$("$python" -I -c 'import numpy; print(numpy.__version__)')
  echo "numpy==$numpy" >"$release/constraints.txt"
  [[ $numpy != 1.* ]] || echo 'opencv-python-headless<4.12' >>"$release/constraints.txt"
  # /tmp may be in memory, which is scarce.
  TMPDIR=$root/var/tmp "$release/bin/python" -m pip install --no-cache-dir --prefer-binary \
    --constraint "$release/constraints.txt" "$checkout" ||
    fail "pip failed, so the service was left as it was; check the network, clock and free space"
  cp -r "$checkout/docs" "$checkout/firmware_config" "$release"
  chmod -R a+rX "$release"
}

toml_string() { "$python" -c 'import json, sys; print(json.dumps(sys.argv[1], ensure_ascii=False))' "$1"; }

first_config() {
  cat <<EOF
# Every setting is described in /opt/headpose/current/docs/settings.md.
# Change them with: sudo headpose setup
# Or edit this file, then: sudo systemctl reload headpose
# Every user can read this file. Secrets go in /etc/headpose/credentials.
${profile:+profile = \"$profile\"
}
[camera]
source = $(toml_string "${source:-picamera}")

[[broker]]
url = $(toml_string "${broker:-mqtt://127.0.0.1:1883}")
EOF
}

prepare_config() {
  local candidate=$config
  install -d -m 755 "${config%/*}"
  install -d -m 700 "${config%/*}/credentials"
  if [[ ! -e $config ]]; then
    candidate=$release/first-config.toml
    first_config >"$candidate"
  elif [[ $broker$profile$source ]] && ! first_config | cmp -s - "$config"; then
    warn "kept $config as it is; edit it to change the broker, profile or source"
  fi
  "$release/bin/headpose" doctor --config "$candidate" --only config ||
    fail "the settings were refused, so the service was left as it was"
  [[ -e $config ]] || mv "$candidate" "$config"
}

build_kernels() {
  say "Building the kernels"
  "$release/bin/python" -I -m headpose_edge.kernels ||
    warn "the service will compile its kernels just in time, which takes more memory"
}

# Debian's Mosquitto keeps 1,000 messages for a subscriber that is away, and saves every half hour.
configure_mosquitto() {
  [[ -d ${mosquitto_config%/*} ]] &&
    grep -Eq '^[^#]*mqtt://(127\.0\.0\.1|localhost)' "$config" || return 0
  install -m 644 "$checkout/systemd/mosquitto.conf" "$mosquitto_config"
  # Each save ends by renaming a file, which ext4 would otherwise hold back for seconds.
  chattr +D "$root/var/lib/mosquitto" 2>/dev/null || true
  ! systemd_runs || systemctl try-reload-or-restart mosquitto ||
    warn "restart Mosquitto, so that it reads $mosquitto_config"
}

activate() {
  local chosen=$1
  ! systemd_runs || [[ ! -e $unit ]] || systemctl stop headpose
  install -D -m 644 "$chosen/headpose.service" "$unit"
  mkdir -p "${command%/*}"
  ln -sf /opt/headpose/current/bin/headpose "$command"
  sync # a power cut must not leave the link pointing at files that never reached the card
  ln -sfn "${chosen##*/}" "$home/next" && mv -T "$home/next" "$home/current"
  systemctl enable headpose
  ! systemd_runs || systemctl daemon-reload
}

start_release() {
  say "Starting the service"
  local previous='' old
  [[ ! -e $home/current ]] || previous=$(realpath "$home/current")
  cp "$checkout/systemd/headpose.service" "$release"
  activate "$release"
  if systemd_runs && ! systemctl start headpose; then
    journalctl --unit headpose --lines 20 --no-pager >&2
    [[ $previous ]] || fail "the service did not start; its log is above"
    activate "$previous"
    systemctl start headpose || true
    fail "the new version did not start, so the one before it is back"
  fi
  for old in "$home"/release-*; do
    [[ $old -ef $release ]] || rm -rf "$old"
  done
  rm -rf "${cache:?}"/* # kernels that an earlier version compiled for itself
}

# Each kind of fragment has one marked block, so a second camera replaces the first.
add_boot_fragments() {
  local name kind text backup
  text=$(<"$boot_config")
  for name in "${fragments[@]}"; do
    kind=${name%%-*}
    text=$(
      sed "/^# headpose $kind: begin/,/^# headpose $kind: end/d" <<<"$text"
      printf '%s\n' "# headpose $kind: begin" '[all]' \
        "$(<"$checkout/firmware_config/$name.txt")" "# headpose $kind: end"
    )
    [[ $name != watchdog ]] || install -D -m 644 "$checkout/firmware_config/watchdog.conf" \
      "$root/etc/systemd/system.conf.d/headpose-watchdog.conf"
  done
  [[ $text != "$(<"$boot_config")" ]] || return 0
  backup=$(mktemp "$boot_config.before-headpose-$(date +%Y%m%d)-XXX")
  cp "$boot_config" "$backup"
  printf '%s\n' "$text" >"$boot_config.new"
  sync
  mv "$boot_config.new" "$boot_config"
  say "Changed $boot_config; reboot to apply it. The old one is $backup"
}

check_ignition_at_boot() {
  install -D -m 644 "$checkout/systemd/headpose-ignition@.service" -t "${unit%/*}"
  install -D -m 644 "$checkout/systemd/70-headpose-ignition.rules" -t "$root/etc/udev/rules.d"
}

uninstall() {
  if [[ -e $unit ]]; then
    ! systemd_runs || systemctl stop headpose
    systemctl disable headpose
  fi
  rm -rf "$unit" "$command" "$home" "$cache" "$root/var/cache/headpose"
  ! systemd_runs || systemctl daemon-reload
  if [[ $action == purge ]]; then
    [[ ! -d $state ]] || find "$state" -mindepth 1 -delete # it may be a partition of its own
    rmdir "$state" 2>/dev/null || true
    rm -rf "${config%/*}" "$unit.d" "$mosquitto_config" "$root/var/lib/headpose" \
      "$root"/run/{,private/}headpose
    say "Removed headpose-forest, its settings and its state"
  else
    say "Removed headpose-forest. /etc/headpose and /var/lib/headpose stay; --purge removes them"
  fi
  echo "System packages, Mosquitto among them, and whatever --boot added stay as they are."
}

main() {
  name_paths "$1"
  read_options "${@:2}"
  check_system
  umask 022
  if [[ $action != install ]]; then
    uninstall
    return
  fi
  check_options
  install_packages
  build_release
  prepare_config
  build_kernels
  configure_mosquitto
  start_release
  ((${#fragments[@]} == 0)) || add_boot_fragments
  ! watches_ignition || check_ignition_at_boot
  sync
  say "Installed. Check it with: sudo headpose doctor. Then aim it with: sudo headpose setup"
}

[[ ${BASH_SOURCE[0]} != "$0" ]] || main '' "$@"
