#include "vm/jit/reports.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "model/code_space.h"
#include "model/function_registry.h"
#include "model/runtime.h"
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

static void add_to_perf_map(uint32_t offset, uint32_t size_bytes, const char *kind,
                            const char *name) {
  if (!runtime.options.perf_map) return;
  char path[32];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
  int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
  if (file < 0) return;
  dprintf(file, "%" PRIxPTR " %x %s %s\n", (uintptr_t)code_space_start() + offset, size_bytes, kind,
          name);
  close(file);
}

void report_code(const Code *code) {
  if (!runtime.options.perf_map && !(runtime.options.dump & DUMP_CODE)) return;
  Label name = label_of_position(code->info, code->loop_pc);
  add_to_perf_map(code->offset, code->size_bytes, kind_of(code->loop_pc), name.text);
  if (!(runtime.options.dump & DUMP_CODE)) return;
  const uint8_t *bytes = (const uint8_t *)code_space_start() + code->offset;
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
