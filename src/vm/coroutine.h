// Switching threads. A coroutine owns no C stack, so a switch is a change of the driver's `L`.
#pragma once

#include "vm/vm.h"

// Who resumed a coroutine, and so where its values go when it stops.
typedef enum { RESUME_BY_HOST, RESUME_BY_RESUME, RESUME_BY_WRAP } ResumeKind;

// Why a coroutine cannot be resumed now, or NULL. `pushed_count` arguments are on its stack.
const char *coroutine_refusal(const lua_State *coroutine, int pushed_count);

// Carries out STEP_RESUME, in an invocation that has a catcher.
Step coroutine_enter(lua_State *coroutine);

// These go back to the resumer: after the body has returned; after an error that nothing in the
// coroutine caught; and with the top `transfer_count` values, once the status is set.
Step coroutine_return(lua_State *coroutine);
Step coroutine_fail(lua_State *coroutine, int status);
Step coroutine_leave(lua_State *coroutine);

// Every C call between here and the resume has left a continuation.
static inline bool coroutine_can_yield(const lua_State *L) {
  return L->resume_depth && L->yield_depth == L->isolate->c_depth;
}

// Throws unless `L` can yield, and otherwise marks it as yielding its top `count` values.
void coroutine_prepare_yield(lua_State *L, int count);

// Completes that yield from any depth of C calls.
NORETURN void coroutine_jump_out(lua_State *L);

// Leaves a continuation for the C function at L->base.
void coroutine_push_continuation(lua_State *L, lua_KFunction function, lua_KContext context,
                                 int result_count);

// Goes on with the C function at L->base, whose call has left `results` or an error.
Step coroutine_continue_call(lua_State *L, Value *results, int status);
