#!/bin/bash
# prepare_musl.sh FOLDER [cmocka]: gathers in FOLDER what a build with Debian's musl-gcc needs besides
# musl itself. That is the headers that suit any C library, and for the tests, cmocka.
set -euo pipefail
root=$(realpath -m "$1")
native=/usr/include/$(gcc -print-multiarch)

mkdir -p "$root"/{include/{openssl,sys},lib}
ln -sf /usr/include/{linux,asm-generic,xxhash.h} "$native/asm" "$root/include"
ln -sf {/usr/include,"$native"}/openssl/* "$root/include/openssl"
ln -sf "$native/sys/queue.h" "$root/include/sys"
[[ ${2:-} == cmocka && ! -f $root/lib/libcmocka.a ]] || exit 0

# Debian has cmocka only for glibc, so its source package is fetched, from the archive that has the
# binary one. The system's own package lists are left alone.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
chmod 755 .  # apt fetches as a user of its own
mkdir -p lists/partial cache
codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
archive=$(apt-get download --print-uris libcmocka-dev | sed "s|^'||; s|/pool/.*||")
echo "deb-src $archive $codename main" >sources.list
apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/cache"
  -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o Dir::State::Status=/dev/null)
"${apt[@]}" update
"${apt[@]}" source --download-only cmocka >/dev/null
tar -xf cmocka_*.orig.tar.?z --strip-components=1

features=(MALLOC_H INTTYPES_H SIGNAL_H STRINGS_H SIGLONGJMP STRSIGNAL STRUCT_TIMESPEC
  GCC_THREAD_LOCAL_STORAGE)
musl-gcc -w -fPIC -Iinclude "${features[@]/#/-DHAVE_}" -c src/cmocka.c
cp include/cmocka.h "$root/include"
ar rcs "$root/lib/libcmocka.a" cmocka.o
