// Pushing a thread's frames, and walking them from the innermost outward. model/frame.h has their
// layout.
//
// A frame whose function is nil is a *placeholder*, which programs never see. One stands for a call
// that could not start, or for a protected call that is being unwound. One lies under a function
// that several __call metamethods have led to (LINK_CALL_CHAIN). Another is pushed whenever the VM
// calls a finalizer or a message handler. Those are calls from C, whose links hold no pc, so the
// placeholder's link keeps that of a Lua function under it.
//
// Only a hook uses the C API directly in a Lua function's frame, as it does in PUC Lua. While the
// hook calls other functions, that function's pc waits in the thread's `hooked_frame_pc`.
#pragma once

#include "front/variable_names.h"
#include "vm/stack.h"

static inline bool frame_is_lua(const Value *base) { return base[-1].tag == TAG_CLOSURE; }
static inline bool frame_is_placeholder(const Value *base) { return base[-1].tag == TAG_NIL; }
static inline bool frame_is_c(const Value *base) {
  return base[-1].tag == TAG_C_FUNCTION || base[-1].tag == TAG_C_CLOSURE;
}
static inline bool frame_is_hooked(const lua_State *L, const Value *base) {
  return stack_index(L, base) == L->hooked_frame;
}
static inline FunctionInfo *frame_info(const Value *base) { return base[-1].as.closure->info; }

static inline const Bytecode *frame_bytecode(const Value *base) {
  return LOAD_ACQUIRE(frame_info(base)->bytecode);
}

// The base that the function was called at, which has its real link.
static ALWAYS_INLINE Value *frame_origin(Value *base) {
  Link link = frame_link(base);
  return UNLIKELY(link_kind(link) == LINK_VARARG) ? base - link_distance(link) : base;
}

static inline int frame_vararg_count(Value *base) {
  Value *origin = frame_origin(base);
  return origin == base ? 0 : (int)(base - 1 - origin) - frame_info(base)->parameter_count;
}

// How many of its arguments __call metamethods have added. As in PUC Lua, a Lua function that is
// reached by a tail call has the count of the frame that it has replaced.
static inline int frame_extra_argument_count(Value *base) {
  return link_extra_argument_count(frame_link(frame_origin(base)));
}

// Makes the function in that slot, with the values above it, the innermost frame: ready for
// STEP_CALL. What `site` means depends on `kind`.
static ALWAYS_INLINE void frame_push(lua_State *L, Value *function, LinkKind kind, uint32_t site) {
  Value *base = function + 1;
  frame_set_link(base, link_make(function->tag, kind, base - L->base, site));
  L->base = base;
}

// Needs one slot. `kind` is LINK_CALL or LINK_FINALIZERS. Returns the placeholder's base.
static inline Value *frame_push_placeholder(lua_State *L, LinkKind kind) {
  Value *base = ++L->top;
  uint32_t pc = frame_is_lua(L->base) ? L->pc : 0;
  frame_set_link(base, link_make(TAG_NIL, kind, base - L->base, pc));
  return L->base = base;
}

static inline void frame_pop_placeholder(lua_State *L) {
  Link link = frame_link(L->base);
  L->top = L->base - 1;
  L->base -= link_distance(link);
  L->pc = link_pc(link);
}

typedef struct Frame {
  Value *base;
  Value *end;   // where the next frame's function is, or the top of the stack
  uint32_t pc;  // of a Lua function
} Frame;

static inline Frame frame_innermost(const lua_State *L) { return (Frame){L->base, L->top, L->pc}; }

// Moves to the caller, placeholder or not. False at the host's frame.
bool frame_step_out(const lua_State *L, Frame *frame);

// Moves outward until `frame` is a function's. False if there is none.
bool frame_skip_placeholders(const lua_State *L, Frame *frame);

// The frame `level` functions out from the innermost.
bool frame_at_level(const lua_State *L, int level, Frame *frame);

// The line that a frame is at, or -1.
int frame_line(const Frame *frame);

// What its caller called the function of a frame.
VariableName frame_name(const lua_State *L, Frame frame);

// The base of the innermost frame that was called in protected mode, or NULL.
Value *frame_find_protected(const lua_State *L);
