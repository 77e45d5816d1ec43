// A *stand-in* is one metatable that takes the place of many.
//
// In `setmetatable(object, {__index = Class})` nothing but the object ever refers to the new table,
// so a program can tell it from another like it only by asking for the object's metatable. Machine
// code therefore does not make it. It gives the object the stand-in of the class: an ordinary
// {__index = Class} with TABLE_IS_STAND_IN, which the class keeps and all such objects share.
//
// Invariant: a stand-in is never changed. Whatever hands out a table's metatable, or copies it,
// first gives the table one of its own.
//
// That takes memory, and lua_getmetatable() may not fail. So a heap that has a limit or an
// allocator of the host's makes no stand-ins, and one that is given either later withdraws them. If
// malloc() itself fails, that function *lends* the stand-in. It reads as the object's own metatable
// would, and every store to it fails for lack of memory, as a store is allowed to. It always has
// TABLE_IS_TYPE and no room for items, so no store gets past heap/table.c.
#pragma once

#include "heap/heap.h"

// The metatable for one object, in place of {__index = index}: a stand-in, or else a new table.
// NULL out of memory. It changes no table's shape.
Table *stand_in_or_metatable(Isolate *isolate, Value index) MUST_CHECK;

// Replaces the stand-in that `table` has with a metatable of its own. False out of memory.
bool stand_in_replace(Isolate *isolate, Table *table) MUST_CHECK;

// For a heap that is about to be capped. If it has stand-ins, this collects it and gives every
// table that uses one a metatable of its own. It then makes no more, so that a host which keeps
// changing the limit pays only once.
void stand_ins_withdraw(lua_State *running);

// `metatable` may be NULL.
static inline bool metatable_is_stand_in(const Table *metatable) {
  return metatable && metatable->flags & TABLE_IS_STAND_IN;
}

static inline bool value_has_stand_in(Value value) {
  return value.tag == TAG_TABLE && metatable_is_stand_in(value.as.table->metatable);
}
