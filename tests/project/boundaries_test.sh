#!/bin/bash
# The checks of `make lint` that keep knowledge in its folder find each kind of fault, and only that.
source ../support/shell.sh

# check SCRIPT FILE TEXT: runs the script on a file with that text.
check() {
  mkdir -p "$(dirname "$2")"
  printf '%s\n' "$3" >"$2"
  "$APOLUNE_SOURCE_DIR/scripts/check_$1.py" "$2"
}

# belongs_in FILE KIND TEXT: the text passes in that file, and is that kind of fault in src/vm.
belongs_in() {
  prints "" check boundaries "$1" "$3"
  refuses " is $2; " check boundaries src/vm/calls.c "$3"
}

system=src/platform/process.c
belongs_in $system "a header beyond ISO C and POSIX" '#include <sys/auxv.h>'
belongs_in $system "a header beyond ISO C and POSIX" '#include <elf.h>'
belongs_in $system "a request for extensions" '#define _GNU_SOURCE'
belongs_in $system "a test for a system" '#ifdef __linux__'
belongs_in $system "a raw system call" 'syscall(1);'
belongs_in $system "a path of the kernel's" 'open("/proc/self/maps");'
belongs_in $system "an extension of the C library" 'dlopen(name, RTLD_NODELETE);'

for processor in src/jit/x64/calls.c src/vm/jit/arm64/routines.c; do
  belongs_in $processor "a register" 'move(RAX);'
  belongs_in $processor "a register" 'return XMM15;'
  belongs_in $processor "an encoding" 'put(REX_W);'
  belongs_in $processor "inline assembly" '__asm__ volatile("pause");'
  belongs_in $processor "an intrinsic" '#include <immintrin.h>'
  belongs_in $processor "a processor's header" '#include "jit/x64/registers.h"'
  belongs_in $processor "a test for a processor" '#if defined(__x86_64__)'
done
belongs_in src/platform/atomics.h "a raw atomic operation" '__atomic_load_n(&word, 0);'

# Being on the right side of one boundary is no licence to cross another.
refuses "is a register" check boundaries $system 'return gregs[REG_RIP];'
refuses "is a register" check boundaries src/jit/target.h 'return RAX;'
refuses "is a raw system call" check boundaries src/jit/x64/calls.c 'syscall(1);'
refuses "is a register" check boundaries src/vm/routines_x64.c 'move(RAX);'
refuses "assembly belongs" check boundaries src/vm/enter.S 'ret'

prints "" check boundaries src/vm/calls.c '#include <sys/stat.h>
// syscall() may change RAX.
__asm__("" : "+r"(base));'
refuses "src/vm/calls.c:3: RAX " check boundaries src/vm/calls.c '/* one
two */
say("unix://", RAX);'

prints "" check layers src/base/memory.c '#include "platform/mappings.h"'
refuses "platform may not include base" check layers $system '#include "base/memory.h"'
