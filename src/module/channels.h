// Channels as Lua sees them. A handle to one can itself be sent.
#pragma once

#include "share/channel.h"

// message_pack() and message_unpack(), with this isolate's handles.
Message *channels_pack(lua_State *L, int count, const char *noun);

// `*message` becomes NULL at the point from which it is no longer the caller's to free.
int channels_unpack(lua_State *L, Message **message);

// Waits as long as argument 2 allows, and returns the values of a message, or nil and a reason.
int channels_return_received(lua_State *L, Channel *channel);
