// What the reader and the writer of Lua 5.4's binary chunks share. docs/internals/bytecode.md has
// the format.
#pragma once

#include "model/value.h"

// After LUA_SIGNATURE: the version, the format, bytes that a text transfer would change, and the
// sizes of an instruction, an integer and a float. Then one number of each type shows its encoding.
enum { CHUNK_VERSION = 0x54, CHUNK_FORMAT = 0 };
#define CHUNK_TRANSFER_CHECK "\x19\x93\r\n\x1a\n"
#define CHUNK_SAMPLE_INTEGER 0x5678
#define CHUNK_SAMPLE_FLOAT 370.5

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

// A count is written seven bits to a byte, highest first, and its last byte has this bit.
enum { CHUNK_COUNT_END = 0x80 };

// Each word's line is a signed byte, the step from that of the word before. This step means that
// the line is in a second list, which Lua 5.4 needs to have an entry at least every so many words.
enum { CHUNK_LINE_ELSEWHERE = INT8_MIN, CHUNK_LINE_STRIDE = 128 };
