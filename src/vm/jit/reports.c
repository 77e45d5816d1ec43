// Words the headings of --dump and the lines of --dump=exits.
#include "vm/jit/reports.h"

#include "model/code_space.h"
#include "model/function_registry.h"
#include "model/runtime.h"
#include "vm/jit/disassembler.h"
#include "vm/labels.h"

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
  snprintf(heading, sizeof heading, "code of %s %s, %u bytes at %p", label_of_code_kind(code).text,
           label_of_position(code->info, code->loop_pc).text, code->size_bytes,
           (void *)address_of(code));
  disassemble(heading, output, bindings, stderr);
}

void report_exit(const Code *code, const Exit *exit) {
  if (!(runtime.options.dump & DUMP_EXITS)) return;
  FunctionInfo *inlined = function_registry_retain(exit_guard_function(code, exit));
  ReportLabel guard = label_of_position(inlined ? inlined : code->info, (int32_t)exit->guard_pc);
  fprintf(stderr, "exit at %s, instruction %u: %s (in %s %s)\n", guard.text, exit->guard_pc,
          exit_reason_description(exit->reason), label_of_code_kind(code).text,
          label_of_position(code->info, code->loop_pc).text);
  if (inlined) owner_release(&inlined->script->owner);
}
