// A *coder* either writes a record as bytes or reads it back, and the same calls do both. So one
// list of fields (records.c) serves both directions, and the two cannot disagree.
//
// Writing changes nothing in the record. After a read fails, the rest give zeros and empty arrays,
// so the caller checks only once, at the end.
#pragma once

#include "jit/encoding/encoding.h"

typedef struct Coder {
  Arena *arena;
  Encoding *encoding;  // NULL when reading
  const uint8_t *cursor;
  size_t left_bytes;
  bool has_failed;
} Coder;

static inline bool coder_reads(const Coder *coder) { return !coder->encoding; }

// Whether reading went well and used every byte.
static inline bool coder_is_done(const Coder *coder) {
  return !coder->has_failed && !coder->left_bytes;
}

void coder_bytes(Coder *coder, void *bytes, size_t size_bytes);
void coder_bool(Coder *coder, void *field, size_t size_bytes);

// A record, less the zeros that it ends with.
void coder_trimmed(Coder *coder, void *record, size_t size_bytes);

// Codes a count. Reading makes that many zeroed items, if the input could hold them at
// `least_bytes` each, and stores their address at `items`.
void coder_count(Coder *coder, void *items, uint32_t *count, size_t item_bytes, size_t least_bytes);

// What is written between these two calls is noted as a part that other jobs may repeat; see
// Encoding.
uint32_t coder_begin_part(const Coder *coder);
void coder_end_part(Coder *coder, uint32_t offset, PartRole role);

// A scalar, or a record that has no padding, pointer or bool.
#define CODE_FIELD(coder, field) \
  _Generic((field), bool: coder_bool, default: coder_bytes)(coder, (void *)&(field), sizeof(field))

// The length of an array, whose items the caller then codes.
#define CODE_LENGTH(coder, items, count) \
  coder_count(coder, (void *)&(items), (uint32_t *)&(count), sizeof *(items), 1)

// An array of what CODE_FIELD takes.
#define CODE_ARRAY(coder, items, count)                                                          \
  (coder_count(coder, (void *)&(items), (uint32_t *)&(count), sizeof *(items), sizeof *(items)), \
   coder_bytes(coder, (void *)(items), (size_t)(count) * sizeof *(items)))

#define CODE_VECTOR(coder, vector)                              \
  do {                                                          \
    CODE_ARRAY(coder, (vector).items, (vector).count);          \
    if (coder_reads(coder)) (vector).capacity = (vector).count; \
  } while (0)
