// The address space that holds all machine code. docs/internals/code-space.md gives the reasons.
//
// A link names a return address in 28 bits, so code is addressed by its offset in one *window* of
// 256 MB. The window is only chosen, far from where the kernel puts things, and is not reserved.
// *Pieces* of it are mapped as code needs them, and unmapped when their last code is freed.
//
// Every piece starts with a copy of the same *head*, through which its code reaches whatever is
// outside the window. While any code exists there is a piece at offset 0, so a jump to offset 0
// lands on the first byte of a head.
#pragma once

#include "model/code_space_description.h"
#include "model/frame.h"
#include "model/runtime.h"

enum {
  CODE_SPACE_BYTES = LINK_SITE_LIMIT,  // so that a link holds any offset
  CODE_BLOCK_BYTES = 64 << 10,  // pieces are made of these, which hold whole pages of any size
  CODE_UNIT_BYTES = 64,         // each function's code owns a whole number of these
};

// Writer:   whoever holds LOCK_CODE.
// Readers:  the same, but `window` never changes once it is set, and is read with no lock.
// Lifetime: from the first time that machine code is wanted until code_space_close().
typedef struct CodeSpace {
  char *window;
  struct CodePiece *pieces;  // by rising offset
  size_t mapped_bytes;
  bool is_denied;  // the system refuses executable memory; relaxed
  CodeDescriptions descriptions;
} CodeSpace;

// Chooses the window, unless that has been done. False for lack of memory or address space.
bool code_space_open(void) MUST_CHECK;

// The address of offset 0. The space must be open, as it is for whoever has seen an offset.
static inline char *code_space_start(void) { return runtime.jit.code_space->window; }

// Whether `address` is in the window. The space need not be open.
bool code_space_contains(const void *address);

// The offset at which the last piece ends, or 0.
size_t code_space_extent(void);

// Whether asking for executable memory has been found useless in this process.
bool code_space_is_denied(void);
void code_space_deny(void);  // the space must be open

typedef struct CodePlace {
  uint32_t offset;       // 0 if there was no room
  uint32_t head_offset;  // of the same piece
} CodePlace;

// Finds `size_bytes` unused bytes. If that takes a new piece, `head` is copied to its start.
CodePlace code_space_allocate(size_t size_bytes, const void *head, size_t head_bytes);

void code_space_free(uint32_t offset, size_t size_bytes);

// The bytes must be allocated, and in one piece. The result is false if the system refuses memory,
// or executable memory.
bool code_space_write(uint32_t offset, const void *bytes, size_t size_bytes) MUST_CHECK;

// Unmaps everything, for a library that is being unloaded. No thread may be using the VM.
void code_space_close(void);
