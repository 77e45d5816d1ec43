// Finds the addresses in C data, which would be wrong in a copy for another state.
#pragma once

#include "model/foreign.h"

// Whether it is a reference or a function, or has a pointer that is not null. A union counts as
// each of its members. A type and a member list hold none.
bool foreign_holds_address(Userdata *data);
