// The rare ways in which a C function goes on or ends: in its continuation after a yield, and
// through the driver when there is more to do than to move its results.
#include "vm/c_call.h"

#include "vm/closing.h"
#include "vm/current_thread.h"
#include "vm/limits.h"
#include "vm/slices.h"

Step c_call_continue(lua_State *L, lua_KFunction function, lua_KContext context, int status) {
  reader_stop(L->isolate);
  int count = function(L, status, context);
  reader_start(L->isolate);
  return c_call_return(L, count);
}

Step c_call_return_slowly(lua_State *L) {
  int count = L->transfer_count;
  current_thread_set(L);
  if (closing_is_pending(L, L->base)) {
    // The count waits in the link, and the driver comes back here.
    frame_push(L, closing_push_call(L), LINK_C_RETURN, (uint32_t)count);
    return STEP_CALL;
  }
  vm_poll(L);
  // This is what keeps a C function that has caught the error of a stopped call from hiding it.
  if (!L->is_reporting_stop) limits_check(L);
  if (frame_link(L->base) & LINK_RETURNS_SLOWLY) slices_recall(L);
  slices_poll(L, count);
  return call_finish_c(L, count);
}
