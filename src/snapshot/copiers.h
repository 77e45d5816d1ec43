// How each kind of userdata is copied into a snapshot and out of it; see apolune_setcopier().
#pragma once

#include "apolune.h"
#include "model/object.h"

// Either may be NULL.
typedef struct Copier {
  apolune_Copy copy;
  apolune_Release release;
} Copier;

// What copier_find() needs from the registry. Either may be NULL.
typedef struct CopierTables {
  Table *copiers;
  const Table *file_metatable;
} CopierTables;

// Throws out of memory.
CopierTables copier_tables(lua_State *L);

// Sets `*copier` and returns NULL, or returns why the userdata cannot be copied. The isolate is
// reading. It allocates nothing.
const char *copier_find(CopierTables tables, Userdata *userdata, Copier *copier);
