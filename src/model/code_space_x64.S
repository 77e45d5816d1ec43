// Reserves the code space, and tells unwinders about the two kinds of C stack frame in it.
#include "model/code_space.h"

        .section .bss.code_space, "aw", @nobits
        .balign CODE_PAGE_BYTES
        .globl code_space_bytes
        .hidden code_space_bytes
code_space_bytes:

        // A routine that calls C was itself called, and has pushed one word.
        .cfi_startproc
        .cfi_def_cfa_offset 16
        .skip CODE_ROUTINES_BYTES
        .cfi_endproc

        // Compiled code runs in the frame that the entry routine made.
        .cfi_startproc
        .cfi_def_cfa_offset MACHINE_FRAME_BYTES + 56
        .cfi_offset %rbx, -16
        .cfi_offset %rbp, -24
        .cfi_offset %r12, -32
        .cfi_offset %r13, -40
        .cfi_offset %r14, -48
        .cfi_offset %r15, -56
        .skip CODE_SPACE_BYTES - CODE_ROUTINES_BYTES
        .cfi_endproc

        .section .note.GNU-stack, "", @progbits
