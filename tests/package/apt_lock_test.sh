#!/bin/bash
# `make` installs packages by need_packages.sh, which must wait for each lock that apt takes. The
# real apt-get runs here, on a root folder and a repository of the test's own, and with no dpkg.
source ../support/shell.sh

mkdir -p root/{etc/apt/{apt.conf.d,preferences.d},var/{lib/{dpkg,apt/lists/partial},log/apt}} \
  root/var/cache/apt/archives/partial repository wanted/DEBIAN bin
touch root/var/lib/dpkg/status
chmod 755 wanted/DEBIAN
printf '%s\n' 'Package: wanted-by-test' 'Version: 1' 'Architecture: all' 'Maintainer: None' \
  'Description: empty' >wanted/DEBIAN/control
quietly dpkg-deb --build wanted repository
(cd repository && dpkg-scanpackages . >Packages 2>/dev/null)
echo "deb [trusted=yes] copy:$work/repository ./" >root/etc/apt/sources.list
printf '#!/bin/sh\necho "$@" >>%s\n' "$work/dpkg.log" >bin/logging-dpkg
printf '#!/bin/sh\nexec "$@"\n' >bin/sudo
chmod +x bin/*
cat >apt.conf <<CONFIGURATION
Dir "$work/root";
Dir::State::status "$work/root/var/lib/dpkg/status";
Dir::Bin::dpkg "$work/bin/logging-dpkg";
APT::Sandbox::User "$(id -un)";
CONFIGURATION
export APT_CONFIG=$work/apt.conf PATH=$work/bin:$PATH
need() { "$APOLUNE_SOURCE_DIR/scripts/need_packages.sh" "$@"; }

# Runs need_packages.sh with a lock held, which it gives up when the script says that it waits.
cat >hold.py <<'PYTHON'
import fcntl, subprocess, sys
lock = open(sys.argv[1], "w")
fcntl.lockf(lock, fcntl.LOCK_EX)
script = subprocess.Popen(sys.argv[2:], stdout=subprocess.PIPE, text=True)
assert any(line.startswith(f"Waiting for the lock {sys.argv[1]}") for line in script.stdout)
lock.close()
sys.exit(script.wait())
PYTHON
for lock in lib/dpkg/lock-frontend lib/dpkg/lock lib/apt/lists/lock cache/apt/archives/lock; do
  rm -f dpkg.log
  quietly python3 hold.py "$work/root/var/$lock" "$APOLUNE_SOURCE_DIR/scripts/need_packages.sh" wanted-by-test
  mentions wanted-by-test_1_all.deb grep -e --unpack dpkg.log
done

refuses "Unable to locate package absent-from-test" need absent-from-test
