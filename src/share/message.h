// A message is a list of values on their way from one isolate to another: frozen by the sender,
// and thawed into copies that are the receiver's own. Shared tables and functions pass as they are.
#pragma once

#include "share/freeze.h"

typedef Frozen Message;

// `handle_metatable` is the isolate's own; see FreezeRequest. Both functions may throw.

// Leaves the top `count` values on the stack. A refusal calls each of them a `noun`.
Message *message_pack(lua_State *L, int count, const char *noun, const Table *handle_metatable);

// Pushes the values and returns their number. Frees the message, even if it throws.
int message_unpack(lua_State *L, Message *message, Table *handle_metatable);

// `message` may be NULL.
static inline void message_free(Message *message) {
  if (message) zone_release(message->zone);
}
