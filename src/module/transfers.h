// Sending and receiving on behalf of a state, whose limits hold while it waits. The Lua methods and
// the C API are both made of these.
//
// `seconds` is zero or more, and may be infinite. Neither function gives CHANNEL_INTERRUPTED: if
// the call is stopped, they throw. A host that waits outside any call has nothing to be stopped.
#pragma once

#include "share/channel.h"

// Sends the top `count` values, and leaves them on the stack.
ChannelStatus transfer_send(lua_State *L, Channel *channel, double seconds, int count,
                            const Table *handle_metatable);

// It runs no Lua code, so handles that the caller has checked stay as they are. The caller must
// unpack the message before it does anything that may throw.
ChannelStatus transfer_receive(lua_State *L, ChannelWatch *watches, size_t count, double seconds,
                               Receipt *receipt);
