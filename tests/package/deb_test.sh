#!/bin/bash
# The Debian package. It is unpacked into a folder, so that the test changes nothing in the system.
source checks.sh

quietly cpack --config "$APOLUNE_BUILD_DIR/CPackConfig.cmake" -B "$work"
mentions libc6 dpkg-deb --field apolune_*.deb Depends
quietly dpkg --dry-run --force-not-root --log=/dev/null --install apolune_*.deb
dpkg-deb --extract apolune_*.deb root
check_installation "$work/root/usr"
