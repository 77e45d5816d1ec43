// The header of every collected object, and the objects too small to need a file.
#pragma once

#include "model/value.h"

// An object that a value can refer to has that value's tag as its kind. The heap numbers its own
// kinds from KIND_FIRST_PRIVATE.
enum { KIND_UPVALUE = TAG_UNRESOLVED + 1, KIND_FIRST_PRIVATE };

// A new object has no marks. The bits not named here are the collector's.
enum {
  MARK_BARRIER = 1 << 0,  // storing a reference in this object must call the write barrier
  MARK_SHARED = 1 << 7,   // process-wide: no collector writes to it
};

struct Object {
  uint8_t kind;
  uint8_t marks;
  uint16_t page_offset;  // the allocator's; it survives in a free cell, so allocating leaves it
};

// What stands in memory just before an object that has MARK_SHARED. One that is neither a string
// nor in a message has just the last field.
typedef struct SharedPrefix {
  uint32_t atom_id;     // 0 unless it is an atom
  uint32_t index;       // among the objects of a message
  struct Owner *owner;  // NULL for an atom, which is immortal
} SharedPrefix;

static inline const SharedPrefix *shared_prefix(const Object *object) {
  return (const SharedPrefix *)object - 1;
}

// Machine code allocates small objects by popping a cell from the isolate's list for their size
// and setting `kind` and `marks`. Only refilling a list is accounted for.
typedef struct FreeCell {
  Object object;
  struct FreeCell *next;
} FreeCell;

enum {
  CELL_UNIT_BYTES = 16,
  SMALL_CLASS_COUNT = 16,
  SMALL_OBJECT_BYTES = CELL_UNIT_BYTES * SMALL_CLASS_COUNT,
};

static inline size_t small_size_class(size_t size_bytes) {
  return (size_bytes - 1) / CELL_UNIT_BYTES;
}

// A captured variable. It is open while `location` is a stack slot. The _ENV of a shared function
// has no location, and stands for the globals of whichever isolate reads it.
typedef struct Upvalue {
  Object object;
  Value *location;
  union {
    Value closed;
    struct {
      struct Upvalue *next;  // the thread's open upvalues, highest slot first
      lua_State *thread;
    } open;
  };
} Upvalue;

struct Closure {
  Object object;
  uint32_t function_id;  // info->id, here to save guards a load
  struct FunctionInfo *info;
  Upvalue *upvalues[];
};

struct CClosure {
  Object object;
  uint32_t upvalue_count : 8;
  uint32_t signature : 24;  // 0 unless it is a typed function; see signature.h
  lua_CFunction function;
  Value upvalues[];
};

// The host's bytes follow the user values.
struct Userdata {
  Object object;
  uint16_t user_value_count;
  Table *metatable;
  size_t size_bytes;
  uint64_t padding;  // not _Alignas, which a host's allocator need not honour
  Value user_values[];
};
static_assert(offsetof(Userdata, user_values) % 16 == 0, "the bytes are as aligned as the object");

static inline void *userdata_bytes(Userdata *userdata) {
  return userdata->user_values + userdata->user_value_count;
}
