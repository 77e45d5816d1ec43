// The coroutine library. Switching threads is the driver's work: `resume`, `yield` and a wrapped
// coroutine only hand it a Step.
#include "lib/direct.h"
#include "lualib.h"
#include "vm/stack.h"

static ALWAYS_INLINE lua_State *check_thread(lua_State *L, int number) {
  if (UNLIKELY(!argument_is(L, number, TAG_THREAD))) argument_type_error(L, number, "thread");
  return &L->base[number - 1].as.thread->state;
}

static int coroutine_create(lua_State *L) {
  check_function(L, 1);
  lua_State *coroutine = lua_newthread(L);
  vm_push(coroutine, argument(L, 1));
  heap_touch_thread(coroutine);
  return 1;
}

static int coroutine_resume(lua_State *L) {
  return vm_begin_resume(L, check_thread(L, 1), argument_count(L) - 1, false);
}

static int coroutine_yield(lua_State *L) { return vm_begin_yield(L); }

static int resume_wrapped(lua_State *L) {
  return vm_begin_resume(L, &running_upvalues(L)[0].as.thread->state, argument_count(L), true);
}

static int coroutine_wrap(lua_State *L) {
  coroutine_create(L);
  lua_pushcclosure(L, resume_wrapped, 1);
  return 1;
}

static ResultText status_of(const lua_State *coroutine, const lua_State *running) {
  if (coroutine == running) return TEXT_RUNNING;
  bool has_frames = coroutine->status == LUA_OK && coroutine->base != stack_bottom(coroutine);
  if (has_frames || coroutine->c_depth) return TEXT_NORMAL;
  bool is_unstarted = coroutine->status == LUA_OK && coroutine->top > coroutine->base;
  return is_unstarted || coroutine->status == LUA_YIELD ? TEXT_SUSPENDED : TEXT_DEAD;
}

String *direct_coroutine_status(lua_State *L, Value thread) {
  if (thread.tag != TAG_THREAD) return NULL;
  return runtime.strings.results[status_of(&thread.as.thread->state, L)];
}

int builtin_coroutine_status(lua_State *L) {
  return return_value(L, value_string(runtime.strings.results[status_of(check_thread(L, 1), L)]));
}

static int coroutine_close(lua_State *L) {
  bool means_itself = DIALECT_COROUTINES_CLOSE_THEMSELVES && argument_count(L) == 0;
  lua_State *coroutine = means_itself ? L : check_thread(L, 1);
  ResultText status = status_of(coroutine, L);
  if (DIALECT_COROUTINES_CLOSE_THEMSELVES && status == TEXT_RUNNING) {
    if (L == L->isolate->main_thread) library_error(L, "cannot close main thread");
  } else if (status == TEXT_RUNNING || status == TEXT_NORMAL) {
    library_error(L, "cannot close a %s coroutine", runtime.strings.results[status]->bytes);
  }
  bool is_clean = lua_closethread(coroutine, L) == LUA_OK;
  vm_push(L, value_boolean(is_clean));
  return is_clean ? 1 : 1 + return_value(L, value_load(--coroutine->top));
}

static int coroutine_running(lua_State *L) {
  vm_push(L, value_pointer(TAG_THREAD, thread_of(L)));
  return 1 + return_boolean(L, L == L->isolate->main_thread);
}

static int coroutine_isyieldable(lua_State *L) {
  return return_boolean(L, lua_isyieldable(argument_count(L) ? check_thread(L, 1) : L));
}

static const luaL_Reg entries[] = {
    {"close", coroutine_close},
    {"create", coroutine_create},
    {"isyieldable", coroutine_isyieldable},
    {"resume", coroutine_resume},
    {"running", coroutine_running},
    {"status", builtin_coroutine_status},
    {"wrap", coroutine_wrap},
    {"yield", coroutine_yield},
};

int luaopen_coroutine(lua_State *L) {
  LIBRARY_OPEN(L, LIBRARY_COROUTINE, entries);
  return 1;
}
