// Decides which events a hook is told about, and calls it.
#include "vm/hooks.h"

#include "vm/coroutine.h"
#include "vm/current_thread.h"
#include "vm/frame_handle.h"
#include "vm/frames.h"

// A `hook_pc` that is higher than any instruction's. The next instruction then looks like the
// target of a jump back, which always starts a new line.
static const uint32_t FUNCTION_START = UINT32_MAX;

// Moves the top above every register of the innermost frame, and returns where it was.
static ALWAYS_INLINE uint32_t cover_registers(lua_State *L) {
  uint32_t top_index = stack_index(L, L->top);
  if (frame_is_lua(L->base)) {
    Value *registers_end = L->base + frame_bytecode(L->base)->frame_size;
    L->top = MAXIMUM(L->top, registers_end);
  }
  return top_index;
}

void hook_bound_countdown(lua_State *L) {
  if (!hook_counts(L)) return hook_restart_countdown(L);
  int count = LOAD_RELAXED(L->hook_count), countdown = LOAD_RELAXED(L->hook_countdown);
  if (count <= 0) return;
  if (countdown > count || countdown < 1)
    STORE_RELAXED(L->hook_countdown, countdown < 1 ? 1 : count);
}

// A hook has no frame of its own, so stack indexes name the arguments and registers of the function
// that it is told about. Returns true if the hook asked to yield.
static bool run_hook(lua_State *L, int event, int line) {
  lua_Hook hook = LOAD_ACQUIRE(L->hook);
  if (!hook || hooks_are_held(L)) return false;
  lua_Debug record = {.event = event, .currentline = line, .frame = frame_handle(L, L->base)};
  uint32_t top_index = cover_registers(L);
  // A hook yields by changing the status. That need not have been LUA_OK, because a host can call
  // functions on a thread that is suspended.
  uint8_t status = L->status;
  vm_reserve(L, LUA_MINSTACK);
  L->hooked_frame = stack_index(L, L->base);
  L->hooked_frame_pc = L->pc;
  reader_stop(L->isolate);
  hook(L, &record);
  reader_start(L->isolate);
  current_thread_set(L);
  L->hooked_frame = 0;
  if (traps_are_on(L)) traps_go_on(L);
  L->top = L->stack + top_index;
  L->isolate->next_thread = L;
  bool yields = L->status != status;
  L->status = status;
  return yields;
}

static void run_transfer_hook(lua_State *L, int event, const Value *first, int count) {
  if (hooks_are_held(L)) return;
  L->hook_first_transfer = (HookTransfer)(first - L->base + 1);
  L->hook_transfer_count = (HookTransfer)count;
  run_hook(L, event, -1);
  L->hook_first_transfer = L->hook_transfer_count = 0;
}

static void hook_call(lua_State *L, int event, int argument_count) {
  if (LOAD_RELAXED(L->hook_mask) & LUA_MASKCALL) {
    run_transfer_hook(L, event, L->base, argument_count);
  }
  L->hook_pc = FUNCTION_START;
}

void hook_c_call(lua_State *L) { hook_call(L, LUA_HOOKCALL, (int)(L->top - L->base)); }

void hook_lua_call(lua_State *L) {
  bool is_tail_call = frame_link(frame_origin(L->base)) & LINK_TAIL_CALLED;
  hook_call(L, is_tail_call ? LUA_HOOKTAILCALL : LUA_HOOKCALL,
            frame_info(L->base)->parameter_count);
}

// This is out of line to keep hook_return()'s C frame small while the hook runs.
static NOINLINE void go_back_to_caller(lua_State *L) {
  Frame caller = frame_innermost(L);
  if (link_kind(frame_link(frame_origin(L->base))) == LINK_CALL_CHAIN) frame_step_out(L, &caller);
  frame_step_out(L, &caller);
  L->hook_pc = caller.pc;
  if (thread_is_trapped(L)) traps_leave(L);
}

void hook_return(lua_State *L, int count) {
  // Another coroutine may have served the interrupt that a new hook raised.
  hook_bound_countdown(L);
  if (LOAD_RELAXED(L->hook_mask) & LUA_MASKRET) {
    run_transfer_hook(L, LUA_HOOKRET, L->top - count, count);
  }
  go_back_to_caller(L);
}

static bool count_is_due(lua_State *L) {
  int countdown = LOAD_RELAXED(L->hook_countdown) - 1;
  STORE_RELAXED(L->hook_countdown, countdown);
  if (countdown <= 0) hook_restart_countdown(L);
  return countdown == 0;
}

// Calls the hook for the count if that `is_due`, and then for the line if a new one starts.
static ALWAYS_INLINE bool announce(lua_State *L, const Bytecode *bytecode, bool is_due) {
  uint32_t pc = L->pc, previous = L->hook_pc;
  const int32_t *lines = bytecode->lines;
  bool starts_line = (LOAD_RELAXED(L->hook_mask) & LUA_MASKLINE) &&
                     (pc <= previous || (lines && lines[pc] != lines[previous]));
  if ((is_due || starts_line) && !instruction_reads(bytecode->code[pc]).is_open) {
    L->top = L->base + bytecode->frame_size;
  }
  bool yields = is_due && run_hook(L, LUA_HOOKCOUNT, -1);
  if (starts_line) yields |= run_hook(L, LUA_HOOKLINE, lines ? lines[pc] : -1);
  L->hook_pc = pc;
  return !yields;
}

bool hook_instruction(lua_State *L) {
  const Bytecode *bytecode = frame_bytecode(L->base);
  if (!instruction_is_announced(bytecode->code, L->pc)) return true;
  if (L->hook_has_announced) {
    L->hook_has_announced = false;
    return true;
  }
  if (thread_is_trapped(L)) traps_reach_instruction(L);
  return announce(L, bytecode, hook_counts(L) && count_is_due(L));
}

bool hook_line(lua_State *L) { return announce(L, frame_bytecode(L->base), false); }

// The thread waits in a placeholder, since the host may use the C API on it meanwhile.
Step hook_yield(lua_State *L) {
  L->hook_yield_top = cover_registers(L);
  frame_push_placeholder(L, LINK_CALL);
  coroutine_prepare_yield(L, 0);
  if (L->c_depth != L->resume_depth) coroutine_jump_out(L);
  return coroutine_leave(L);
}

Step hook_resume(lua_State *L) {
  frame_pop_placeholder(L);
  L->top = L->stack + L->hook_yield_top;
  hook_skip_instruction(L);
  return STEP_INTERPRET;
}
