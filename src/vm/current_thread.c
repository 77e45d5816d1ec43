#include "vm/current_thread.h"

#include "vm/frames.h"
#include "vm/hooks.h"
#include "vm/limits.h"

// If its innermost frame is not a C function's, the thread waits in a hook or the like, and
// whatever called that takes the isolate back.
static void set_aside(lua_State *L) {
  if (frame_is_c(L->base)) frame_set_link(L->base, frame_link(L->base) | LINK_RETURNS_SLOWLY);
  limits_set_aside(L);
}

void current_thread_change(lua_State *L) {
  Isolate *isolate = L->isolate;
  lua_State *previous = isolate->current_thread;
  isolate->current_thread = L;
  if (previous && previous->c_depth) set_aside(previous);
  hook_notice(L);
  if (L->c_depth) limits_take_up(L);
}
