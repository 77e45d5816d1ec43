// The serial phase's use of Lua: running the init modules in a state, and archiving what they
// leave.
#pragma once

#include "archiver/build.h"
#include "archiver/externals.h"

typedef struct Initialisation {
  lua_State *L;
  Externals externals;
  Table *searches;  // see capture.h
} Initialisation;

// Makes the state, and gives the build its search paths. The address must stay the same afterwards.
void initialisation_open(Initialisation *initialisation, Build *build);

// These three come in this order. Each that fails has said why.
bool initialisation_run(Initialisation *initialisation, const Build *build) MUST_CHECK;
bool initialisation_take_modules(const Initialisation *initialisation, Build *build) MUST_CHECK;
bool initialisation_capture(const Initialisation *initialisation, Build *build) MUST_CHECK;

// Appends the names of the C modules that the init modules opened, each with its zero byte.
void initialisation_list_libraries(const Initialisation *initialisation, ByteBuffer *names);

void initialisation_close(Initialisation *initialisation);
