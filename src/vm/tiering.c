#include "vm/tiering.h"

#include "model/code_space.h"

// Samples are taken even with no compiler, since they also prove scripts: see model/constants.h.
enum { SAMPLE_PERIOD = 1 << 14 };

void tiering_open(Isolate *isolate) {
  isolate->code_space = code_space_start();
  isolate->budget = SAMPLE_PERIOD;
}

void tiering_sample_call(Isolate *isolate, FunctionInfo *info) {
  (void)info;
  isolate->budget = SAMPLE_PERIOD;
}

uint32_t tiering_sample_loop(Isolate *isolate, FunctionInfo *info, uint32_t pc) {
  (void)pc;
  tiering_sample_call(isolate, info);
  return 0;
}

Step machine_run(lua_State *L, uint32_t entry) {
  (void)L;
  (void)entry;
  UNREACHABLE();
}
