#!/bin/bash
# need_packages.sh PACKAGE...: installs those that are missing. Without apt, it only names them.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
  echo "This step needs your system's equivalent of these Debian packages: $*" >&2
  exit 0
fi

missing=()
for package; do
  [[ $(dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null) == *" installed"* ]] ||
    missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive LC_ALL=C)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")

# Runs apt-get again for as long as another process holds a lock that it needs. apt's own
# DPkg::Lock::Timeout covers dpkg's lock, but not those of the package lists and the downloads.
patiently() {
  local errors has_waited=
  until errors=$("${as_root[@]}" apt-get -qq "$@" 2>&1 >/dev/null); do
    if [[ $errors != *"Could not get lock"* ]]; then
      echo "$errors" >&2
      return 1
    fi
    [[ $has_waited ]] || echo "Waiting for the lock $(grep -oPm1 'Could not get lock \K.*' <<<"$errors")"
    has_waited=yes
    sleep 1
  done
  [[ -z $errors ]] || echo "$errors" >&2
}

echo "Installing ${missing[*]}"
patiently update
patiently install --no-install-recommends "${missing[@]}"
