// Records feedback (model/feedback.h). Every isolate that runs a function writes the same words, so
// each word is tested before it is written. Code that has met nothing new then writes no shared
// memory, and its cache lines can stay in every processor at once.
#pragma once

#include "model/function_registry.h"
#include "model/runtime.h"
#include "model/script.h"

// False in the one file whose code runs only when nothing is compiled (interpreter_alone.c). There
// the functions here record nothing, unless an inline cache needs it.
#ifndef SERVES_COMPILER
#define SERVES_COMPILER true
#endif

// For flags that the interpreter's own fast paths test.
static ALWAYS_INLINE void record_cache_flags(Feedback *site, uint16_t flags) {
  if (UNLIKELY(~LOAD_RELAXED(site->flags) & flags)) OR_RELAXED(site->flags, flags);
}

static ALWAYS_INLINE void record_flags(Feedback *site, uint16_t flags) {
  if (SERVES_COMPILER) record_cache_flags(site, flags);
}

static ALWAYS_INLINE void record_type(Feedback *site, Tag tag) {
  if (SERVES_COMPILER && UNLIKELY(!((uint32_t)LOAD_RELAXED(site->types) >> tag & 1))) {
    OR_RELAXED(site->types, TAG_BIT(tag));
  }
}

// The flag for the operands of an operator, if both are numbers, and otherwise `other`.
static inline uint16_t number_pair_flag(Tag a, Tag b, uint16_t other) {
  if (!tag_is_number(a) || !tag_is_number(b)) return other;
  if (a == b) return a == TAG_INTEGER ? SEEN_INTEGERS : SEEN_FLOATS;
  return a == TAG_INTEGER ? SEEN_INTEGER_FLOAT : SEEN_FLOAT_INTEGER;
}

// Adds a callee that is not the site's first.
void record_other_callee(Feedback *site, const Value *callee);

static ALWAYS_INLINE bool site_has_many_callees(const Feedback *site) {
  return LOAD_RELAXED(site->flags) & SEEN_MANY_CALLEES;
}

static ALWAYS_INLINE void record_callee(Feedback *site, const Value *callee, CalleeId callee_id) {
  if (!SERVES_COMPILER || LIKELY(LOAD_RELAXED(site->callees[0]) == callee_id)) return;
  if (LOAD_RELAXED(site->callees[1]) == callee_id || LOAD_RELAXED(site->callees[2]) == callee_id)
    return;
  if (UNLIKELY(!site_has_many_callees(site))) record_other_callee(site, callee);
}

static ALWAYS_INLINE void record_closure_callee(Feedback *site, const Value *callee) {
  record_callee(site, callee, callee->as.closure->function_id);
}

static ALWAYS_INLINE void record_builtin_callee(Feedback *site, const Value *callee,
                                                Builtin builtin) {
  record_callee(site, callee, CALLEE_FIRST_BUILTIN + builtin);
}

// The callee id of a C function that is not a built-in: its signature if it is typed, and otherwise
// its tag.
static ALWAYS_INLINE CalleeId c_callee_id(const Value *callee) {
  bool is_typed = callee->tag == TAG_C_CLOSURE && callee->as.c_closure->is_typed;
  return is_typed ? CALLEE_FIRST_TYPED + typed_signature(callee->as.c_closure) : callee->tag;
}

// A callee id that is only a tag covers every function with that tag, built-in or not.
static ALWAYS_INLINE void record_c_callee(Feedback *site, const Value *callee) {
  if (!SERVES_COMPILER) return;
  CalleeId first = LOAD_RELAXED(site->callees[0]);
  uint32_t builtin = first - CALLEE_FIRST_BUILTIN;
  if (builtin < BUILTIN_COUNT ? runtime.libraries.builtins[builtin] == callee->as.c_function
                              : first == callee->tag || first == c_callee_id(callee)) {
    return;
  }
  if (UNLIKELY(!site_has_many_callees(site))) record_other_callee(site, callee);
}

static ALWAYS_INLINE void record_content(Feedback *site, ContentId id) {
  if (!SERVES_COMPILER) return;
  ContentId first = LOAD_RELAXED(site->content);
  if (LIKELY(first == id) || (UNLIKELY(!first) && COMPARE_EXCHANGE(site->content, 0, id))) return;
  record_flags(site, id >= CALLEE_FIRST_FUNCTION ? SEEN_OTHER_FUNCTION : SEEN_OTHER_CONTENT);
}

// Records what a call that wants all its results has got: `first` is the first, or nil.
static ALWAYS_INLINE void record_open_results(Feedback *site, const Value *first,
                                              const Value *end) {
  record_type(site, first->tag);
  if (end != first + 1) record_flags(site, SEEN_OTHER_COUNT);
}

// Whether it is worth the memory to record metamethods and plans.
bool record_may_be_compiled(const Bytecode *bytecode);

// Records that the instruction calls `method`, which it found in `metatable`, if that is a Lua
// function. Returns the record, or NULL if nothing was recorded.
Feedback *record_metamethod(const Bytecode *bytecode, uint32_t pc, const Table *metatable,
                            Value method);

// Adds to such a record the receiver and the key that an __index or a __newindex gets.
static inline void record_index_arguments(Feedback *record, const Value arguments[static 2]) {
  uint16_t flag = SEEN_OTHER_RECEIVER;
  if (arguments[0].tag == TAG_TABLE) {
    bool is_empty = arguments[0].as.table->shape->id == SHAPE_ID_EMPTY;
    flag = is_empty ? SEEN_EMPTY_RECEIVER : SEEN_TABLE_RECEIVER;
  }
  record_flags(record, flag);
  record_type(record, arguments[1].tag);
}

// For a call instruction whose callee is not a function. Its arguments end at `top`.
void record_callable(const Bytecode *bytecode, uint32_t pc, const Value *callee, const Value *top);

// For the running built-in, when it meets a case that its direct call leaves out. Machine code then
// calls it in the ordinary way from the start, instead of finding that out by exits.
void record_indirect_call(const lua_State *L);

// Adds a shared shape that is not the site's first. `action` is the high half of a FieldCache.
void record_new_shape(Feedback *site, const Shape *shape, uint32_t action);

// Whether there is nothing to record about a table with this shape that is indexed by a string.
static ALWAYS_INLINE bool site_knows_keyed_shape(const Feedback *site, const Shape *shape) {
  return !SERVES_COMPILER || LOAD_RELAXED(site->key.has_other_shapes) ||
         LOAD_RELAXED(site->key.shape) == shape->id;
}

void record_new_keyed_shape(Feedback *site, const Shape *shape);

static ALWAYS_INLINE void record_keyed_shape(Feedback *site, const Shape *shape) {
  if (UNLIKELY(!site_knows_keyed_shape(site, shape))) record_new_keyed_shape(site, shape);
}

// True if there is nothing to record about a shared shape that is not the site's first.
static ALWAYS_INLINE bool site_knows_other_shape(const Feedback *site, const Shape *shape) {
  if (LOAD_RELAXED(site->flags) & SEEN_MANY_SHAPES) return true;
#pragma GCC unroll 3
  for (size_t i = 0; i < COUNT_OF(site->field.other_shapes); i++) {
    if (LOAD_RELAXED(site->field.other_shapes[i]) == shape->id) return true;
  }
  return false;
}
