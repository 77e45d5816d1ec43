#include "vm/tiering.h"

#include "model/code_space.h"

void tiering_open(Isolate *isolate) {
  isolate->code_space = code_space_start();
  isolate->budget = INT32_MAX;
}

void tiering_sample_call(Isolate *isolate, FunctionInfo *info) {
  (void)info;
  isolate->budget = INT32_MAX;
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
