#!/bin/bash
# FetchContent, from a git repository that holds the source archive, which is thus complete.
source checks.sh

quietly cpack --config "$APOLUNE_BUILD_DIR/CPackSourceConfig.cmake" -B "$work"
mkdir source
tar -xf apolune-*.tar.gz -C source --strip-components=1
prints "" find source -maxdepth 1 -name 'build*' -o -name .git
git -C source init -q -b main
git -C source add .
git -C source -c user.name=test -c user.email=test@localhost commit -q -m Source
check_cmake_project "-DREPOSITORY=$work/source"

# The host installs only its own files, unless it asks for ours.
quietly cmake --install host-build --prefix plain
prints plain/bin/host_static find plain ! -type d
quietly cmake -S host -B host-build -DAPOLUNE_INSTALL=ON
quietly cmake --build host-build
quietly cmake --install host-build --prefix asked
mentions libapolune.so.0 find asked -name libapolune.so.0
