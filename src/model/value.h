// A Lua value is a *tag*, which says what kind of thing it is, and 64 bits of *payload*: an
// integer, a float, or the address of an object or a C function.
//
// Many VMs pack both into one word, by hiding pointers and small integers among the bit patterns of
// NaN. Lua 5.4 rules that out: its integers need all 64 bits, and lua_pushinteger() may not fail,
// so a large one cannot be boxed. The two parts therefore stay apart everywhere. C passes a Value
// in two registers, a stack slot is 16 bytes, a table keeps its tags in an array of their own
// (table.h), and the compiler's IR has a node for each part.
//
// Tags are finer than the types that `type` reports. Integers and floats have one each, as do true
// and false, and the three kinds of function. So one comparison of a byte settles most questions.
#pragma once

#include "base/attributes.h"
#include "lua.h"

// What a tag's payload is.
enum { PAYLOAD_NONE, PAYLOAD_BITS, PAYLOAD_OBJECT };

// The predicates below are single comparisons, in C and in machine code, so the rows must be sorted
// by their last two columns. Assertions after the list check that.
// clang-format off
//  name            public type         is true  payload
#define TAGS(X) \
  X(NIL,            LUA_TNIL,           false,   NONE) \
  X(FALSE,          LUA_TBOOLEAN,       false,   NONE) \
  X(TRUE,           LUA_TBOOLEAN,       true,    NONE) \
  X(INTEGER,        LUA_TNUMBER,        true,    BITS) \
  X(FLOAT,          LUA_TNUMBER,        true,    BITS) \
  X(LIGHT_USERDATA, LUA_TLIGHTUSERDATA, true,    BITS) \
  X(C_FUNCTION,     LUA_TFUNCTION,      true,    BITS) \
  X(STRING,         LUA_TSTRING,        true,    OBJECT) \
  X(TABLE,          LUA_TTABLE,         true,    OBJECT) \
  X(CLOSURE,        LUA_TFUNCTION,      true,    OBJECT) \
  X(C_CLOSURE,      LUA_TFUNCTION,      true,    OBJECT) \
  X(USERDATA,       LUA_TUSERDATA,      true,    OBJECT) \
  X(THREAD,         LUA_TTHREAD,        true,    OBJECT)
// clang-format on

#define AS_ENUM(name, type, is_true, payload) TAG_##name,
enum {
  TAGS(AS_ENUM) TAG_COUNT,
  // No value has this. It is the answer of a lookup that cannot finish without the VM.
  TAG_UNRESOLVED = TAG_COUNT,
};
#undef AS_ENUM

#define AS_ASSERTION(name, type, is_true, payload)                                             \
  static_assert((TAG_##name > TAG_FALSE) == (is_true) &&                                       \
                    (TAG_##name > TAG_TRUE) + (TAG_##name >= TAG_STRING) == PAYLOAD_##payload, \
                "the tag " #name " is out of order");
TAGS(AS_ASSERTION)
#undef AS_ASSERTION
static_assert(TAG_NIL == 0, "zeroed memory is full of nils");
static_assert(TAG_TRUE == TAG_FALSE + 1, "a boolean's tag is TAG_FALSE plus its truth");

typedef uint8_t Tag;

// A set of tags, as feedback records them.
typedef uint16_t TagSet;
#define TAG_BIT(tag) ((TagSet)(1U << (tag)))
static_assert(TAG_UNRESOLVED < 8 * sizeof(TagSet), "every tag has a bit");

typedef struct Object Object;
typedef struct String String;
typedef struct Table Table;
typedef struct Closure Closure;
typedef struct CClosure CClosure;
typedef struct Userdata Userdata;
typedef struct Thread Thread;

// The payload of nil, false and true is arbitrary, and is no part of the value. Only a generic
// `for` makes use of that room (vm/generic_for.h).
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
enum { TAG_FIRST_OBJECT = TAG_STRING };
static inline bool tag_is_object(Tag tag) { return tag >= (Tag)TAG_FIRST_OBJECT; }
static inline bool tag_is_pointer(Tag tag) { return tag_has_payload(tag) && !tag_is_number(tag); }

// Whether `..` takes it without a metamethod.
static inline bool tag_is_text(Tag tag) { return tag == TAG_STRING || tag_is_number(tag); }

// The LUA_T constant for a tag.
static inline int tag_public_type(Tag tag) {
#define AS_TYPE(name, type, is_true, payload) type,
  static const uint8_t types[] = {TAGS(AS_TYPE)};
#undef AS_TYPE
  return types[tag];
}

static inline bool tag_is_function(Tag tag) { return tag_public_type(tag) == LUA_TFUNCTION; }
