// Channels as Lua sees them. A handle to one can itself be sent; share/identity.h has its layout.
#pragma once

#include "share/channel.h"

// The isolate's metatable for such handles, which the registry keeps alive. Making it may run
// finalizers, and throw.
Table *channels_metatable(lua_State *L);

// NULL unless the value at that index is a handle that has not been finalized.
Channel *channels_test(lua_State *L, int index);

// Pushes the isolate's one handle for the channel, on which the caller has a count meanwhile.
void channels_push(lua_State *L, Channel *channel);

// message_pack() and message_unpack(), with this isolate's handles and no imports.
Message *channels_pack(lua_State *L, int count, const char *noun);

// `*message` becomes NULL at the point from which it is no longer the caller's to free.
int channels_unpack(lua_State *L, Message **message);

// Waits as long as argument 2 allows, and returns the values of a message, or nil and a reason.
int channels_return_received(lua_State *L, Channel *channel);
