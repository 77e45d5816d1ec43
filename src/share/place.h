// Where a walk met a value, so that a refusal can give the path to it.
#pragma once

#include "model/string.h"

typedef enum {
  AT_ROOT,
  AT_FIELD,
  AT_KEY,
  AT_METATABLE,
  AT_UPVALUE,
  AT_USER_VALUE,
  AT_C_TYPE
} PlaceKind;

typedef struct PathStep {
  const struct PathStep *holder;  // NULL at a root
  PlaceKind kind;
  Value key;         // of a field; the number of an upvalue or a user value; a root's number or nil
  const char *name;  // of an upvalue, unless it was stripped; of a root, if there are several
} PathStep;

enum { PLACE_TEXT_BYTES = 1024 };

// Writes a path such as `config.db[2].handle`. A long one loses its middle. With no `root_name`
// it starts with that of its root.
void place_describe(const PathStep *place, const char *root_name,
                    char text[static PLACE_TEXT_BYTES]);
