// Tells the hook of an event as the interpreter would, and then decides whether the machine code
// can go on. It cannot if the hook has yielded or has been changed to one that wants another
// variant, or if the code was forgotten meanwhile. The VM then finishes what the code had begun.
#include "vm/jit/events.h"

#include "vm/calls.h"
#include "vm/hooks.h"
#include "vm/limits.h"

static ALWAYS_INLINE bool code_can_go_on(lua_State *L) {
  bool is_kept = L->hooked_site != 0;
  L->hooked_site = 0;
  if (UNLIKELY(!is_kept || !hook_traces(L))) return false;
  // The code counts whether or not the hook does. Each of its loops has an event, so this keeps a
  // countdown that nobody wants from ever running out.
  if (!hook_counts(L)) hook_restart_countdown(L);
  return true;
}

static Step leave(lua_State *L, Step step) {
  L->isolate->next_thread = L;
  return step;
}

static Step announce_line(lua_State *L) {
  bool yields = !hook_line(L);
  if (LIKELY(code_can_go_on(L) && !yields)) return STEP_NONE;
  if (yields) return hook_yield(L);
  hook_skip_instruction(L);
  return leave(L, STEP_INTERPRET);
}

static Step announce_call(lua_State *L) {
  hook_lua_call(L);
  return code_can_go_on(L) ? STEP_NONE : leave(L, STEP_INTERPRET);
}

static Step announce_return(lua_State *L) {
  Instruction instruction = frame_bytecode(L->base)->code[L->pc];
  Value *first = L->base + operand_index(instruction.a);
  if (instruction.opcode != OP_RETURN) {
    L->top = first + (instruction.opcode == OP_RETURN_ONE);
  } else if (instruction.b) {
    L->top = first + instruction.b - 1;
  }
  int count = (int)(L->top - first);
  limits_check(L);
  hook_return(L, count);
  if (code_can_go_on(L)) return STEP_NONE;
  return leave(L, call_leave(L, frame_origin(L->base), L->top - count, count));
}

Step event_announce(lua_State *L, int event, const char *return_address) {
  L->hooked_site = (uint32_t)(return_address - L->isolate->code_space);
  if (event == LUA_HOOKLINE) return announce_line(L);
  return event == LUA_HOOKCALL ? announce_call(L) : announce_return(L);
}
