// The front end, as the rest of the VM sees it. It turns source text or a binary chunk into a
// *script*: one FunctionInfo for each function in the text, and bytecode for the main chunk. The
// other functions get their bytecode *lazily*, at their first call.
//
//   text -> lexer -> parser -> tree -> generator -> bytecode
//   binary chunk -> reader -> verifier -> bytecode
//
// Nothing here sees an isolate, so it can run on any thread. docs/internals/bytecode.md has more.
#pragma once

#include <stdio.h>

#include "base/allowance.h"
#include "base/byte_buffer.h"
#include "base/dialect.h"
#include "model/script.h"

// Offsets and line numbers have 32 bits.
enum { CHUNK_LIMIT_BYTES = INT32_MAX - 1 };

typedef enum { LOAD_OK, LOAD_INVALID, LOAD_OUT_OF_MEMORY } LoadStatus;

// Text that is still arriving.
typedef struct SourceStream {
  // Waits for at least one byte, and returns how many it stored; 0 at the end.
  size_t (*read)(struct SourceStream *stream, char *bytes, size_t capacity_bytes);
} SourceStream;

typedef struct LoadInput {
  const char *bytes;  // copied
  size_t size_bytes;
  const char *chunk_name;
  const char *mode;      // as for lua_load()
  int depth_limit;       // how many syntax levels the caller's C stack has room for
  bool is_eager;         // every function gets its bytecode now, in the same pass
  Allowance *allowance;  // for the scratch memory and the script together; NULL for none
} LoadInput;

typedef struct LoadResult {
  LoadStatus status;
  Script *script;  // LOAD_OK: the caller owns one count
  char *message;   // LOAD_INVALID: worded as PUC Lua words it; see load_result_free_message()
  size_t message_length;
} LoadResult;

// Reports every syntax and limit error, also in functions that get no bytecode yet.
LoadResult compile_source(const LoadInput *input);

// The same, as the text arrives. `input` has no bytes.
LoadResult compile_stream(const LoadInput *input, SourceStream *stream);

static inline bool chunk_is_binary(const char *bytes, size_t size_bytes) {
  return size_bytes > 0 && bytes[0] == LUA_SIGNATURE[0];
}

// Mode B promises that a binary chunk stays where it is. We translate the chunk, so that saves
// nothing, and it is the same as mode b.
static inline bool load_mode_names_fixed_buffer(const char *mode) {
  return DIALECT_HAS_FIXED_BUFFER_MODE && mode && strchr(mode, 'B');
}

static inline bool load_mode_allows(const char *mode, bool is_binary) {
  return !mode || strchr(mode, is_binary ? 'b' : 't') ||
         (is_binary && load_mode_names_fixed_buffer(mode));
}

// The error for a chunk of a kind that its mode does not allow.
LoadResult load_refuse_mode(const LoadInput *input);

// Reads and verifies a standard Lua 5.4 binary chunk.
LoadResult chunk_read(const LoadInput *input);

void load_result_free_message(LoadResult *result);

// The function's bytecode, revived or compiled if need be; NULL out of memory. It stays valid for
// as long as function_revive() says.
Bytecode *function_ensure_bytecode_within(FunctionInfo *info, Allowance *allowance);

static inline Bytecode *function_ensure_bytecode(FunctionInfo *info) {
  return function_ensure_bytecode_within(info, NULL);
}

// New bytecode for a function of a script with text, for the caller to own. NULL out of memory.
Bytecode *function_compile(FunctionInfo *info, Allowance *allowance);

// A standard Lua 5.4 binary chunk, which the caller frees. Empty out of memory.
ByteBuffer chunk_write(FunctionInfo *info, bool strip);

// The name of a chunk as messages give it: `short_src` in the manual.
void chunk_short_name(const char *name, size_t length, char out[static LUA_IDSIZE]);

void bytecode_print(const FunctionInfo *info, const Bytecode *bytecode, FILE *out);

// Parts of the listing above, for --dump=ir. An instruction is printed with a newline after it.
void bytecode_print_instruction(const FunctionInfo *info, const Bytecode *bytecode, uint32_t pc,
                                FILE *out);
void bytecode_print_constant(Value value, FILE *out);
