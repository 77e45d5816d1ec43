// What the tests of loading share: the texts of our own test scripts, and ways to look at scripts.
#pragma once

#include "front/compile.h"
#include "support/host.h"

enum { TEST_DEPTH_LIMIT = 200 };

static inline LoadInput input_of(const char *text, const char *name) {
  return (LoadInput){text, strlen(text), name, NULL, TEST_DEPTH_LIMIT};
}

// The caller frees it.
ByteBuffer read_file(const char *path);

// Calls `visit` with every Lua file under tests/ that compiles, and the script that it gives.
void for_each_test_script(void (*visit)(const LoadInput *input, Script *script));

// Asserts that two scripts dump to the same bytes.
void assert_same_dump(Script *first, Script *second);

// The info of the Lua function at `index`.
FunctionInfo *info_at(lua_State *L, int index);

// Code-cache data for `text`, with bytecode for every function. It leaves the cache alone.
ByteBuffer code_data_for(const char *text);

// How much a counter has grown since counters_mark().
void counters_mark(void);
uint64_t counted(const char *name);
