// A message is a list of values on their way from one isolate to another: frozen by the sender,
// and thawed into copies that are the receiver's own. Shared tables and functions pass as they are,
// and so do the bytes of long strings. Handles and imports are found anew by the receiver.
#pragma once

#include "share/freeze.h"

typedef Frozen Message;

// `handle_metatable` is the isolate's own; see share/identity.h.

// Leaves the top `count` values on the stack. A refusal, which it throws, calls each of them a
// `noun`. `importer` may be NULL.
Message *message_pack(lua_State *L, int count, const char *noun, const Table *handle_metatable,
                      const Importer *importer);

// Counts the message against the isolate's memory limit until it is freed. False if it does not
// fit, or out of memory.
bool message_charge_sender(Isolate *isolate, Message *message) MUST_CHECK;

// Pushes the values and returns their number. Frees the message, even if it throws. `imports` is
// a reachable list of the receiver's values for the message's imports, or NULL if it has none.
int message_unpack(lua_State *L, Message *message, Table *handle_metatable, const Table *imports);

// Visits once each owner that the message has a handle for. It has one count on each.
void message_visit_handles(const Message *message, void (*visit)(void *data, Owner *owner),
                           void *data);

// `message` may be NULL.
void message_free(Message *message);
