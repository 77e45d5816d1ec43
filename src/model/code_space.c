#include "model/code_space.h"

#include <errno.h>

#include "base/hash.h"
#include "base/memory.h"
#include "model/code_space_description.h"
#include "model/code_space_piece.h"
#include "model/frame.h"
#include "platform/mappings.h"

// A piece is merged by copying it whole, and is given back only when all its code has gone.
enum { LARGEST_USUAL_PIECE_BYTES = 4 << 20 };

// ---- The window ----

// The kernel fills the address space from near its ends, so the first guess is in the middle.
// Sanitizers and emulators keep parts for themselves, so each later one is twice as near to the
// top, where the first stack is. The random part keeps the address as secret as any other.
static char *guess_window(int attempt) {
  uintptr_t top = mapping_top_address(), distance = top >> (attempt + 1);
  // Each copy of this library in a process has the same seed, and must guess differently.
  uint64_t random = hash_bytes(&attempt, sizeof attempt, runtime.hash_seed + (uintptr_t)&runtime);
  uintptr_t address = top - distance - random % (distance / 4);
  return (char *)(address / CODE_BLOCK_BYTES * CODE_BLOCK_BYTES);
}

// The block before the window is for the first description; see code_space_description.h.
static char *find_window(void) {
  enum { ATTEMPT_LIMIT = 16, PROBE_BYTES = 2 * CODE_BLOCK_BYTES };
  for (int attempt = 0; attempt < ATTEMPT_LIMIT; attempt++) {
    char *window = guess_window(attempt);
    if (mapping_create_at(window - CODE_BLOCK_BYTES, PROBE_BYTES, MAPPING_INACCESSIBLE)) {
      mapping_destroy(window - CODE_BLOCK_BYTES, PROBE_BYTES);
      return window;
    }
    if (errno != EEXIST) break;
  }
  return NULL;
}

bool code_space_open(void) {
  if (LOAD_ACQUIRE(runtime.jit.code_space)) return true;
  runtime_lock(LOCK_CODE);
  char *window = runtime.jit.code_space ? NULL : find_window();
  CodeSpace *space = window ? memory_allocate(MEMORY_CODE, sizeof *space) : NULL;
  if (space) {
    space->window = window;
    STORE_RELEASE(runtime.jit.code_space, space);
  }
  bool is_open = runtime.jit.code_space != NULL;
  runtime_unlock(LOCK_CODE);
  return is_open;
}

bool code_space_contains(const void *address) {
  const CodeSpace *space = LOAD_ACQUIRE(runtime.jit.code_space);
  return space && (uintptr_t)address - (uintptr_t)space->window < CODE_SPACE_BYTES;
}

bool code_space_is_denied(void) {
  const CodeSpace *space = LOAD_ACQUIRE(runtime.jit.code_space);
  return space && LOAD_RELAXED(space->is_denied);
}

void code_space_deny(void) { STORE_RELAXED(runtime.jit.code_space->is_denied, true); }

// These are what security policies answer. Any other failure may pass.
static void note_failure(CodeSpace *space) {
  if (errno == EACCES || errno == EPERM) STORE_RELAXED(space->is_denied, true);
}

// ---- Pieces ----

static char *end_of(const CodePiece *piece) { return piece->start + piece->size_bytes; }

// Maps a piece of exactly that size in the lowest gap that nobody else has taken.
static CodePiece *add_piece_of_size(CodeSpace *space, size_t size_bytes, const void *head,
                                    size_t head_bytes) {
  CodePiece **next = &space->pieces;
  for (char *start = space->window; start + size_bytes <= space->window + CODE_SPACE_BYTES;) {
    if (*next && start + size_bytes > (*next)->start) {
      start = end_of(*next);
      next = &(*next)->next;
      continue;
    }
    CodePiece *piece = code_piece_map(start, size_bytes, head, head_bytes);
    if (piece) {
      piece->next = *next;
      return *next = piece;
    }
    // The first piece can be nowhere else.
    if (errno != EEXIST || !space->pieces) return NULL;
    start += ROUND_UP(size_bytes / 8, CODE_BLOCK_BYTES);
  }
  errno = ENOMEM;
  return NULL;
}

// The new piece is as large as all others together, or else as large as can be had.
static CodePiece *add_piece(CodeSpace *space, size_t code_bytes, const void *head,
                            size_t head_bytes) {
  size_t least_bytes =
      ROUND_UP(ROUND_UP(head_bytes, CODE_UNIT_BYTES) + code_bytes, CODE_BLOCK_BYTES);
  size_t size_bytes = MINIMUM(space->mapped_bytes, LARGEST_USUAL_PIECE_BYTES);
  for (;; size_bytes /= 2) {
    size_bytes = MAXIMUM(ROUND_UP(size_bytes, CODE_BLOCK_BYTES), least_bytes);
    CodePiece *piece = add_piece_of_size(space, size_bytes, head, head_bytes);
    if (piece) {
      space->mapped_bytes += size_bytes;
      counter_increment(COUNTER_JIT_CODE_PIECES);
      return piece;
    }
    note_failure(space);
    if (size_bytes == least_bytes) return NULL;
  }
}

static void remove_piece(CodeSpace *space, CodePiece **link) {
  CodePiece *piece = *link;
  *link = piece->next;
  space->mapped_bytes -= piece->size_bytes;
  code_piece_unmap(piece);
}

static CodePiece **link_to_piece(CodeSpace *space, uint32_t offset) {
  CodePiece **link = &space->pieces;
  while (end_of(*link) <= space->window + offset) link = &(*link)->next;
  return link;
}

size_t code_space_extent(void) {
  runtime_lock(LOCK_CODE);
  const CodeSpace *space = runtime.jit.code_space;
  size_t extent = 0;
  for (const CodePiece *piece = space->pieces; piece; piece = piece->next) {
    extent = (size_t)(end_of(piece) - space->window);
  }
  runtime_unlock(LOCK_CODE);
  return extent;
}

// ---- Code ----

static CodePlace allocate(CodeSpace *space, size_t size_bytes, const void *head,
                          size_t head_bytes) {
  char *code = NULL;
  CodePiece *piece = space->pieces;
  while (piece && !(code = code_piece_allocate(piece, size_bytes))) piece = piece->next;
  if (!piece) {
    if (!(piece = add_piece(space, size_bytes, head, head_bytes))) return (CodePlace){0};
    code = code_piece_allocate(piece, size_bytes);
    // The others are full, so they may get no more writes to bring on a merge.
    for (CodePiece *other = space->pieces; other; other = other->next) code_piece_merge(other);
  }
  return (CodePlace){(uint32_t)(code - space->window), (uint32_t)(piece->start - space->window)};
}

CodePlace code_space_allocate(size_t size_bytes, const void *head, size_t head_bytes) {
  if (!memory_charge(MEMORY_CODE, size_bytes)) return (CodePlace){0};
  runtime_lock(LOCK_CODE);
  CodePlace place = allocate(runtime.jit.code_space, size_bytes, head, head_bytes);
  runtime_unlock(LOCK_CODE);
  if (!place.offset) memory_refund(MEMORY_CODE, size_bytes);
  return place;
}

void code_space_free(uint32_t offset, size_t size_bytes) {
  memory_refund(MEMORY_CODE, size_bytes);
  runtime_lock(LOCK_CODE);
  CodeSpace *space = runtime.jit.code_space;
  CodePiece **link = link_to_piece(space, offset);
  code_piece_free(*link, space->window + offset, size_bytes);
  // The first piece goes last, because the code in all others jumps to its head.
  if (link != &space->pieces && !(*link)->code_count) remove_piece(space, link);
  if (!space->pieces->next && !space->pieces->code_count) remove_piece(space, &space->pieces);
  runtime_unlock(LOCK_CODE);
}

bool code_space_write(uint32_t offset, const void *bytes, size_t size_bytes) {
  runtime_lock(LOCK_CODE);
  CodeSpace *space = runtime.jit.code_space;
  bool is_written =
      code_piece_write(*link_to_piece(space, offset), space->window + offset, bytes, size_bytes);
  if (!is_written) note_failure(space);
  runtime_unlock(LOCK_CODE);
  return is_written;
}

void code_space_close(void) {
  CodeSpace *space = runtime.jit.code_space;
  if (!space) return;
  while (space->pieces) remove_piece(space, &space->pieces);
  code_descriptions_unload(&space->descriptions);
  memory_free(MEMORY_CODE, space, sizeof *space);
  runtime.jit.code_space = NULL;
}
