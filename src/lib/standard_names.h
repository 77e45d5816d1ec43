// The fixed texts that library functions use on every call, as keys or as results. Each is made an
// atom once for the process, so a call neither hashes nor looks for it.
#pragma once

#include "lib/library.h"

// clang-format off
#define STANDARD_NAMES(X) \
  X(year) X(month) X(day) X(hour) X(min) X(sec) X(yday) X(wday) X(isdst) \
  X(source) X(short_src) X(what) X(linedefined) X(lastlinedefined) X(name) X(namewhat) X(nups) \
  X(nparams) X(isvararg) X(ftransfer) X(ntransfer) X(currentline) X(istailcall) X(func) \
  X(extraargs) X(activelines) X(_HOOKKEY) X(call) X(return) X(line) X(count)
// clang-format on

#define AS_ENUM(name) NAME_##name,
typedef enum { STANDARD_NAMES(AS_ENUM) STANDARD_NAME_COUNT } StandardName;
#undef AS_ENUM

const char *standard_name_text(StandardName name);
Value standard_name_make(lua_State *L, StandardName name);

// Like library_name().
static ALWAYS_INLINE Value standard_name(lua_State *L, StandardName name) {
  String *atom = LOAD_ACQUIRE(runtime.libraries.names[name]);
  return LIKELY(atom != NULL) ? value_string(atom) : standard_name_make(L, name);
}

// Like library_set().
void standard_set(lua_State *L, Table *table, StandardName name, Value value);

// Which names a record has. That of `debug.getinfo` adds a bit for each of its eight options.
enum { RECORD_INFORMATION = 0, RECORD_DATE = 1 << 8, RECORD_KIND_COUNT };

// Replaces the top `count` values with a new table that has them under `names`. Those are the same
// for every record of that `kind`, so after the first it takes its shape whole.
void standard_record(lua_State *L, int kind, const uint8_t *names, int count);
