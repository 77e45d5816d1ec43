// Everything that can happen between linking a frame and running its first instruction: finding a
// __call metamethod, compiling the function lazily, serving interrupts, growing the stack, choosing
// the tier and calling the hook.
#include "vm/calls.h"

#include "front/compile.h"
#include "vm/allocation.h"
#include "vm/c_call.h"
#include "vm/errors.h"
#include "vm/hooks.h"
#include "vm/interpreter.h"
#include "vm/limits.h"
#include "vm/parse_allowance.h"
#include "vm/profile/sampler.h"
#include "vm/review.h"
#include "vm/slices.h"
#include "vm/tiering.h"
#include "vm/type_errors.h"
#include "vm/varargs.h"

// Where __call metamethods are counted, a chain of more than this many is an error.
enum { CALL_CHAIN_LIMIT = 15 };

// If a call fails to start, the error is its caller's, and a traceback must not show the callee.
// Yet the frame cannot be dropped, because its link may be the protected one that catches the
// error. So while it can fail, the frame is made a placeholder, and the function is kept alive
// above its arguments.
static void hide_callee(lua_State *L) {
  vm_push(L, value_load(L->base - 1));
  L->base[-1].tag = TAG_NIL;
}

static void show_callee(lua_State *L) { value_copy(L->base - 1, --L->top); }

static COLD void grow_for_call(lua_State *L, ptrdiff_t count) {
  if (vm_try_grow_stack(L, (size_t)count)) return;
  hide_callee(L);
  vm_grow_stack(L, (size_t)count);
  show_callee(L);
}

static COLD const Bytecode *compile_for_call(lua_State *L, FunctionInfo *info) {
  review_stress(L->isolate);
  hide_callee(L);
  const Bytecode *bytecode = ALLOCATE_OR_THROW(L, parse_lazily(L->isolate, info));
  show_callee(L);
  // An archive has machine code for it. With no budget left this very call is sampled, and asks.
  if (LOAD_RELAXED(info->tiering.hotness) == HOTNESS_WARM) L->isolate->tiering.budget = 0;
  return bytecode;
}

void call_check_c_depth(lua_State *L) {
  hide_callee(L);
  error_check_c_depth(L);
  show_callee(L);
}

static NORETURN COLD void refuse_call(lua_State *L, Value *callee) {
  Value value = value_load(callee);
  if (callee >= L->base) {
    type_error_named(L, value, "call", callee_origin(frame_info(L->base), L->pc));
  }
  hide_callee(L);
  type_error_named(L, value, "call", frame_name(L, frame_innermost(L)));
}

static Value call_method_of(lua_State *L, Value value) {
  return vm_read_metamethod(L, value, EVENT_CALL);
}

typedef struct CallChain {
  size_t length;  // how many __call metamethods it has; for a loop, more than can be called
  Tag last_tag;   // that of a function, or nil if it ends in none
} CallChain;

static CallChain follow_call_chain(lua_State *L, Value value) {
  size_t limit = DIALECT_COUNTS_EXTRA_ARGUMENTS ? CALL_CHAIN_LIMIT : STACK_SLOT_LIMIT, length = 0;
  for (; !tag_is_function(value.tag) && length <= limit; length++) {
    value = call_method_of(L, value);
    if (value.tag == TAG_NIL) break;
  }
  return (CallChain){length, value.tag};
}

// A link has room to say that there is one extra argument, which is nearly always the number. For
// more, the function moves up and gets a second link.
static void note_extra_arguments(lua_State *L, size_t count) {
  if (count <= 1) {
    frame_set_link(L->base, frame_link(L->base) | (count ? LINK_EXTRA_ARGUMENT : 0));
    return;
  }
  stack_insert(L, L->base, value_load(L->base - 1));
  L->base[-1].tag = TAG_NIL;
  frame_push(L, L->base, LINK_CALL_CHAIN, (uint32_t)count);
}

void call_resolve(lua_State *L, Value *callee) {
  ptrdiff_t position = callee - L->base;
  CallChain chain = follow_call_chain(L, value_load(callee));
  size_t length = chain.length;
  if (DIALECT_COUNTS_EXTRA_ARGUMENTS) {
    if (position >= 0 && chain.last_tag != TAG_CLOSURE) return;
    if (length > CALL_CHAIN_LIMIT) {
      if (position < 0) hide_callee(L);
      vm_error(L, "'__call' chain too long");
    }
  }
  // The stack needs a slot for each metamethod, one for hide_callee(), and one for a second link.
  size_t slot_count = length + 1 + DIALECT_COUNTS_EXTRA_ARGUMENTS;
  if (position >= 0) {
    vm_reserve(L, slot_count);
  } else if (L->top + slot_count > L->stack_limit) {
    grow_for_call(L, (ptrdiff_t)slot_count);
  }
  callee = L->base + position;
  for (Value *from = L->top; from-- > callee;) value_copy(from + length, from);
  L->top += length;
  for (Value *slot = callee + length; slot > callee; slot--) {
    value_store(slot - 1, call_method_of(L, value_load(slot)));
  }
  if (!tag_is_function(callee->tag)) refuse_call(L, callee);
  if (DIALECT_COUNTS_EXTRA_ARGUMENTS && position < 0) note_extra_arguments(L, length);
}

static void move_above_arguments(lua_State *L, const Bytecode *bytecode) {
  int count = bytecode->parameter_count;
  if (L->top < L->base + count) L->top = L->base + count;
  vm_reserve(L, 1 + (size_t)bytecode->frame_size);
  Value *origin = L->base;
  Value *base = L->top + 1;
  base[-1].as = origin[-1].as;
  frame_set_link(base, link_make(TAG_CLOSURE, LINK_VARARG, base - origin, 0));
  values_copy(base, origin, count);
  values_clear(origin, origin + count);
  L->base = base;
  L->top = base + count;
}

void call_prepare_varargs(lua_State *L) {
  const Bytecode *bytecode = frame_bytecode(L->base);
  if (!DIALECT_HAS_VARARG_TABLES) return move_above_arguments(L, bytecode);
  // Machine code moves the frame as it is entered, and may leave only the table to be made here.
  if (frame_origin(L->base) == L->base) move_above_arguments(L, bytecode);
  L->top = L->base + bytecode->parameter_count;
  Value extras = value_nil();
  if (code_makes_vararg_table(bytecode->code)) {
    int count = frame_vararg_count(L->base);
    extras = value_table(
        ALLOCATE_OR_THROW(L, varargs_pack(L->isolate, L->base - 1 - count, (uint32_t)count)));
  }
  vm_push(L, extras);
}

static COLD void announce_lua_call(lua_State *L, const Bytecode *bytecode) {
  if (bytecode->is_vararg) {
    call_prepare_varargs(L);
    L->pc++;
  }
  hook_lua_call(L);
}

static Step begin_lua(lua_State *L, bool must_interpret) {
  Isolate *isolate = L->isolate;
  FunctionInfo *info = frame_info(L->base);
  const Bytecode *bytecode = LOAD_ACQUIRE(info->callable);
  if (UNLIKELY(!bytecode)) bytecode = compile_for_call(L, info);
  L->pc = 0;
  if (UNLIKELY(LOAD_RELAXED(isolate->interrupts))) {
    sampler_poll(L, SAMPLE_CALLER);
    vm_handle_interrupts(L);
    if (limits_must_stop(isolate)) {
      hide_callee(L);
      limits_throw(L);
    }
    isolate->next_thread = L;
    // Machine code would come straight back for one that is still pending.
    must_interpret |= LOAD_RELAXED(isolate->interrupts) != 0;
  }
  if (traps_are_on(L)) traps_enter(L);
  Variant variant = hook_variant(L);
  uint32_t entry = tiering_entry(info, variant);
  if (!entry && UNLIKELY(--isolate->tiering.budget < 0)) {
    tiering_sample_call(isolate, info, variant);
    entry = tiering_entry(info, variant);
  }
  if (entry && !must_interpret) return machine_run(L, entry);

  Value *end = L->base + bytecode->frame_size;
  if (UNLIKELY(end > L->stack_limit)) grow_for_call(L, MAXIMUM(end - L->top, 0));
  values_clear(L->top, L->base + bytecode->parameter_count);
  if (runtime_is_observed()) count_interpreted_call(L);
  if (UNLIKELY(hook_is_set(L))) announce_lua_call(L, bytecode);
  if (UNLIKELY(must_interpret)) {
    // The parameters that have just been cleared are live too.
    L->top = MAXIMUM(L->top, L->base + bytecode->parameter_count);
    slices_poll(L, 0);
  }
  return STEP_INTERPRET;
}

Step call_begin(lua_State *L, bool must_interpret) {
  if (UNLIKELY(!tag_is_function(L->base[-1].tag))) call_resolve(L, L->base - 1);
  if (frame_is_lua(L->base)) return begin_lua(L, must_interpret);
  if (UNLIKELY(!c_call_has_room(L, L->top))) grow_for_call(L, LUA_MINSTACK);
  if (UNLIKELY(hook_is_set(L))) hook_c_call(L);
  return c_call(L, c_function_of(L->base - 1));
}

Step call_finish_lua(lua_State *L, Value *first) {
  int count = (int)(L->top - first);
  limits_check(L);
  if (hook_is_set(L)) hook_return(L, count);
  return call_leave(L, frame_origin(L->base), L->top - count, count);
}

Step call_finish_c(lua_State *L, int count) {
  if (hook_is_set(L)) hook_return(L, count);
  L->isolate->next_thread = L;
  return call_leave(L, L->base, L->top - count, count);
}
