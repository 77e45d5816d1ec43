// Coroutines. Each is a thread with a Lua stack of its own, and no C stack: all its frames are on
// the Lua stack. So a switch only changes which thread the driver runs next.
#pragma once

#include "vm/errors.h"
#include "vm/stack.h"

// Who resumed a coroutine, and so where its values go when it stops.
typedef enum { RESUME_BY_HOST, RESUME_BY_RESUME, RESUME_BY_WRAP } ResumeKind;

// Why a coroutine cannot be resumed now, or NULL. `pushed_count` arguments are on its stack, and
// `c_depth` is its resumer's.
static ALWAYS_INLINE const char *coroutine_refusal(const lua_State *coroutine, int pushed_count,
                                                   uint32_t c_depth) {
  if (coroutine->c_depth) return "cannot resume non-suspended coroutine";
  if (coroutine->status == LUA_OK) {
    if (coroutine->base != stack_bottom(coroutine)) return "cannot resume non-suspended coroutine";
    if (coroutine->top - coroutine->base == pushed_count) return "cannot resume dead coroutine";
  } else if (coroutine->status != LUA_YIELD) {
    return "cannot resume dead coroutine";
  }
  return c_depth + 1 >= C_DEPTH_LIMIT ? "C stack overflow" : NULL;
}

// Whether what a host does to `coroutine` is a part of a call that is under way on `from`. That may
// be NULL or idle, or a thread of another isolate, which lends only its depth on the C stack.
static inline bool coroutine_joins_call(const lua_State *coroutine, const lua_State *from) {
  return from && from->c_depth && from->isolate == coroutine->isolate;
}

// The thread that is waiting for this one, or NULL. The chain of resumers may be stale (limits.c),
// but a true link always leads to a lesser depth.
static inline lua_State *coroutine_resumer(const lua_State *thread) {
  lua_State *resumer = thread->resumer;
  return resumer && resumer->c_depth && resumer->c_depth < thread->c_depth ? resumer : NULL;
}

// Carries out STEP_RESUME, once `resumer` and `resume_depth` are set. `catcher` is that of the
// invocation.
Step coroutine_enter(lua_State *coroutine, struct Catcher *catcher);

// Makes a thread idle, whether its calls have ended or been abandoned. Its frames stay.
static ALWAYS_INLINE void coroutine_forget_calls(lua_State *L) {
  L->catcher = L->resume_catcher = NULL;
  L->resumer = NULL;
  L->c_depth = L->catcher_depth = L->resume_depth = L->yield_depth = 0;
  L->is_reporting_stop = false;
}

// closing_reset_thread(), as a part of the call that is under way on `from`, which may be NULL.
int coroutine_reset(lua_State *coroutine, lua_State *from);

static inline bool frame_is_outermost(const lua_State *L, const Value *base) {
  return base - link_distance(frame_link(base)) == stack_bottom(L);
}

// Ends all the calls of the running thread, as an error would that no `pcall` can catch, and closes
// its variables. Then its resume returns. A thread that was not resumed, because it is being reset
// or a host has called it, returns from its outermost call instead; that must be a protected one.
NORETURN void coroutine_close_itself(lua_State *L);

// These go back to the resumer: after the body has returned; after an error that nothing in the
// coroutine caught; and with the top `transfer_count` values, once the status is set.
Step coroutine_return(lua_State *coroutine);
Step coroutine_fail(lua_State *coroutine, int status);
Step coroutine_leave(lua_State *coroutine);

// A thread can yield if it was resumed, and every C call since then has left a continuation.
static inline bool coroutine_can_yield(const lua_State *L) {
  return L->resume_depth && L->yield_depth == L->c_depth;
}

// Throws unless `L` can yield, and otherwise marks it as yielding its top `count` values.
void coroutine_prepare_yield(lua_State *L, int count);

// Completes that yield from any depth of C calls.
NORETURN void coroutine_jump_out(lua_State *L);

// Leaves a continuation for the C function at L->base. False out of memory, after a collection.
bool coroutine_push_continuation(lua_State *L, lua_KFunction function, lua_KContext context,
                                 int result_count) MUST_CHECK;

// Goes on with the C function at L->base, whose call has left `results` or an error.
Step coroutine_continue_call(lua_State *L, Value *results, int status);
