// What the reader and the writer of PUC Lua's binary chunks share. docs/internals/bytecode.md has
// the format.
#pragma once

#include "base/dialect.h"
#include "model/value.h"

// A chunk starts with LUA_SIGNATURE and DIALECT_CHUNK_VERSION. The rest of its header is these
// parts, which are always the same on one kind of machine.
typedef struct ChunkHeaderPart {
  const void *bytes;  // NULL after the last part
  size_t size_bytes;
  const char *mismatch;  // why a chunk that has other bytes there is refused
} ChunkHeaderPart;

const ChunkHeaderPart *chunk_header_parts(void);

// The byte after a function's number of parameters.
enum { CHUNK_HIDES_VARARGS = 1, CHUNK_MAKES_VARARG_TABLE = 2 };

// A constant starts with its public type, and in the high half which kind of that type it is.
enum {
  CHUNK_NIL = LUA_TNIL,
  CHUNK_FALSE = LUA_TBOOLEAN,
  CHUNK_TRUE = LUA_TBOOLEAN | 0x10,
  CHUNK_INTEGER = LUA_TNUMBER,
  CHUNK_FLOAT = LUA_TNUMBER | 0x10,
  CHUNK_SHORT_STRING = LUA_TSTRING,
  CHUNK_LONG_STRING = LUA_TSTRING | 0x10,
};

// A count is written seven bits to a byte, highest first, and this bit tells its last byte from the
// others. In a chunk the dialect says which way round. In code-cache data the last byte has it.
enum { CHUNK_COUNT_MARK = 0x80 };

// Each word's line is a signed byte, the step from that of the word before. This step means that
// the line is in a second list, which PUC Lua needs to have an entry at least every so many words.
enum { CHUNK_LINE_ELSEWHERE = INT8_MIN, CHUNK_LINE_STRIDE = 128 };
