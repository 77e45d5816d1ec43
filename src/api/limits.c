// The C API: limits on time and memory, and time slices.
#include "vm/limits.h"

#include "apolune.h"
#include "base/memory.h"
#include "heap/heap.h"
#include "heap/stand_ins.h"
#include "model/runtime.h"
#include "vm/slices.h"

void apolune_settimelimit(lua_State *L, double seconds) { limits_set_time(L->isolate, seconds); }

void apolune_setcpulimit(lua_State *L, double seconds) { limits_set_cpu(L->isolate, seconds); }

void apolune_settimeslice(lua_State *L, double seconds) { slices_set(L, seconds); }

int apolune_ispreempted(lua_State *L) { return L->slice_phase == SLICE_PREEMPTED; }

void apolune_interrupt(lua_State *L, int is_wanted) { limits_request_stop(L->isolate, is_wanted); }

size_t apolune_memory(lua_State *L) { return heap_charged_bytes(L->isolate); }

void apolune_setmemorylimit(lua_State *L, size_t size) {
  if (size) stand_ins_withdraw(L);
  heap_set_limit(L->isolate, size);
}

void apolune_setprocesslimit(size_t size) {
  // Starting the runtime applies the limit from the options, so it must come first or it would undo
  // this one. If it fails, opening the first state will say so.
  runtime_start();
  memory_set_limit(size);
}
