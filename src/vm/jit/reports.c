// Words the headings of --dump, the lines of --dump=exits and the names in the perf map, so that
// all of them call a piece of code the same thing.
#include "vm/jit/reports.h"

#include "model/code_space.h"
#include "model/function_registry.h"
#include "model/runtime.h"
#include "vm/jit/disassembler.h"
#include "vm/jit/perf_map.h"
#include "vm/labels.h"

static ReportLabel kind_of(const Code *code) {
  ReportLabel label;
  snprintf(label.text, sizeof label.text, "%s%s", variant_prefix(code->variant),
           code->loop_pc == CODE_WHOLE_FUNCTION ? "function" : "loop");
  return label;
}

const IrDump *report_ir(const JobBindings *bindings, IrDump *dump) {
  unsigned wanted = runtime.options.dump;
  *dump = (IrDump){stderr, bindings, wanted & DUMP_IR, wanted & DUMP_LOWERED};
  return wanted & (DUMP_IR | DUMP_LOWERED) ? dump : NULL;
}

static uintptr_t address_of(const Code *code) {
  return (uintptr_t)code_space_start() + code->offset;
}

void report_linked(const Code *code, const Output *output, const JobBindings *bindings) {
  if (!(runtime.options.dump & DUMP_CODE)) return;
  char heading[3 * sizeof(ReportLabel)];
  snprintf(heading, sizeof heading, "code of %s %s, %u bytes at %p", kind_of(code).text,
           label_of_position(code->info, code->loop_pc).text, code->size_bytes,
           (void *)address_of(code));
  disassemble(heading, output, bindings, stderr);
}

void report_published(const Code *code) {
  if (!runtime.options.perf_map) return;
  perf_map_add(address_of(code), code->size_bytes, kind_of(code).text,
               label_of_position(code->info, code->loop_pc).text);
}

void report_exit(const Code *code, const Exit *exit) {
  if (!(runtime.options.dump & DUMP_EXITS)) return;
  FunctionInfo *inlined = function_registry_retain(exit_guard_function(code, exit));
  ReportLabel guard = label_of_position(inlined ? inlined : code->info, (int32_t)exit->guard_pc);
  fprintf(stderr, "exit at %s, instruction %u: %s (in %s %s)\n", guard.text, exit->guard_pc,
          exit_reason_description(exit->reason), kind_of(code).text,
          label_of_position(code->info, code->loop_pc).text);
  if (inlined) owner_release(&inlined->script->owner);
}
