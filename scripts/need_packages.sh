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

echo "Installing ${missing[*]}"
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get -qq update
"${as_root[@]}" apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
