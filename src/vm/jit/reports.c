#include "vm/jit/reports.h"

#include "model/code_space.h"
#include "model/function_registry.h"
#include "model/runtime.h"
#include "vm/jit/perf_map.h"
#include "vm/labels.h"

enum { BYTES_PER_ROW = 32 };

static const char *kind_of(int32_t loop_pc) {
  return loop_pc == CODE_WHOLE_FUNCTION ? "function" : "loop";
}

FILE *report_ir(const FunctionInfo *info, int32_t loop_pc) {
  if (!(runtime.options.dump & DUMP_IR)) return NULL;
  fprintf(stderr, "IR of %s %s\n", kind_of(loop_pc), label_of_position(info, loop_pc).text);
  return stderr;
}

void report_code(const Code *code) {
  if (!runtime.options.perf_map && !(runtime.options.dump & DUMP_CODE)) return;
  Label name = label_of_position(code->info, code->loop_pc);
  const uint8_t *bytes = (const uint8_t *)code_space_start() + code->offset;
  if (runtime.options.perf_map) {
    perf_map_add((uintptr_t)bytes, code->size_bytes, kind_of(code->loop_pc), name.text);
  }
  if (!(runtime.options.dump & DUMP_CODE)) return;
  flockfile(stderr);
  fprintf(stderr, "code of %s %s, %u bytes", kind_of(code->loop_pc), name.text, code->size_bytes);
  for (uint32_t i = 0; i < code->size_bytes; i++) {
    if (i % BYTES_PER_ROW == 0) fprintf(stderr, "\n  %p ", (const void *)(bytes + i));
    fprintf(stderr, "%02x", bytes[i]);
  }
  fputc('\n', stderr);
  funlockfile(stderr);
}

void report_exit(const Code *code, const Exit *exit) {
  if (!(runtime.options.dump & DUMP_EXITS)) return;
  FunctionInfo *inlined = function_registry_retain(exit_guard_function(code, exit));
  Label guard = label_of_position(inlined ? inlined : code->info, (int32_t)exit->guard_pc);
  fprintf(stderr, "exit at %s, instruction %u: %s (in %s %s)\n", guard.text, exit->guard_pc,
          exit_reason_description(exit->reason), kind_of(code->loop_pc),
          label_of_position(code->info, code->loop_pc).text);
  if (inlined) owner_release(&inlined->script->owner);
}
