// Every way in which the versions of Lua differ. The tree is compiled once for each version, and
// the public headers on the include path say which. The rest of the VM asks for a property by its
// name here, and never for the version, so a further version is a further column.
//
// A property is a constant expression. Prefer `if` to `#if`, so that each build compiles both arms.
#pragma once

#include "lua.h"

// The columns, by LUA_VERSION_NUM and by name.
#define DIALECT_VERSIONS(X) X(504, "5.4") X(505, "5.5")

#if LUA_VERSION_NUM == 504
#define DIALECT(lua54, lua55) lua54
#elif LUA_VERSION_NUM == 505
#define DIALECT(lua54, lua55) lua55
#endif

// ---- Names ----

#define DIALECT_NAME DIALECT("5.4", "5.5")
// What follows "apolune" in the names of the commands and libraries.
#define DIALECT_SUFFIX DIALECT("", "5.5")

// ---- The language ----

#define DIALECT_HAS_GLOBAL_DECLARATIONS DIALECT(0, 1)
// An attribute may come before a list of names, as in `local <const> a, b`.
#define DIALECT_HAS_LIST_ATTRIBUTES DIALECT(0, 1)
// A vararg function has a variable for its extra arguments, which `...t` gives a name.
#define DIALECT_HAS_VARARG_TABLES DIALECT(0, 1)
// The first variable of a `for` is read-only, so the loop keeps no hidden copy of it.
#define DIALECT_LOOP_VARIABLE_IS_CONTROL DIALECT(0, 1)
// A frame knows how many arguments __call metamethods have added to its call, and they are limited.
#define DIALECT_COUNTS_EXTRA_ARGUMENTS DIALECT(0, 1)
// __close has a second argument, nil, even when there is no error.
#define DIALECT_CLOSE_GETS_NIL_ERROR DIALECT(1, 0)
// Without an __le metamethod, `a <= b` is `not (b < a)`.
#define DIALECT_LESS_EQUAL_TRIES_LESS DIALECT(1, 0)
// An error whose value is nil becomes a string.
#define DIALECT_REPLACES_NIL_ERRORS DIALECT(0, 1)
// What an error in stripped code shows for its line.
#define DIALECT_UNKNOWN_LINE DIALECT("-1", "?")
// An error of meaning names the line of the last token that was read, and not that of the next.
#define DIALECT_BLAMES_PREVIOUS_TOKEN DIALECT(0, 1)
// A stray `break` and an assignment to a constant by `function` are refused as soon as they are
// read.
#define DIALECT_REFUSES_STATEMENTS_EARLY DIALECT(0, 1)
// A jump into a variable's scope is refused when the label's block ends, and not at the label.
#define DIALECT_REFUSES_GOTOS_LATE DIALECT(0, 1)
// How that message names the variable's kind.
#define DIALECT_ENTERED_VARIABLE_KIND DIALECT("local ", "")
// The limit of local variables counts only those that have a register, as they come into scope.
#define DIALECT_LIMITS_LOCALS_BY_REGISTER DIALECT(0, 1)
#define DIALECT_REGISTER_LIMIT DIALECT(254, 255)
// The error for too many registers is worded as those for other limits are.
#define DIALECT_NAMES_REGISTER_LIMIT DIALECT(0, 1)

// ---- Bytecode and binary chunks ----
// model/opcodes.h has each version's numbers for the instructions.

// A `goto` or a `break` closes the variables that it leaves. Otherwise a label below it does.
#define DIALECT_JUMPS_CLOSE DIALECT(0, 1)
// The test of an `if` is on the line of its `then`, and its jump serves a `break` that follows.
#define DIALECT_IF_LOOKS_PAST_THEN DIALECT(1, 0)
// A constructor stores its items in smaller batches when few registers are free.
#define DIALECT_SIZES_ITEM_BATCHES DIALECT(0, 1)
// GET_METHOD takes only a short string that is a constant.
#define DIALECT_METHOD_NAMES_ARE_SHORT DIALECT(0, 1)
// The width of the field for a number of items, in a chunk's NEW_TABLE and SET_LIST.
#define DIALECT_ITEM_COUNT_BITS DIALECT(8, 10)
// How chunks number a <close> variable.
#define DIALECT_CLOSE_DECLARATION DIALECT(2, 3)

#define DIALECT_CHUNK_VERSION DIALECT(0x54, 0x55)
// The header has a size and a sample for each of four types, and not three sizes and two samples.
#define DIALECT_CHUNK_SAMPLES_EVERY_TYPE DIALECT(0, 1)
// The top bit of a count's last byte. The bytes before it have the opposite.
#define DIALECT_CHUNK_COUNT_END DIALECT(0x80, 0)
// Integer constants are written as counts are.
#define DIALECT_CHUNK_PACKS_INTEGERS DIALECT(0, 1)
// A string is written once, with its zero, and afterwards named by its number.
#define DIALECT_CHUNK_SHARES_STRINGS DIALECT(0, 1)
// Instructions and the list of far lines lie as they would in memory, aligned.
#define DIALECT_CHUNK_ALIGNS_ARRAYS DIALECT(0, 1)
// Every function has the chunk's name, after its inner functions. Otherwise the first starts with
// it.
#define DIALECT_CHUNK_NAME_COMES_LAST DIALECT(0, 1)

// ---- The C API ----

// lua_newstate() takes a seed, and there are luaL_makeseed() and luaL_alloc() to call it with.
#define DIALECT_STATES_TAKE_SEED DIALECT(0, 1)
// The library exports lua_resetthread() and lua_setcstacklimit(), and `debug` has the second.
#define DIALECT_HAS_DEPRECATED_API DIALECT(1, 0)
// The key at which luaL_ref() keeps the first released reference.
#define DIALECT_RELEASED_REFERENCES_KEY DIALECT(3, 1)
// There is lua_pushexternalstring(); see heap/host_strings.h.
#define DIALECT_HAS_HOST_STRINGS DIALECT(0, 1)
// There is lua_numbertocstring().
#define DIALECT_HAS_NUMBER_TO_C_STRING DIALECT(0, 1)
// There is luaL_openselectedlibs(), and luaL_openlibs() is a macro.
#define DIALECT_SELECTS_LIBRARIES DIALECT(0, 1)
// lua_load() takes the mode B, which Lua code may not give.
#define DIALECT_HAS_FIXED_BUFFER_MODE DIALECT(0, 1)
// lua_dump() calls its writer once more at the end, with NULL.
#define DIALECT_DUMP_SIGNALS_END DIALECT(0, 1)
// lua_pushvfstring() raises no error. It reports a lack of memory, and copies an unknown
// conversion.
#define DIALECT_FORMAT_NEVER_RAISES DIALECT(0, 1)
// The running coroutine can close itself.
#define DIALECT_COROUTINES_CLOSE_THEMSELVES DIALECT(0, 1)
// A state from luaL_newstate() prints warnings until they are turned off.
#define DIALECT_STARTS_WITH_WARNINGS DIALECT(0, 1)
// A traceback names a function as its caller does, before it looks among the loaded modules.
#define DIALECT_TRACEBACK_PREFERS_CALL_SITE DIALECT(0, 1)
#define DIALECT_BUFFER_OVERFLOW_MESSAGE DIALECT("buffer too large", "resulting string too large")

// ---- The collector ----

// Its parameters are set one by one, by LUA_GCPARAM, and not along with its mode. Sizes are then in
// bytes, and zero has meanings of its own.
#define DIALECT_HAS_COLLECTOR_PARAMETERS DIALECT(0, 1)
// Their defaults.
#define DIALECT_PAUSE_PERCENT DIALECT(200, 250)
#define DIALECT_STEP_PERCENT DIALECT(100, 200)
#define DIALECT_STEP_SIZE DIALECT(13, 9600)
#define DIALECT_MAJOR_PERCENT DIALECT(100, 70)

// ---- The standard libraries and the command ----

// The significant digits with which a float is written, and whether it gets 17 if it would not read
// back from those.
#define DIALECT_FLOAT_DIGITS DIALECT(14, 15)
#define DIALECT_FLOATS_READ_BACK DIALECT(0, 1)
// `io.write` writes a whole float with ".0", and if it fails says how many bytes it has written.
#define DIALECT_WRITE_MARKS_FLOATS DIALECT(0, 1)
#define DIALECT_WRITE_COUNTS_BYTES DIALECT(0, 1)
// The fourth result of `pairs` is the loop's closing value.
#define DIALECT_PAIRS_RESULT_COUNT DIALECT(3, 4)
#define DIALECT_HAS_TABLE_CREATE DIALECT(0, 1)
// `math.pow` and the others that Lua 5.3 deprecated.
#define DIALECT_HAS_DEPRECATED_MATH DIALECT(1, 0)
// `utf8.offset` also says where the character ends.
#define DIALECT_OFFSET_GIVES_END DIALECT(0, 1)
// The most that `string.rep` builds and that `string.pack` counts.
#define DIALECT_STRING_SIZE_LIMIT DIALECT(INT32_MAX, INT64_MAX)
// `string.dump` takes a C function for a bad argument.
#define DIALECT_DUMP_EXPECTS_LUA_FUNCTION DIALECT(0, 1)
// At the prompt, "=" stands for "return"; and a line that begins with `local` brings a warning.
#define DIALECT_PROMPT_TAKES_EQUALS DIALECT(1, 0)
#define DIALECT_PROMPT_WARNS_OF_LOCALS DIALECT(0, 1)
