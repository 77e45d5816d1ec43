// The variables of frames, and the children of values. These are for the tasks of a visit, and run
// no metamethod.
//
// A value that has children gets a *handle*, by which the client asks for them. The visit's store
// keeps it under that number.
#pragma once

#include "debugger/packets.h"
#include "debugger/visit.h"

typedef struct Container {
  ContainerKind kind;
  uint32_t number;  // of a frame, or a handle
} Container;

// Adds a variable to a reply. Its name and its value are on top of the stack, and are popped.
void variables_add(lua_State *L, Packet *reply, size_t limit_bytes);

// The same for the top `count` values, which have no name.
void variables_add_results(lua_State *L, Packet *reply, int count);

// Adds up to `count` children from the `first` on, with the indexed before the named.
void variables_list(lua_State *L, const Visit *visit, Container container, ChildFilter filter,
                    uint32_t first, uint32_t count, Packet *reply);

// Gives the child of this name the value on top of the stack, or throws.
void variables_assign(lua_State *L, const Visit *visit, Container container, const char *name);

// Pops the value of the error that has stopped the isolate, to show it among the first locals.
void variables_keep_error(lua_State *L);
