// The stack as the debugger shows it: the frames of a thread, and then those of each thread that
// has resumed the one before. It starts and ends with a Lua function, and its frames are numbered
// from 0.
#pragma once

#include "debugger/packets.h"
#include "vm/frames.h"

// It points into a stack, so it lasts only until something allocates in the isolate.
typedef struct StackWalk {
  lua_State *thread;
  Frame frame;
  int level;  // in that thread, as lua_getstack() counts
} StackWalk;

// False if there is no frame with that number.
bool stack_find(lua_State *L, uint32_t number, StackWalk *walk);

// Whether nothing in the program will catch an error that `L` throws now. A host's protected call
// does not count unless Lua code has led to it, since the host only reports such an error.
bool stack_lets_error_escape(lua_State *L);

enum { FRAME_TITLE_BYTES = 128 };

// What to call a frame.
void stack_title(const StackWalk *walk, char title[static FRAME_TITLE_BYTES]);

// Adds the fields of the reply to a PACKET_STACK.
void stack_list(lua_State *L, uint32_t first, uint32_t count, Packet *reply);
