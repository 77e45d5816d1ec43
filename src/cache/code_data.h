// Code-cache data: a script without its text, for a host to store and to offer with that text
// later. It has every function's info and whatever bytecode there was, so it saves all the parsing.
// Unlike a binary chunk it is only for the build that wrote it. docs/formats/code-cache-data.md has
// the format.
#pragma once

#include "front/compile.h"

typedef struct CodeData {
  const char *bytes;
  size_t size_bytes;
  // It and its text last for ever, both have passed checksums, and it has verified bytecode for
  // every function. So a script uses both in place, and reads a function's bytecode at its first
  // call.
  bool is_archived;
} CodeData;

// The reasons for refusing it, which hosts see.
#define CODE_DATA_FOREIGN "not code-cache data"
#define CODE_DATA_TRUNCATED "truncated"
#define CODE_DATA_DAMAGED "damaged"
#define CODE_DATA_OTHER_BUILD "made by another build"
#define CODE_DATA_OTHER_SOURCE "made from other text"

// The caller frees it. Empty out of memory. The script is not a binary chunk.
ByteBuffer code_data_write(Script *script);

// Each returns NULL, or a reason. The second is for data that has passed the first.
const char *code_data_check(CodeData data);
const char *code_data_check_source(CodeData data, const LoadInput *input);

// Reads checked data into a script that lacks only its source and script_complete(). The bytes of
// `input` are not looked at.
LoadResult code_data_read(CodeData data, const LoadInput *input);
