// Keeps HOOK_TRAP and the guards as traps.h describes them, and decides where a step ends.
#include "vm/traps.h"

#include "heap/collector.h"
#include "model/debugged_scripts.h"
#include "vm/coroutine.h"
#include "vm/frames.h"
#include "vm/hooks.h"
#include "vm/tiering.h"

// ---- Which frames are trapped ----

static uint32_t depth_of(const lua_State *L, Value *base) {
  return stack_index(L, frame_origin(base));
}

// The base of the caller of the frame at `base`, which is not the host's.
static Value *caller_of(Value *base) {
  Value *origin = frame_origin(base);
  return origin - link_distance(frame_link(origin));
}

static bool step_may_end_anywhere(const Traps *traps) {
  return !traps->is_held && (traps->stepping == STEPPING_IN || traps->stepping == STEPPING_PAUSE ||
                             traps->stepping == STEPPING_ENTRY);
}

// Whether this is the step's frame, or one of its callers.
static bool is_under_step(const lua_State *L, Value *base) {
  const Traps *traps = L->isolate->traps;
  return traps->stepping && !traps->is_held && L == traps->thread &&
         depth_of(L, base) <= traps->depth;
}

static bool is_trapped(const lua_State *L, Value *base) {
  return step_may_end_anywhere(L->isolate->traps) ||
         (frame_is_lua(base) && (function_is_trapped(frame_info(base)) || is_under_step(L, base)));
}

// A signal handler or another thread may be setting a hook.
static void set_trap(lua_State *L, bool is_on) {
  if (is_on == thread_is_trapped(L)) return;
  if (is_on) {
    OR_RELAXED(L->hook_mask, HOOK_TRAP);
  } else {
    AND_RELAXED(L->hook_mask, (uint8_t)~HOOK_TRAP);
  }
}

// ---- Guards ----

// A hook's calls have links with no position, and traps_go_on() stands in for their guard.
static void guard_if_trapped(const lua_State *L, Value *origin, Value *caller) {
  if (!is_trapped(L, caller) || !link_has_position(frame_link(origin))) return;
  if (frame_link(origin) & LINK_MACHINE) frame_return_to_interpreter(L->isolate, origin);
  frame_set_link(origin, frame_link(origin) | LINK_RETURNS_SLOWLY);
}

// Guards the way back to the nearest Lua function under the innermost frame. The links further down
// were guarded when that function was called.
static void guard_caller(const lua_State *L) {
  for (Value *base = L->base, *caller; base > stack_bottom(L); base = caller) {
    caller = caller_of(base);
    if (frame_is_lua(caller)) return guard_if_trapped(L, frame_origin(base), caller);
  }
}

static void arm_thread(lua_State *thread) {
  thread->hooked_site = 0;
  for (Value *base = thread->base, *caller; base > stack_bottom(thread); base = caller) {
    Value *origin = frame_origin(base);
    if (frame_link(origin) & LINK_MACHINE) frame_return_to_interpreter(thread->isolate, origin);
    caller = caller_of(base);
    if (frame_is_lua(caller)) guard_if_trapped(thread, origin, caller);
  }
  set_trap(thread, true);
}

void traps_arm(lua_State *L) {
  READING(L->isolate);
  for (lua_State *thread = heap_threads(L); thread; thread = thread->next_thread) {
    if (thread->stack) arm_thread(thread);
  }
}

void traps_pass_guard(lua_State *L) {
  Link link = frame_link(L->base);
  frame_set_link(L->base, link & ~(Link)LINK_RETURNS_SLOWLY);
  if (!traps_are_on(L) || !is_trapped(L, L->base - link_distance(link))) return;
  set_trap(L, true);
  L->hook_pc = link_pc(link);
}

// ---- Following the step's frame ----

static void move_step(const lua_State *L, Value *base) {
  Traps *traps = L->isolate->traps;
  traps->thread = L;
  traps->depth = depth_of(L, base);
  traps->line = 0;
}

void traps_begin_step(lua_State *L, Stepping stepping) {
  Frame frame = frame_innermost(L);
  while (!frame_is_lua(frame.base) && frame_step_out(L, &frame)) continue;
  bool leaves = stepping == STEPPING_OUT && frame_is_lua(frame.base);
  move_step(L, leaves ? caller_of(frame.base) : frame.base);
  L->isolate->traps->line = leaves ? 0 : frame_line(&frame);
  L->isolate->traps->stepping = stepping;
  traps_arm(L);
}

void traps_go_on(lua_State *L) {
  if (thread_is_trapped(L)) guard_caller(L);
  set_trap(L, is_trapped(L, L->base));
}

// A new frame that is no deeper than the step's has replaced it, by a tail call or after an error.
void traps_enter(lua_State *L) {
  if (is_under_step(L, L->base)) move_step(L, caller_of(L->base));
  traps_go_on(L);
}

void traps_leave(lua_State *L) {
  if (is_under_step(L, L->base)) move_step(L, caller_of(L->base));
  guard_caller(L);
  set_trap(L, step_may_end_anywhere(L->isolate->traps));
}

void traps_end_coroutine(const lua_State *coroutine, bool has_failed) {
  Traps *traps = coroutine->isolate->traps;
  lua_State *resumer = coroutine->resumer;
  if (traps->is_held) return;
  if (has_failed && coroutine->resume_kind == RESUME_BY_WRAP) traps->rethrower = resumer;
  if (!traps->stepping || traps->thread != coroutine) return;
  traps->thread = NULL;
  if (!resumer) return;
  move_step(resumer, resumer->base);
  arm_thread(resumer);
}

// ---- Loops ----

Variant traps_loop_variant(const lua_State *L) {
  bool has_hook = LOAD_RELAXED(L->hook_mask) != HOOK_TRAP;
  bool is_stepped = step_may_end_anywhere(L->isolate->traps) || is_under_step(L, L->base);
  return has_hook || is_stepped ? VARIANT_NONE : VARIANT_PLAIN;
}

// Code that finds no room on the stack comes back at once, and by no exit.
Step traps_run_loop(lua_State *L, uint32_t entry) {
  Isolate *isolate = L->isolate;
  guard_caller(L);
  set_trap(L, false);
  Step step = machine_run(L, entry);
  if (step == STEP_INTERPRET) traps_go_on(isolate->next_thread);
  return step;
}

// ---- Instructions ----

// Nobody expects to step into a hook or a finalizer, but a step that begins in one stays there.
static bool is_aside(const lua_State *L) {
  const Traps *traps = L->isolate->traps;
  uint32_t frame = MAXIMUM(L->hooked_frame, L->finalizer_frame);
  return frame && !(L == traps->thread && traps->depth > frame);
}

// `new_line` is 0 unless the instruction starts one.
static bool ends_step(const lua_State *L, const Bytecode *bytecode, int new_line) {
  const Traps *traps = L->isolate->traps;
  bool is_in_frame = is_under_step(L, L->base);
  if (is_in_frame && depth_of(L, L->base) < traps->depth) move_step(L, L->base);
  bool has_moved = new_line && !(is_in_frame && new_line == traps->line);
  switch (traps->stepping) {
    case STEPPING_NONE: return false;
    case STEPPING_IN: return has_moved && !is_aside(L);
    case STEPPING_OVER: return has_moved && is_in_frame;
    case STEPPING_OUT: return is_in_frame && bytecode->lines;
    default: return true;
  }
}

// A call whose arguments take several lines comes back to its first line at the end. That is not
// another run of the line.
static bool finishes_long_call(const Bytecode *bytecode, uint32_t pc, uint32_t previous) {
  const int32_t *lines = bytecode->lines;
  Opcode opcode = bytecode->code[pc].opcode;
  if ((opcode != OP_CALL && opcode != OP_TAIL_CALL) || pc <= previous) return false;
  while (previous > 0 && lines[previous] > lines[pc]) previous--;
  return lines[previous] == lines[pc];
}

static bool may_have_breakpoint(const FunctionInfo *info, int line) {
  if (!function_is_trapped(info)) return false;
  const DebuggedScript *record = LOAD_ACQUIRE(info->script->debugged);
  return record && line_filter_has(record, line);
}

void traps_reach_instruction(lua_State *L) {
  if (!is_trapped(L, L->base)) return traps_go_on(L);
  if (L->isolate->traps->is_held) return;
  const Bytecode *bytecode = frame_bytecode(L->base);
  uint32_t pc = L->pc, previous = L->hook_pc;
  const int32_t *lines = bytecode->lines;
  int new_line = lines && (pc <= previous || lines[pc] != lines[previous]) ? lines[pc] : 0;
  bool has_arrived = ends_step(L, bytecode, new_line);
  bool may_break = new_line && may_have_breakpoint(frame_info(L->base), new_line) &&
                   !finishes_long_call(bytecode, pc, previous);
  if (!has_arrived && !may_break) return;
  Value *registers_end = L->base + bytecode->frame_size;
  if (!instruction_reads(bytecode->code[pc]).is_open) L->top = registers_end;
  uint32_t top_index = stack_index(L, L->top);
  L->top = MAXIMUM(L->top, registers_end);
  upper_layers.debugger.reach_line(L, may_break ? new_line : 0, has_arrived);
  L->top = L->stack + top_index;
}
