#include "model/code_space_piece.h"

#include <errno.h>

#include "base/memory.h"
#include "platform/mappings.h"

enum { UNITS_PER_WORD = 64 };

// More patches mean more mappings, and fewer mean more copying.
enum { PATCHES_BEFORE_MERGE = 32 };

// Every page size is a multiple of the bytes that one word of `used_units` stands for.
enum { WORD_COVERS_BYTES = UNITS_PER_WORD * CODE_UNIT_BYTES };

// ---- Units ----

static size_t unit_count(size_t size_bytes) {
  return ROUND_UP(size_bytes, CODE_UNIT_BYTES) / CODE_UNIT_BYTES;
}

static void flip_units(CodePiece *piece, size_t first, size_t count) {
  for (size_t unit = first; unit < first + count; unit++) {
    piece->used_units[unit / UNITS_PER_WORD] ^= (uint64_t)1 << unit % UNITS_PER_WORD;
  }
}

// The first of `count` free units from `unit` on, or 0, which is the head's.
static size_t find_units(const CodePiece *piece, size_t unit, size_t count) {
  for (size_t run = 0; unit < piece->size_bytes / CODE_UNIT_BYTES; unit++) {
    uint64_t word = piece->used_units[unit / UNITS_PER_WORD];
    run = word >> unit % UNITS_PER_WORD & 1 ? 0 : run + 1;
    if (run == count) return unit + 1 - count;
    if (word == UINT64_MAX) unit |= UNITS_PER_WORD - 1;
  }
  return 0;
}

// Whether any unit of the whole pages from `from` to `to`, in bytes, is in use.
static bool is_in_use(const CodePiece *piece, size_t from, size_t to) {
  for (size_t word = from / WORD_COVERS_BYTES; word < to / WORD_COVERS_BYTES; word++) {
    if (piece->used_units[word]) return true;
  }
  return false;
}

char *code_piece_allocate(CodePiece *piece, size_t size_bytes) {
  size_t count = unit_count(size_bytes);
  if (count >= piece->refused_unit_count) return NULL;
  size_t first = find_units(piece, piece->search_from_unit, count);
  if (!first) first = find_units(piece, 0, count);
  if (!first) {
    piece->refused_unit_count = count;
    return NULL;
  }
  flip_units(piece, first, count);
  piece->search_from_unit = first + count;
  piece->code_count++;
  return piece->start + first * CODE_UNIT_BYTES;
}

void code_piece_free(CodePiece *piece, const char *code, size_t size_bytes) {
  size_t at = (size_t)(code - piece->start), page = mapping_page_bytes();
  flip_units(piece, at / CODE_UNIT_BYTES, unit_count(size_bytes));
  piece->search_from_unit = MINIMUM(piece->search_from_unit, at / CODE_UNIT_BYTES);
  piece->refused_unit_count = SIZE_MAX;
  piece->code_count--;

  // Only the first and the last of its pages can hold other code.
  size_t from = at / page * page, to = ROUND_UP(at + size_bytes, page);
  if (is_in_use(piece, from, from + page)) from += page;
  if (is_in_use(piece, to - page, to)) to -= page;
  if (from < to) mapping_discard(piece->start + from, to - from);
}

// ---- Pages ----

// A writable copy of those pages from `from` to `to` that are in use, or NULL. The others stay
// untouched, and so take no memory.
static char *copy_pages(const CodePiece *piece, size_t from, size_t to) {
  char *copy = mapping_create(to - from);
  if (!copy) return NULL;
  for (size_t at = from, page = mapping_page_bytes(); at < to; at += page) {
    if (is_in_use(piece, at, at + page)) memcpy(copy + at - from, piece->start + at, page);
  }
  return copy;
}

void code_piece_merge(CodePiece *piece) {
  if (piece->patch_count <= 1) return;
  char *copy = copy_pages(piece, 0, piece->size_bytes);
  if (copy && mapping_replace_code(piece->start, copy, piece->size_bytes)) piece->patch_count = 0;
}

bool code_piece_write(CodePiece *piece, const char *code, const void *bytes, size_t size_bytes) {
  size_t at = (size_t)(code - piece->start), page = mapping_page_bytes();
  size_t from = at / page * page, to = ROUND_UP(at + size_bytes, page);
  char *copy = copy_pages(piece, from, to);
  if (!copy) return false;
  memcpy(copy + at - from, bytes, size_bytes);
  if (!mapping_replace_code(piece->start + from, copy, to - from)) return false;

  // Code mostly follows other code in the same page, which is at the end of a patch already.
  size_t last_page = to / page - 1;
  piece->patch_count += to - from > page || last_page != piece->last_written_page;
  piece->last_written_page = last_page;
  if (piece->patch_count >= PATCHES_BEFORE_MERGE) code_piece_merge(piece);
  return true;
}

// ---- Mapping ----

static size_t record_bytes(size_t size_bytes) {
  return sizeof(CodePiece) + size_bytes / WORD_COVERS_BYTES * sizeof(uint64_t);
}

// It is executable from the start, because profilers see new mappings but not moved ones.
CodePiece *code_piece_map(char *start, size_t size_bytes, const void *head, size_t head_bytes) {
  if (!mapping_create_at(start, size_bytes, MAPPING_EXECUTABLE)) return NULL;
  CodePiece *piece = memory_allocate(MEMORY_CODE, record_bytes(size_bytes));
  if (!piece) {
    mapping_destroy(start, size_bytes);
    errno = ENOMEM;
    return NULL;
  }
  *piece = (CodePiece){.start = start, .size_bytes = size_bytes, .refused_unit_count = SIZE_MAX};
  flip_units(piece, 0, unit_count(head_bytes));
  if (code_piece_write(piece, start, head, head_bytes)) return piece;
  int reason = errno;
  code_piece_unmap(piece);
  errno = reason;
  return NULL;
}

void code_piece_unmap(CodePiece *piece) {
  mapping_destroy(piece->start, piece->size_bytes);
  memory_free(MEMORY_CODE, piece, record_bytes(piece->size_bytes));
}
