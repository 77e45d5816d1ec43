// A *handle* is a userdata that holds just the address of an Owner, such as a channel, and one
// count on it. An isolate has at most one live handle for each owner, however that reaches it. So
// handles can be compared and used as keys. They are found through a weak table in the registry.
//
// A handle that holds NULL is *empty*: it has been finalized, or is not yet in use.
//
// The finalizer gives the count back, but cannot be relied on: a script may remove it, or have it
// fail on a full C stack, and a closing state calls no new ones. So freeing a handle that is not
// empty gives the count back too.
#pragma once

#include "heap/collector.h"
#include "model/isolate.h"
#include "model/owner.h"

static inline Owner **handle_slot(Userdata *handle) { return userdata_bytes(handle); }

// NULL unless `value` is a handle with that metatable, and is not empty.
static inline Owner *handle_owner(Value value, const Table *metatable) {
  if (value.tag != TAG_USERDATA || !metatable) return NULL;
  Userdata *handle = value.as.userdata;
  bool is_handle = handle->metatable == metatable && handle->size_bytes == sizeof(Owner *);
  return is_handle ? *handle_slot(handle) : NULL;
}

// For an empty handle from identity_handle(). It cannot fail.
static inline void handle_fill(Isolate *isolate, Userdata *handle, Owner *owner) {
  heap_watch_finalizer(isolate, &handle->object);
  handle->object.marks |= MARK_HAS_BLOCKS;
  owner_retain(*handle_slot(handle) = owner);
}

// The isolate's handle for `owner`. If it has none, an empty one, which becomes that by
// handle_fill(). The isolate is reading. NULL out of memory.
Userdata *identity_handle(Isolate *isolate, Owner *owner, Table *metatable) MUST_CHECK;
