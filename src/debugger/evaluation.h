// Running the user's code as if it stood in a frame. These are for the tasks of a visit.
#pragma once

#include "debugger/packets.h"
#include "debugger/visit.h"

// Runs a list of expressions, or else statements, and returns how many results it has pushed. It
// throws a string if they fail or take too long.
int evaluate(lua_State *L, Visit *visit, uint32_t frame_number, PacketText code);

// Pushes the message of a breakpoint, with the value of each expression that is in braces.
void evaluate_message(lua_State *L, Visit *visit, PacketText message);

// Pushes the table that a frame's global names are in.
void evaluation_push_globals(lua_State *L, lua_Debug *frame);
