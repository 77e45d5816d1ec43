// One mapping of the code space: which of its units are in use, and how its bytes change.
//
// No page is ever writable and executable, and other threads may be running in a page that is to
// get more code. So the pages concerned are copied, and the copy is changed, made executable and
// moved over them in one step. The pages are private, so fork() needs nothing.
//
// The caller holds LOCK_CODE. A function that fails leaves the reason in errno.
#pragma once

#include "model/code_space.h"

typedef struct CodePiece {
  struct CodePiece *next;
  char *start;
  size_t size_bytes;
  size_t code_count;          // allocations that have not been freed
  size_t search_from_unit;    // where room is likeliest
  size_t refused_unit_count;  // no run of free units is this long
  size_t last_written_page;
  size_t patch_count;     // runs of pages that have been replaced since it was last one mapping
  uint64_t used_units[];  // a bit for each
} CodePiece;

// The size is a multiple of CODE_BLOCK_BYTES. NULL on failure, which is EEXIST if any of the
// range is in use.
CodePiece *code_piece_map(char *start, size_t size_bytes, const void *head, size_t head_bytes);

void code_piece_unmap(CodePiece *piece);

// NULL if there is no room.
char *code_piece_allocate(CodePiece *piece, size_t size_bytes);

void code_piece_free(CodePiece *piece, const char *code, size_t size_bytes);

bool code_piece_write(CodePiece *piece, const char *code, const void *bytes,
                      size_t size_bytes) MUST_CHECK;

// The kernel keeps each run of replaced pages as a mapping of its own, and a process may have only
// so many. This makes them one again, if there is memory for a copy.
void code_piece_merge(CodePiece *piece);
