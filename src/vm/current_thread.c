// Hands the isolate from one Lua thread to another, when C code has switched between them.
// current_thread.h says why that needs care.
#include "vm/current_thread.h"

#include "vm/frames.h"
#include "vm/limits.h"

// Makes sure that `L` takes the isolate back when it goes on. If it does not wait in a C function,
// it waits in a hook or a warning function, and the code that called that does so anyway.
static void set_aside(lua_State *L) {
  if (frame_is_c(L->base)) frame_set_link(L->base, frame_link(L->base) | LINK_RETURNS_SLOWLY);
  limits_set_aside(L);
}

void current_thread_change(lua_State *L) {
  Isolate *isolate = L->isolate;
  lua_State *previous = isolate->current_thread;
  isolate->current_thread = L;
  if (previous && previous->c_depth) set_aside(previous);
  if (L->c_depth) limits_take_up(L);
}
