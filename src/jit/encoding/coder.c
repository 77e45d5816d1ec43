// The primitives of a Coder. Each does one thing when writing and its inverse when reading. Input
// may be hostile, so a count is believed only if there are bytes enough left for that many items.
#include "jit/encoding/coder.h"

static void fail(Coder *coder) {
  coder->has_failed = true;
  coder->left_bytes = 0;
}

static void append(Coder *coder, const void *bytes, size_t size_bytes) {
  __typeof__(coder->encoding->bytes) *out = &coder->encoding->bytes;
  size_t total_bytes = (size_t)out->count + size_bytes;
  if (total_bytes > (size_t)out->capacity) {
    if (total_bytes > INT32_MAX / 4) longjmp(*coder->arena->on_exhausted, ARENA_EXHAUSTED);
    out->capacity = (int)MAXIMUM(2 * total_bytes, 4096);
    uint8_t *grown = arena_allocate(coder->arena, (size_t)out->capacity);
    if (out->count) memcpy(grown, out->items, (size_t)out->count);
    out->items = grown;
  }
  memcpy(out->items + out->count, bytes, size_bytes);
  out->count = (int)total_bytes;
}

void coder_bytes(Coder *coder, void *bytes, size_t size_bytes) {
  if (!size_bytes) return;
  if (!coder_reads(coder)) {
    append(coder, bytes, size_bytes);
  } else if (size_bytes > coder->left_bytes) {
    fail(coder);
    memset(bytes, 0, size_bytes);
  } else {
    memcpy(bytes, coder->cursor, size_bytes);
    coder->cursor += size_bytes;
    coder->left_bytes -= size_bytes;
  }
}

void coder_bool(Coder *coder, void *field, size_t size_bytes) {
  coder_bytes(coder, field, size_bytes);
  if (*(uint8_t *)field <= 1) return;
  *(uint8_t *)field = 0;
  fail(coder);
}

void coder_trimmed(Coder *coder, void *record, size_t size_bytes) {
  assert(size_bytes % sizeof(uint32_t) == 0);
  const uint32_t *words = record;
  uint8_t count = (uint8_t)(size_bytes / sizeof *words);
  while (count && !words[count - 1]) count--;
  CODE_FIELD(coder, count);
  if (count * sizeof *words > size_bytes) {
    fail(coder);
  } else {
    coder_bytes(coder, record, count * sizeof *words);
  }
}

void coder_count(Coder *coder, void *items, uint32_t *count, size_t item_bytes,
                 size_t least_bytes) {
  CODE_FIELD(coder, *count);
  if (!coder_reads(coder)) return;
  if (*count > INT32_MAX || *count > coder->left_bytes / least_bytes) {
    fail(coder);
    *count = 0;
  }
  *(void **)items = arena_allocate_zeroed(coder->arena, *count * item_bytes);
}

uint32_t coder_begin_part(const Coder *coder) {
  return coder_reads(coder) ? 0 : (uint32_t)coder->encoding->bytes.count;
}

void coder_end_part(Coder *coder, uint32_t offset, PartRole role) {
  if (coder_reads(coder)) return;
  uint32_t size_bytes = (uint32_t)coder->encoding->bytes.count - offset;
  VECTOR_PUSH(coder->arena, coder->encoding->recurring, {offset, size_bytes, role});
}
