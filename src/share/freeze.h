// Freezing copies values out of an isolate, deeply, into zones. Identities, cycles, metatables
// and shared upvalues are kept. A table or function that is shared already is referred to, not
// copied.
#pragma once

#include "heap/zones.h"

typedef enum {
  // Into one zone. What is shared under the same `tree` is copied after all, so that the new tree
  // neither keeps the old one alive nor changes with it.
  FREEZE_TO_PUBLISH,
  // Each table and function, and each string in the first table, into a zone of its own, since
  // later patches replace them one by one.
  FREEZE_TO_PATCH,
  // Into one zone that is never read in place, but thawed; see message.h.
  FREEZE_TO_SEND,
} FreezePurpose;

typedef struct FreezeRequest {
  FreezePurpose purpose;
  uint64_t tree;
  const char *root_name;  // how a path starts; with the value's number if it is sent
  const Value *values;
  int value_count;
  // A userdata with this metatable, if it is not NULL, is a handle: it holds just an Owner's
  // address, and a count on that.
  const Table *handle_metatable;
  Zone *patched_zone;  // for FREEZE_TO_PATCH: that of the table which is to change
} FreezeRequest;

// It lies in its own zone.
typedef struct Frozen {
  Zone *zone;
  struct Frozen *next;  // in a channel
  Value *values;
  int value_count;
  // Of a message: all that was copied, by the `index` in its prefix.
  int object_count;
  Object **objects;
} Frozen;

// The caller is reading, and gets a count on the result's zone. Throws, having made nothing, if
// a value cannot be frozen. It neither collects nor runs Lua code otherwise, but a patch may take
// effect before it returns.
Frozen *freeze(lua_State *L, const FreezeRequest *request);

static inline Owner *handle_owner(Userdata *handle) { return *(Owner **)userdata_bytes(handle); }
