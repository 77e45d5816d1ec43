// The C API: whole states, their collector and their callbacks.
#include "vm/state.h"
#include "vm/review.h"

#include "api/options.h"
#include "heap/collector.h"
#include "heap/stand_ins.h"
#include "vm/interrupts.h"
#include "vm/stack.h"

const char lua_ident[] = "$LuaVersion: " LUA_COPYRIGHT " $$LuaAuthors: " LUA_AUTHORS " $";

lua_State *lua_newstate(lua_Alloc allocate, void *data) { return state_open(allocate, data); }
void lua_close(lua_State *L) { state_close(L->isolate); }

lua_Number lua_version(lua_State *L) {
  (void)L;
  return LUA_VERSION_NUM;
}

lua_CFunction lua_atpanic(lua_State *L, lua_CFunction panic) {
  lua_CFunction old = L->isolate->host.panic;
  L->isolate->host.panic = panic;
  return old;
}

lua_Alloc lua_getallocf(lua_State *L, void **data) {
  void *unwanted;
  return heap_allocator(L->isolate, data ? data : &unwanted);
}

void lua_setallocf(lua_State *L, lua_Alloc allocate, void *data) {
  stand_ins_withdraw(L);
  heap_set_allocator(L->isolate, allocate, data);
}

void lua_setwarnf(lua_State *L, lua_WarnFunction warn, void *data) {
  L->isolate->host.warn = warn;
  L->isolate->host.warn_data = data;
}

void lua_warning(lua_State *L, const char *message, int continues) {
  if (L->isolate->host.warn) L->isolate->host.warn(L->isolate->host.warn_data, message, continues);
  // That may have turned warnings on.
  if (!continues) api_warn_of_options(L);
}

static int collector_argument_count(int option) {
  switch (option) {
    case LUA_GCSTEP:
    case LUA_GCSETPAUSE:
    case LUA_GCSETSTEPMUL: return 1;
    case LUA_GCGEN: return 2;
    case LUA_GCINC: return 3;
    default: return 0;
  }
}

int lua_gc(lua_State *L, int option, ...) {
  READING(L->isolate);
  if (L->isolate->is_finalizing) return -1;
  int arguments[3] = {0};
  va_list list;
  va_start(list, option);
  for (int i = 0; i < collector_argument_count(option); i++) arguments[i] = va_arg(list, int);
  va_end(list);
  if (option == LUA_GCCOLLECT) {
    stack_shrink(L);
    stacks_shrink(L);
  }
  int result = heap_control(L, option, arguments);
  if (LOAD_RELAXED(L->isolate->interrupts) & INTERRUPT_REVIEW) review_scripts(L);
  if (LOAD_RELAXED(L->isolate->interrupts) & INTERRUPT_SHRINK) stacks_shrink(L);
  if (LOAD_RELAXED(L->isolate->interrupts) & INTERRUPT_FINALIZE) finalizers_run(L);
  return result;
}
