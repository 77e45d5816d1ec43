// Most variables that closures capture never change: local functions, modules, cached library
// functions, constants. Once nothing but the debug library can assign such a variable, its upvalue
// is *settled*, and holds a *content id* that says what its value is. So one comparison tells
// machine code the value's tag, and which function or small constant it is. The value is then the
// id itself, or is read straight from the upvalue, and no store can change it.
//
// The upvalue is still the one place where the variable lives, so what the debug library shows is
// as it would be without this. Whatever changes the value by that way brings the id up to date.
#pragma once

#include "model/callee_id.h"
#include "model/object.h"

// Who can assign a captured variable. The parser finds out; a binary chunk does not say.
typedef enum {
  ASSIGNED_BY_ANY,
  ASSIGNED_BY_OWNER,  // only the function that declares it, so it settles when it is closed
  ASSIGNED_BY_NONE,
  // The same, and a main chunk declares it. That seldom runs twice, so even an integer is likely to
  // be the same in every closure.
  ASSIGNED_BY_NONE_AT_TOP,
} Assigners;

// A content id is a callee id (callee_id.h), with the three exceptions below. An id that is the
// whole value may be that of an open upvalue. Any other also says that the upvalue is closed.
typedef uint32_t ContentId;
enum {
  CONTENT_NIL = TAG_UNRESOLVED + 1,  // in place of the tag, as feedback takes 0 for no record
  CONTENT_VARIES,                    // it will never be settled
  CONTENT_PENDING,                   // it will be settled when it is closed

  // The ids from CALLEE_FIRST_TYPED to the first function's are integers, with this one for zero.
  CONTENT_ZERO = (CALLEE_FIRST_TYPED + CALLEE_FIRST_FUNCTION) / 2,
};
static_assert((int)CONTENT_PENDING < (int)CALLEE_FIRST_BUILTIN, "these have room among the tags");

static inline bool content_is_settled(ContentId id) {
  return id != CONTENT_VARIES && id != CONTENT_PENDING;
}

static inline bool content_is_integer(ContentId id) { return callee_id_is_typed(id); }
static inline int64_t content_integer(ContentId id) { return (int64_t)id - CONTENT_ZERO; }

static inline Tag content_tag(ContentId id) {
  assert(content_is_settled(id));
  return id == CONTENT_NIL ? TAG_NIL : content_is_integer(id) ? TAG_INTEGER : callee_id_tag(id);
}

// The id for a closed upvalue that nothing can assign.
static inline ContentId content_of(Value value) {
  if (value.tag == TAG_C_FUNCTION) return callee_id_of(value);
  if (value.tag != TAG_CLOSURE) return value.tag == TAG_NIL ? CONTENT_NIL : value.tag;
  CalleeId id = value.as.closure->function_id;
  return id >= CALLEE_FIRST_FUNCTION ? id : CONTENT_VARIES;
}

// The id for an open upvalue, whose variable has this value now.
static inline ContentId content_when_opened(Value value, Assigners assigners) {
  if (assigners == ASSIGNED_BY_ANY) return CONTENT_VARIES;
  if (assigners == ASSIGNED_BY_OWNER || tag_is_object(value.tag)) return CONTENT_PENDING;
  if (value.tag == TAG_INTEGER && assigners == ASSIGNED_BY_NONE_AT_TOP) {
    uint64_t id = value.as.bits + CONTENT_ZERO;
    if (id <= UINT32_MAX && content_is_integer((ContentId)id)) return (ContentId)id;
  }
  ContentId id = content_of(value);
  return !tag_has_payload(value.tag) || callee_id_is_builtin(id) ? id : CONTENT_PENDING;
}

// For an upvalue that has just been closed, or made as a closed one.
static inline void upvalue_settle(Upvalue *upvalue) {
  if (upvalue->content == CONTENT_PENDING) upvalue->content = content_of(upvalue->closed);
}

// The id with which to start a copy of an upvalue, before upvalue_settle(). It means the same in
// every process.
static inline ContentId content_for_copy(ContentId id) {
  return id == CONTENT_VARIES || content_is_integer(id) ? id : CONTENT_PENDING;
}

// For an upvalue whose variable has been assigned through the debug library.
static inline void upvalue_note_change(Upvalue *upvalue) {
  if (upvalue->content == CONTENT_VARIES) return;
  upvalue->content = CONTENT_PENDING;
  if (upvalue->location == &upvalue->closed) upvalue_settle(upvalue);
}
