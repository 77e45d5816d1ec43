// The format of serialised values, which is the one that LuaJIT documents. docs/buffers.md gives it
// in full. A value starts with its *code*, which is written as a *count* is.
//
// Neither the encoder nor the decoder recurses, runs Lua code or collects. So weak tables keep
// still while they are read, and half-made ones need no roots. Out of memory, each starts again
// once, after a collection.
#pragma once

#include "lib/buffer/library.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie");

enum {
  SERIAL_NIL = 0x00,
  SERIAL_FALSE = 0x01,
  SERIAL_TRUE = 0x02,
  SERIAL_NULL = 0x03,
  SERIAL_POINTER_32 = 0x04,
  SERIAL_POINTER_64 = 0x05,
  SERIAL_INT32 = 0x06,
  SERIAL_FLOAT = 0x07,
  // A table's code is this with some of the next three, which say what counts follow. A count of
  // items is one more than the last index, whichever the first is.
  SERIAL_TABLE = 0x08,
  SERIAL_WITH_PAIRS = 1,
  SERIAL_WITH_ITEMS_FROM_0 = 2,
  SERIAL_WITH_ITEMS_FROM_1 = 4,
  SERIAL_KNOWN_METATABLE = 0x0e,  // a position in the dictionary, from 0, and then a table
  SERIAL_KNOWN_STRING = 0x0f,     // a position likewise
  SERIAL_INT64 = 0x10,
  SERIAL_UINT64 = 0x11,
  SERIAL_COMPLEX = 0x12,
  SERIAL_STRING = 0x20,  // plus its length
};

// A count takes one, two or five bytes.
enum {
  LEAST_TWO_BYTE_COUNT = 0xe0,
  LEAST_FIVE_BYTE_COUNT = 0x1fe0,
  FIVE_BYTE_PREFIX = 0xff,
};

enum { SERIAL_COMPLEX_BYTES = 2 * sizeof(double), SERIAL_DEPTH_LIMIT = 100 };

// Either may be NULL.
typedef struct Dictionaries {
  const Table *strings;
  const Table *metatables;
} Dictionaries;

static inline const Table *buffer_dictionary(lua_State *L, Buffer *buffer, int user_value) {
  Value dictionary = value_load(&buffer_userdata(buffer)->user_values[user_value]);
  return dictionary.tag == TAG_TABLE ? vm_filled(L, dictionary.as.table) : NULL;
}

static inline Dictionaries buffer_dictionaries(lua_State *L, Buffer *buffer) {
  return (Dictionaries){buffer_dictionary(L, buffer, BUFFER_STRINGS),
                        buffer_dictionary(L, buffer, BUFFER_METATABLES)};
}
