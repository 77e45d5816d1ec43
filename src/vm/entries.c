#include "vm/entries.h"

#include "vm/driver.h"
#include "vm/limits.h"
#include "vm/slices.h"

static Stint enter(lua_State *L) {
  Stint stint = meter_enter(L->isolate, L->c_depth != 0);
  if (!L->c_depth) limits_restart_cpu(L, NULL);
  return stint;
}

void entries_call(lua_State *L, Value *function, int result_count) {
  Isolate *isolate = L->isolate;
  Stint stint = enter(L);
  driver_call_unwatched(L, function, result_count);
  meter_leave(isolate, &stint);
}

int entries_protected_call(lua_State *L, Value *function, int result_count,
                           uint32_t handler_index) {
  Isolate *isolate = L->isolate;
  Stint stint = enter(L);
  int status = driver_protected_call_unwatched(L, function, result_count, handler_index);
  meter_leave(isolate, &stint);
  return status;
}

int entries_protect(lua_State *L, void (*body)(lua_State *L, void *data), void *data) {
  Isolate *isolate = L->isolate;
  Stint stint = enter(L);
  int status = driver_protect_unwatched(L, body, data);
  meter_leave(isolate, &stint);
  return status;
}

void entries_resume(lua_State *coroutine) {
  Isolate *isolate = coroutine->isolate;
  Stint stint = meter_enter(isolate, coroutine->resumer != NULL);
  limits_restart_cpu(coroutine, coroutine->resumer);
  driver_resume(coroutine, slices_begin(coroutine));
  slices_end(coroutine);
  meter_leave(isolate, &stint);
}
