// What the libFuzzer targets share. They assert with cmocka, as tests do.
#pragma once

#include "support/scripts.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes);

// A target counts the inputs that its reader accepts, so that a replay can show that they got past
// the checksums.
extern size_t fuzz_accepted_count;

// The start of every target that needs no state.
void fuzz_start_runtime(void);

// Lists each function that has bytecode, which follows every operand to what it names.
void fuzz_walk_bytecode(const Script *script);

// Calls the function that tests/readers/NAME.lua returns with the input's first line and the rest.
// It returns whether it accepted them. The file gets `helper`, which may be NULL, as its argument.
// One state serves the whole process, and it refuses blocks of over a megabyte.
void fuzz_in_lua(const char *name, lua_CFunction helper, const uint8_t *bytes, size_t size_bytes);
