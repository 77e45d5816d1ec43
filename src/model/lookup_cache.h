// A type is a table that lookups keep passing through: a metatable, or a link in an __index chain.
// Its lookup cache says what indexing a value with that metatable finds for a name that the value
// itself lacks, at any depth, absence included. Entries are added and never replaced; a change to
// the chain swaps in the empty cache. A type is always a dictionary, so no store that was guarded
// by a shared shape can reach one.
#pragma once

#include "model/signature.h"

// What feedback and guards call a value, in 32 bits that mean the same in every isolate: a Lua
// function's id, a built-in's id plus CALLEE_FIRST_BUILTIN, and otherwise just the tag. Feedback
// alone also has a typed C function's signature plus CALLEE_FIRST_TYPED.
typedef uint32_t CalleeId;
enum {
  CALLEE_FIRST_BUILTIN = 16,
  CALLEE_FIRST_TYPED = 256,
  CALLEE_FIRST_FUNCTION = 2 << SIGNATURE_BITS,
};

static inline Tag callee_id_tag(CalleeId callee_id) {
  if (callee_id >= CALLEE_FIRST_FUNCTION) return TAG_CLOSURE;
  if (callee_id >= CALLEE_FIRST_TYPED) return TAG_C_CLOSURE;
  return callee_id >= CALLEE_FIRST_BUILTIN ? TAG_C_FUNCTION : (Tag)callee_id;
}

CalleeId callee_id_of(Value value);

typedef struct LookupEntry {
  uint32_t atom_id;  // 0 in a free entry
  CalleeId callee_id;
  Payload value;
} LookupEntry;

// A name's probe starts at byte `hash & offset_mask` of the entries, the same in every isolate,
// and runs forward, without wrapping, to a free entry. The last entry is always free.
typedef struct LookupCache {
  uint32_t offset_mask;
  uint32_t count;
  uint64_t version;
  LookupEntry entries[];
} LookupCache;
