// An object is a value that lives in memory of its own: a string, table, function, userdata or
// thread, or an upvalue, which no value refers to. This file has the four bytes that all of them
// start with, and the objects too small to need a file.
//
// Most objects are *local*: they belong to one isolate, whose collector frees them. A *shared*
// object belongs to the process. It is an atom, a script's constant or part of a published table,
// and any isolate may refer to it, but it never refers to a local one.
#pragma once

#include "model/value.h"

// An object that a value can refer to has that value's tag as its kind, unless it is a view. Code
// that walks objects switches on this type with no default, so the C compiler lists every walk that
// a new kind needs.
typedef enum {
  KIND_STRING = TAG_STRING,
  KIND_TABLE = TAG_TABLE,
  KIND_CLOSURE = TAG_CLOSURE,
  KIND_C_CLOSURE = TAG_C_CLOSURE,
  KIND_USERDATA = TAG_USERDATA,
  KIND_THREAD = TAG_THREAD,
  KIND_UPVALUE = TAG_UNRESOLVED + 1,
  KIND_STRING_VIEW,      // a string whose bytes are elsewhere; see string.h
  KIND_STRING_BUFFER,    // where they may be; see heap/string_views.c
  KIND_STRING_EXTERNAL,  // or what keeps them, outside the heap; see heap/external_strings.h
  KIND_FREE,             // a cell that holds no object
} ObjectKind;

// The bits of `marks`, which barriers, marking and sweeping test for every object. A new object has
// none, and nor has a free cell. Outside the heap, only the first three are of any concern.
enum {
  MARK_BARRIER = 1 << 0,     // storing a reference in this object must call the write barrier
  MARK_SHARED = 1 << 1,      // it is process-wide, and no collector writes to it
  MARK_COUNTED = 1 << 2,     // it is an atom that can be freed; see interned.h
  MARK_REACHED = 1 << 3,     // by the collection under way; sweeping clears it
  MARK_AGED = 1 << 4,        // it is young, and has survived one collection
  MARK_OLD = 1 << 5,         // only a major collection can free it
  MARK_HAS_BLOCKS = 1 << 6,  // freeing it takes more than its cell
  MARK_APPENDED = 1 << 7,    // it is a string that seems to be growing; see heap/string_views.c
};

// The bits of `rare_marks`, which few objects have. Allocating and sweeping never write them, so
// whoever sets one also clears it, before the object can die.
enum {
  RARE_MARK_WATCHED = 1 << 0,  // it has a finalizer that has not been called
  RARE_MARK_PENDING = 1 << 1,  // it has been reached, but the gray list had no room for it
  RARE_MARK_AWAITED = 1 << 2,  // see heap/waiting_entries.c
  RARE_MARK_EXPOSED =
      1 << 3,  // it is a string that stands for its equals; see heap/exposed_strings.h
};

enum { PAGE_OFFSET_BITS = 12 };

struct Object {
  uint8_t kind;  // an ObjectKind
  uint8_t marks;
  uint16_t rare_marks : 16 - PAGE_OFFSET_BITS;
  // How many CELL_UNIT_BYTES it is from the start of its page. That belongs to the cell and not to
  // the object, so allocating leaves it as it is.
  uint16_t page_offset : PAGE_OFFSET_BITS;
};

static inline ObjectKind object_kind(const Object *object) { return (ObjectKind)object->kind; }

// What stands in memory just before an object that has MARK_SHARED. Strings and the objects of a
// message have all of it. To save room, any other has only `owner`, and the rest may not be read.
typedef struct SharedPrefix {
  uint32_t atom_id;     // 0 unless it is an atom
  uint32_t index;       // among the objects of a message
  struct Owner *owner;  // NULL for an atom, and for a string that is never freed
} SharedPrefix;

static inline const SharedPrefix *shared_prefix(const Object *object) {
  return (const SharedPrefix *)object - 1;
}

// Both tiers allocate a small object by popping a cell from the isolate's list for its size, and
// setting `kind` and `marks`. They count nothing: the heap charges for a whole list when it hands
// that over.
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

// A variable that closures have captured. It is *open* while the variable's frame lives, and then
// `location` is its stack slot. When the frame ends it is *closed*: the value moves into `closed`,
// and `location` points there. The _ENV of a shared function has no location, and stands for the
// globals of whichever isolate reads it.
typedef struct Upvalue {
  Object object;
  uint32_t content;  // a ContentId; see upvalue.h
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
  uint8_t upvalue_count;
  bool is_typed;  // it stands for a typed C function; see signature.h
  lua_CFunction function;
  Value upvalues[];
};

// The host's bytes follow the user values.
struct Userdata {
  Object object;
  uint16_t user_value_count;
  uint8_t foreign_form;  // a ForeignForm; see foreign.h
  bool is_buffer;        // only if it has no foreign form; see buffer.h
  Table *metatable;
  size_t size_bytes;
  Userdata *foreign_type;  // only if it has a foreign form
  Value user_values[];
};
static_assert(offsetof(Userdata, user_values) % 16 == 0, "the bytes are as aligned as the object");

static inline void *userdata_bytes(Userdata *userdata) {
  return userdata->user_values + userdata->user_value_count;
}
