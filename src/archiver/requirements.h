// Finds in a script's bytecode the modules that it requires, as far as that can be known without
// running it.
#pragma once

#include "base/byte_buffer.h"
#include "model/script.h"

typedef enum {
  REQUIRED_ALWAYS,     // by the top level, which no branch or return can skip
  REQUIRED_SOMETIMES,  // inside a function, a branch or a loop
  REQUIRED_IF_THERE,   // by pcall(require, NAME)
  REQUIRED_BY_PREFIX,  // the name is the constant start of a computed one, and ends in a dot
  REQUIRED_NEVER,      // the script puts it in `package.preload` or `package.loaded` itself
  REQUIRED_ELSEWHERE,  // it has no name: the script may supply any module, as with a searcher
} RequirementKind;

typedef struct Requirement {
  RequirementKind kind;
  int line;  // 0 if the script has none
  const char *name;
} Requirement;

// Appends them to `requirements`. Every function of the script has its bytecode.
void requirements_scan(const Script *script, const char *module, ByteBuffer *requirements);

// Reads the next of them, and is false after the last. `*position` starts at 0.
bool requirements_next(const ByteBuffer *requirements, size_t *position, Requirement *requirement);
