#include "lib/string_builder.h"

#include "base/number_text.h"
#include "platform/streams.h"

static void move_to_string(StringBuilder *builder, size_t capacity) {
  size_t length = builder_length(builder);
  String *storage = vm_new_long_string(builder->L, capacity);
  memcpy(storage->bytes, builder->start, length);
  value_store(builder->L->base + builder->anchor, value_string(storage));
  builder->start = storage->bytes;
  builder->cursor = storage->bytes + length;
  builder->limit = storage->bytes + capacity;
}

void builder_grow(StringBuilder *builder, size_t extra_bytes) {
  size_t length = builder_length(builder);
  if (extra_bytes > PTRDIFF_MAX - length)
    library_error(builder->L, DIALECT_BUFFER_OVERFLOW_MESSAGE);
  size_t capacity = MAXIMUM(2 * (size_t)(builder->limit - builder->start), builder->expected_bytes);
  move_to_string(builder, MAXIMUM(capacity, length + extra_bytes));
}

void builder_append_number(StringBuilder *builder, Value number) {
  char *at = builder_reserve(builder, NUMBER_TEXT_BYTES);
  builder->cursor += number.tag == TAG_INTEGER ? integer_to_text(number.as.integer, at)
                                               : float_to_text(number.as.number, at);
}

char *builder_claim(StringBuilder *builder, size_t length) {
  assert(builder_length(builder) == 0);
  if (length > SHORT_STRING_LENGTH) move_to_string(builder, length);
  builder->cursor += length;
  return builder->start;
}

// Growing may throw, so it is done between reads, while the stream is not locked.
bool builder_append_line(StringBuilder *builder, FILE *stream) {
  for (;;) {
    char *piece = builder_reserve(builder, 1);
    size_t room_bytes = (size_t)(builder->limit - piece);
    size_t length = stream_read_line(stream, piece, room_bytes);
    builder->cursor += length;
    if (length && piece[length - 1] == '\n') return true;
    if (length < room_bytes) return false;
  }
}

void builder_store(StringBuilder *builder) {
  lua_State *L = builder->L;
  Value *slot = L->base + builder->anchor;
  bool storage_is_result = builder->start != builder->local && builder->cursor == builder->limit;
  if (!storage_is_result)
    value_store(slot, string_value(L, builder->start, builder_length(builder)));
  L->top = slot + 1;
}

int builder_finish(StringBuilder *builder) {
  builder_store(builder);
  vm_poll(builder->L);
  return 1;
}
