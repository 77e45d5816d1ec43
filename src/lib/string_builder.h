// Builds a string piece by piece. The bytes lie on the C stack while they are few, and after that
// in a long string that one slot of the Lua stack keeps alive, so an error leaks nothing.
//
// Appending can throw out of memory, but runs no Lua code and does not move the stack.
#pragma once

#include "base/bytes.h"
#include "lib/library.h"

typedef struct StringBuilder {
  char *cursor;
  char *limit;
  char *start;
  lua_State *L;
  ptrdiff_t anchor;       // the slot, from the frame's base
  size_t expected_bytes;  // a guess at the final length, which spares steps of growth
  // If this were larger, a recursion through `gsub`, `format` or `concat` would need more C stack
  // than in PUC Lua.
  _Alignas(8) char local[768];
} StringBuilder;

// Pushes the builder's slot. From then on, the top of the stack does not count the arguments.
static inline void builder_start(StringBuilder *builder, lua_State *L) {
  builder->start = builder->cursor = builder->local;
  builder->limit = builder->local + sizeof builder->local;
  builder->L = L;
  builder->anchor = L->top - L->base;
  builder->expected_bytes = 0;
  vm_push(L, value_nil());
}

void builder_grow(StringBuilder *builder, size_t extra_bytes);

static inline size_t builder_length(const StringBuilder *builder) {
  return (size_t)(builder->cursor - builder->start);
}

// Returns room for that many bytes. The caller advances `cursor` past those that it writes.
static ALWAYS_INLINE char *builder_reserve(StringBuilder *builder, size_t size_bytes) {
  if (UNLIKELY((size_t)(builder->limit - builder->cursor) < size_bytes)) {
    builder_grow(builder, size_bytes);
  }
  return builder->cursor;
}

static ALWAYS_INLINE void builder_append(StringBuilder *builder, const char *bytes, size_t length) {
  builder->cursor = copy_bytes(builder_reserve(builder, length), bytes, length);
}

static ALWAYS_INLINE void builder_append_byte(StringBuilder *builder, char byte) {
  char *at = builder_reserve(builder, 1);
  *at = byte;
  builder->cursor = at + 1;
}

static inline void builder_append_repeated(StringBuilder *builder, char byte, size_t count) {
  if (count) builder->cursor = (char *)memset(builder_reserve(builder, count), byte, count) + count;
}

void builder_append_number(StringBuilder *builder, Value number);

// Appends a string or a number. False for any other value.
static ALWAYS_INLINE bool builder_append_value(StringBuilder *builder, Value value) {
  if (LIKELY(value.tag == TAG_STRING)) {
    builder_append(builder, string_bytes(value.as.string), value.as.string->length);
  } else if (tag_is_number(value.tag)) {
    builder_append_number(builder, value);
  } else {
    return false;
  }
  return true;
}

// For a result whose length is known: returns where to write all of it, which for a long one is
// the string itself. The builder is empty, and nothing is appended afterwards.
char *builder_claim(StringBuilder *builder, size_t length);

// Appends the stream's bytes up to and with the next newline. False if it ends or fails first.
bool builder_append_line(StringBuilder *builder, FILE *stream);

// Leaves the string in the builder's slot, as the top of the stack.
void builder_store(StringBuilder *builder);

// The same, then polls and returns 1.
int builder_finish(StringBuilder *builder);
