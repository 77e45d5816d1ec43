// Freezing copies values out of an isolate, deeply, into zones. Identities, cycles, metatables
// and shared upvalues are kept. A table or function that is shared already is referred to, not
// copied.
#pragma once

#include "heap/sender_charges.h"
#include "model/buffer.h"
#include "share/place.h"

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

// An *import* is a value that a message leaves out, because its receiver will supply one of its
// own.
typedef struct Importer {
  // It is asked about each value that has not been copied yet. It may not allocate or throw.
  bool (*takes)(const struct Importer *importer, Value value, const PathStep *place);
} Importer;

typedef struct FreezeRequest {
  FreezePurpose purpose;
  uint64_t tree;
  const char *root_name;  // how a path starts; with the value's number if it is sent
  const Value *values;
  int value_count;
  const Table *handle_metatable;  // or NULL; see identity.h
  Zone *patched_zone;             // for FREEZE_TO_PATCH: that of the table which is to change
  const Importer *importer;       // for FREEZE_TO_SEND; or NULL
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
  size_t external_bytes;  // what its long strings keep alive, outside the zone
  SenderCharge charge;
  int buffer_count;
  // Whether the sender gives up its buffers, so that the receiver may own the storage that they
  // did.
  bool moves_buffers;
} Frozen;

// What a message has for a long string. Only the view's length, hash and bytes are used.
typedef struct FrozenView {
  StringView view;
  Owner *owner;  // of the bytes; see heap/external_strings.h
} FrozenView;

typedef struct FrozenBuffer {
  Value user_values[BUFFER_VALUE_COUNT];
  Buffer layout;  // the sender's, so `bytes` means nothing
} FrozenBuffer;

// What a message has for a handle, a buffer or an import. It is of KIND_USERDATA, whatever it
// stands for.
typedef struct FrozenReference {
  Object object;
  Owner *owner;          // of a handle, or NULL
  FrozenBuffer *buffer;  // of a buffer, or NULL

  int import_number;  // from 1, in the order of the message's objects
  Value original;     // the sender's import or buffer; nothing here keeps it alive
  const char *path;   // to where it was first met
} FrozenReference;

// NULL if that object of a message is something else.
static inline const FrozenReference *frozen_reference(const Object *object) {
  return object->kind == KIND_USERDATA ? (const FrozenReference *)object : NULL;
}

// The caller is reading, and gets a count on the result's zone. Throws, having made nothing, if
// a value cannot be frozen. It neither collects nor runs Lua code otherwise, but a patch may take
// effect before it returns.
Frozen *freeze(lua_State *L, const FreezeRequest *request);
