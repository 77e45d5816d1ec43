// A Lua value: 64 bits of payload and a tag. Integers need all 64, so there is no NaN boxing.
#pragma once

#include "base/attributes.h"
#include "lua.h"

// The order matters: false values come first, and tags with an object come last.
//  name  public type
#define TAGS(X)                         \
  X(NIL, LUA_TNIL)                      \
  X(FALSE, LUA_TBOOLEAN)                \
  X(TRUE, LUA_TBOOLEAN)                 \
  X(INTEGER, LUA_TNUMBER)               \
  X(FLOAT, LUA_TNUMBER)                 \
  X(LIGHT_USERDATA, LUA_TLIGHTUSERDATA) \
  X(C_FUNCTION, LUA_TFUNCTION)          \
  X(STRING, LUA_TSTRING)                \
  X(TABLE, LUA_TTABLE)                  \
  X(CLOSURE, LUA_TFUNCTION)             \
  X(C_CLOSURE, LUA_TFUNCTION)           \
  X(USERDATA, LUA_TUSERDATA)            \
  X(THREAD, LUA_TTHREAD)

#define AS_ENUM(name, type) TAG_##name,
enum {
  TAGS(AS_ENUM) TAG_COUNT,
  // Not a value: the answer of a lookup or helper that cannot finish without the VM.
  TAG_UNRESOLVED = TAG_COUNT,
};
#undef AS_ENUM

typedef uint8_t Tag;

typedef uint16_t TagSet;
#define TAG_BIT(tag) ((TagSet)(1U << (tag)))

typedef struct Object Object;
typedef struct String String;
typedef struct Table Table;
typedef struct Closure Closure;
typedef struct CClosure CClosure;
typedef struct Userdata Userdata;
typedef struct Thread Thread;

// The payload of nil, false and true is arbitrary.
typedef union Payload {
  uint64_t bits;
  int64_t integer;
  double number;
  void *pointer;
  lua_CFunction c_function;
  Object *object;
  String *string;
  Table *table;
  Closure *closure;
  CClosure *c_closure;
  Userdata *userdata;
  Thread *thread;
} Payload;

// Passed and returned in two registers. On a stack, the seven bytes after the tag of a called
// function hold its frame's link (see frame.h).
typedef struct Value {
  Payload as;
  Tag tag;
} Value;

// Stack slots are written with this and never by assignment: it spares the link, and a 16-byte
// copy of a value that was just stored in two parts would stall the processor.
static ALWAYS_INLINE void value_store(Value *slot, Value value) {
  slot->as = value.as;
  slot->tag = value.tag;
}

static ALWAYS_INLINE Value value_load(const Value *slot) { return (Value){slot->as, slot->tag}; }
static ALWAYS_INLINE void value_copy(Value *to, const Value *from) {
  value_store(to, value_load(from));
}

static inline Value value_of_tag(Tag tag) { return (Value){{0}, tag}; }
static inline Value value_nil(void) { return value_of_tag(TAG_NIL); }
static inline Value value_boolean(bool truth) { return value_of_tag(TAG_FALSE + truth); }
static inline Value value_integer(int64_t n) { return (Value){{.integer = n}, TAG_INTEGER}; }
static inline Value value_float(double n) { return (Value){{.number = n}, TAG_FLOAT}; }
static inline Value value_string(String *s) { return (Value){{.string = s}, TAG_STRING}; }
static inline Value value_table(Table *t) { return (Value){{.table = t}, TAG_TABLE}; }
static inline Value value_pointer(Tag tag, void *p) { return (Value){{.pointer = p}, tag}; }
static inline Value value_c_function(lua_CFunction function) {
  return (Value){{.c_function = function}, TAG_C_FUNCTION};
}

static inline bool tag_is_truthy(Tag tag) { return tag > TAG_FALSE; }
static inline bool tag_has_payload(Tag tag) { return tag > TAG_TRUE; }
static inline bool tag_is_number(Tag tag) { return tag == TAG_INTEGER || tag == TAG_FLOAT; }
static inline bool tag_is_object(Tag tag) { return tag >= TAG_STRING; }

// The LUA_T constant for a tag.
static inline int tag_public_type(Tag tag) {
#define AS_TYPE(name, type) type,
  static const uint8_t types[] = {TAGS(AS_TYPE)};
#undef AS_TYPE
  return types[tag];
}

static inline bool tag_is_function(Tag tag) { return tag_public_type(tag) == LUA_TFUNCTION; }
