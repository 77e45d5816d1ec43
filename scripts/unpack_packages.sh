#!/bin/bash
# unpack_packages.sh ARCHITECTURE FOLDER PACKAGE...: unpacks another architecture's Debian packages
# into FOLDER, unless it has them. The system's own package database is left alone.
set -euo pipefail
architecture=$1
folder=$(realpath -m "$2")
wanted="$architecture ${*:3}"
if grep -qsxF "$wanted" "$folder/packages.txt"; then exit 0; fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
chmod 755 .  # apt fetches as a user of its own
mkdir -p lists/partial cache
apt=(apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
  -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o Dir::State::Status=/dev/null)
"${apt[@]}" update
"${apt[@]}" download "${@:3}"
# As on an installed system, /lib is /usr/lib.
mkdir -p "$folder/usr/lib"
ln -sfn usr/lib "$folder/lib"
for package in *.deb; do
  dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink --directory="$folder"
done
echo "$wanted" >"$folder/packages.txt"
