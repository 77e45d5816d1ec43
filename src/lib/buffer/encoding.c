// Serialises a value; see serialised.h. Each function that returns a bool returns false out of
// memory.
#include "base/bytes.h"
#include "heap/storage.h"
#include "lib/buffer/serialised.h"
#include "vm/allocation.h"
#include "vm/foreign/types.h"

// The most that one value takes, without a string's bytes or a table's contents.
enum { HEADER_BYTES = 24 };

typedef struct Encoder {
  lua_State *L;
  Dictionaries dictionaries;
  char *start;
  char *cursor;
  char *limit;
  String *storage;  // where the bytes are, once they have outgrown their first place
  size_t work;      // values and cells that have been looked at since the limits were
} Encoder;

// A table whose header has been written, and some of its contents. They are its zero item, its
// other items, and then the key and the value of each slot that has a value.
typedef struct Level {
  const Table *table;
  uint32_t next_item;  // an index, which is 0 only if there is a zero item
  uint32_t last_item;
  uint32_t next_slot;
  bool has_written_key;
} Level;

// ---- Bytes ----

static NOINLINE bool grow(Encoder *encoder, size_t size_bytes) {
  size_t length = (size_t)(encoder->cursor - encoder->start);
  check_buffer_size(encoder->L, length + size_bytes);
  String *storage = buffer_storage_new(encoder->L->isolate, encoder->start, length, size_bytes);
  if (!storage) return false;
  encoder->storage = storage;
  encoder->start = storage->bytes;
  encoder->cursor = storage->bytes + length;
  encoder->limit = storage->bytes + storage->length;
  return true;
}

static ALWAYS_INLINE bool reserve(Encoder *encoder, size_t size_bytes) {
  return LIKELY((size_t)(encoder->limit - encoder->cursor) >= size_bytes) ||
         grow(encoder, size_bytes);
}

// Each of these writes into room that has been reserved, and returns the end of what it wrote.

static ALWAYS_INLINE char *write_coded(char *at, int code, const void *bytes, size_t size_bytes) {
  *at = (char)code;
  return append_bytes(at + 1, bytes, size_bytes);
}

static ALWAYS_INLINE char *write_count(char *at, uint32_t count) {
  if (LIKELY(count < LEAST_TWO_BYTE_COUNT)) {
    *at = (char)count;
    return at + 1;
  }
  if (count >= LEAST_FIVE_BYTE_COUNT) return write_coded(at, FIVE_BYTE_PREFIX, &count, 4);
  uint32_t excess = count - LEAST_TWO_BYTE_COUNT;
  return write_coded(at, LEAST_TWO_BYTE_COUNT | (int)(excess >> 8), &excess, 1);
}

// `position` is what a dictionary has for an entry.
static char *write_known(char *at, uint32_t code, Value position) {
  return write_count(write_count(at, code), (uint32_t)position.as.integer - 1);
}

// ---- Values ----

static NORETURN COLD void refuse(lua_State *L, Value value) {
  vm_push(L, value);
  library_error(L, "cannot serialize '%s'",
                value_is_foreign(value) ? "cdata" : luaL_typename(L, -1));
}

static NOINLINE char *write_c_data(lua_State *L, char *at, Value value) {
  if (!value_is_foreign_data(value)) refuse(L, value);
  ForeignPlace place = foreign_place(value.as.userdata);
  const ForeignType *type = foreign_type_of(place.type);
  if (type->kind == FOREIGN_KIND_COMPLEX &&
      foreign_type_of(foreign_element(place.type))->scalar == SCALAR_DOUBLE) {
    return write_coded(at, SERIAL_COMPLEX, place.address, SERIAL_COMPLEX_BYTES);
  }
  if (type->scalar != SCALAR_INT64 && type->scalar != SCALAR_UINT64) refuse(L, value);
  return write_coded(at, type->scalar == SCALAR_INT64 ? SERIAL_INT64 : SERIAL_UINT64, place.address,
                     8);
}

static ALWAYS_INLINE char *write_scalar(lua_State *L, char *at, Value value) {
  switch (value.tag) {
    case TAG_NIL: return write_count(at, SERIAL_NIL);
    case TAG_FALSE: return write_count(at, SERIAL_FALSE);
    case TAG_TRUE: return write_count(at, SERIAL_TRUE);
    case TAG_FLOAT: return write_coded(at, SERIAL_FLOAT, &value.as, 8);
    case TAG_INTEGER:
      return value.as.integer == (int32_t)value.as.integer
                 ? write_coded(at, SERIAL_INT32, &value.as, 4)
                 : write_coded(at, SERIAL_INT64, &value.as, 8);
    case TAG_LIGHT_USERDATA:
      if (!value.as.pointer) return write_count(at, SERIAL_NULL);
      if (L->isolate->libraries.is_sandboxed) refuse(L, value);
      return write_coded(at, SERIAL_POINTER_64, &value.as, 8);
    default: return write_c_data(L, at, value);
  }
}

static ALWAYS_INLINE bool write_string(Encoder *encoder, String *string, bool is_key) {
  if (is_key && encoder->dictionaries.strings) {
    Value position = table_get_string(encoder->dictionaries.strings, string);
    if (position.tag == TAG_INTEGER) {
      encoder->cursor = write_known(encoder->cursor, SERIAL_KNOWN_STRING, position);
      return true;
    }
  }
  if (!reserve(encoder, HEADER_BYTES + string->length)) return false;
  char *bytes = write_count(encoder->cursor, (uint32_t)string->length + SERIAL_STRING);
  encoder->cursor = copy_bytes(bytes, string_bytes(string), string->length);
  return true;
}

static Level start_table(Encoder *encoder, const Table *table) {
  uint32_t last_item = table->array_length, pair_count = 0;
  while (last_item && *cell_tag(table->array, last_item - 1) == TAG_NIL) last_item--;
  for (uint32_t slot = 0; slot < table->shape->count; slot++) {
    pair_count += *cell_tag(table->slots, slot) != TAG_NIL;
  }
  encoder->work += table->array_length + (size_t)table->shape->count;

  char *at = encoder->cursor;
  if (table->metatable && encoder->dictionaries.metatables) {
    Value position = table_get(encoder->dictionaries.metatables, value_table(table->metatable));
    if (position.tag == TAG_INTEGER) at = write_known(at, SERIAL_KNOWN_METATABLE, position);
  }
  bool has_zero_item = table_zero_item(table).tag != TAG_NIL;
  uint32_t items = has_zero_item ? SERIAL_WITH_ITEMS_FROM_0
                   : last_item   ? SERIAL_WITH_ITEMS_FROM_1
                                 : 0;
  at = write_count(at, SERIAL_TABLE | items | (pair_count ? SERIAL_WITH_PAIRS : 0));
  if (items) at = write_count(at, last_item + 1);
  if (pair_count) at = write_count(at, pair_count);
  encoder->cursor = at;
  return (Level){.table = table, .next_item = !has_zero_item, .last_item = last_item};
}

// False at the table's end.
static ALWAYS_INLINE bool next_in_table(Level *level, Value *value) {
  const Table *table = level->table;
  if (level->next_item <= level->last_item) {
    uint32_t index = level->next_item++;
    *value = index ? cell_load(table->array, index - 1) : table_zero_item(table);
    return true;
  }
  if (level->has_written_key) {
    level->has_written_key = false;
    *value = cell_load(table->slots, level->next_slot++);
    return true;
  }
  for (; level->next_slot < table->shape->count; level->next_slot++) {
    if (*cell_tag(table->slots, level->next_slot) == TAG_NIL) continue;
    level->has_written_key = true;
    *value = key_value(&table->shape->keys[level->next_slot]);
    return true;
  }
  return false;
}

// A table is written again for each reference to it, so a small heap can have a vast encoding.
static ALWAYS_INLINE void count_work(Encoder *encoder) {
  if (LIKELY(++encoder->work < 1 << 16)) return;
  encoder->work = 0;
  limits_check(encoder->L);
}

static bool write_value(Encoder *encoder, Value value) {
  lua_State *L = encoder->L;
  READING(L->isolate);
  Level levels[SERIAL_DEPTH_LIMIT];
  int depth = 0;
  do {
    count_work(encoder);
    if (!reserve(encoder, HEADER_BYTES)) return false;
    if (value.tag == TAG_STRING) {
      bool is_key = depth && levels[depth - 1].has_written_key;
      if (!write_string(encoder, value.as.string, is_key)) return false;
    } else if (value.tag == TAG_TABLE) {
      if (depth == SERIAL_DEPTH_LIMIT) library_error(L, "too deep to serialize");
      levels[depth++] = start_table(encoder, vm_filled(L, value.as.table));
    } else {
      encoder->cursor = write_scalar(L, encoder->cursor, value);
    }
    while (depth && !next_in_table(&levels[depth - 1], &value)) depth--;
  } while (depth);
  return true;
}

// ---- The functions ----

static String *try_to_encode(lua_State *L, Value value) {
  char first_place[512];
  Encoder encoder = {L, {0}, first_place, first_place, first_place + sizeof first_place};
  if (!write_value(&encoder, value)) return NULL;
  return string_new(L->isolate, encoder.start, (size_t)(encoder.cursor - encoder.start));
}

int buffer_encode(lua_State *L) {
  Value value = check_any(L, 1);
  return return_new(L, value_string(ALLOCATE_OR_THROW(L, try_to_encode(L, value))));
}

// The buffer's contents change only when all has been written.
static bool try_to_append(lua_State *L, Buffer *buffer, Value value) {
  Encoder encoder = {L, buffer_dictionaries(L, buffer), buffer_contents(buffer),
                     buffer->bytes + buffer->end, buffer->bytes + buffer->capacity};
  if (!write_value(&encoder, value)) return false;
  size_t length = (size_t)(encoder.cursor - encoder.start);
  if (encoder.storage) {
    buffer_adopt(L->isolate, buffer, encoder.storage, length);
  } else {
    buffer->end = buffer->start + length;
  }
  return true;
}

int buffer_method_encode(lua_State *L) {
  Buffer *buffer = check_buffer(L);
  Value value = check_any(L, 2);
  buffer_require_room(L, buffer, HEADER_BYTES);
  ALLOCATE_OR_THROW(L, try_to_append(L, buffer, value));
  return return_receiver(L);
}
