#include "model/script_prefetch.h"

// These cover a chunk of one line. A longer one costs so much else that its misses matter little.
enum { LINE_BYTES = 64, HEAD_BYTES = 10 * LINE_BYTES, BYTECODE_START_BYTES = 5 * LINE_BYTES };

static void prefetch_range(const void *start, size_t size_bytes) {
  for (size_t offset = 0; offset < size_bytes; offset += LINE_BYTES) {
    __builtin_prefetch((const void *)((uintptr_t)start + offset));
  }
}

void script_prefetch_head(const Script *script) { prefetch_range(script, HEAD_BYTES); }

void script_prefetch_parts(const Script *script) {
  __builtin_prefetch(script->atoms.groups);
  prefetch_range(script->functions[0]->bytecode, BYTECODE_START_BYTES);
}
