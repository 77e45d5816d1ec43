// The C API: what a state has used.
#include "apolune.h"
#include "heap/usage.h"
#include "platform/clock.h"
#include "vm/meter.h"

void apolune_startaccounting(lua_State *L) {
  Isolate *isolate = L->isolate;
  meter_start(isolate);
  isolate->account = (Account){true, isolate->meter.cpu_nanoseconds,
                               LOAD_RELAXED(isolate->meter.compile_nanoseconds)};
  heap_start_usage(isolate);
}

double apolune_usage(lua_State *L, int what) {
  Isolate *isolate = L->isolate;
  const Account *account = &isolate->account;
  if (!account->is_open) return -1;
  switch (what) {
    case APOLUNE_CPU_TIME:
      meter_refresh(isolate);
      return seconds_of(isolate->meter.cpu_nanoseconds - account->cpu_before);
    case APOLUNE_COMPILE_TIME:
      return seconds_of(LOAD_RELAXED(isolate->meter.compile_nanoseconds) - account->compile_before);
    case APOLUNE_PEAK_MEMORY: return (double)heap_peak_bytes(isolate);
    case APOLUNE_ALLOCATED: return (double)heap_allocated_bytes(isolate);
    default: return -1;
  }
}
