#include "vm/jit/tools/outline.h"

#include "base/memory.h"
#include "model/code_space.h"
#include "vm/jit/routines.h"
#include "vm/labels.h"

// What an OutlineScope points to.
typedef struct ScopeTexts {
  FunctionLabel name;
  ReportLabel chunk;
} ScopeTexts;

// The job still holds the function, so that has its bytecode.
static int32_t line_at(const FunctionInfo *info, uint32_t pc) {
  const Bytecode *bytecode = LOAD_ACQUIRE(info->bytecode);
  return bytecode->lines && pc < bytecode->length ? MAXIMUM(bytecode->lines[pc], 0) : 0;
}

// Tools open the file to show its lines, so a path is given whole.
static const char *file_of(const FunctionInfo *info, ReportLabel *room) {
  const String *name = info->script->chunk_name;
  if (name && name->bytes[0] == '@' && name->bytes[1]) return name->bytes + 1;
  *room = label_of_chunk(info->script);
  return *room->text ? room->text : "?";
}

static const FunctionInfo *info_of(const Output *output, const JobBindings *bindings,
                                   uint16_t inlining) {
  return bindings->functions.items[output_inlined_function(output, inlining)];
}

// Each inlining is the scope with its number.
static void fill_scopes(OutlineScope *scopes, ScopeTexts *texts, const Output *output,
                        const JobBindings *bindings) {
  for (int i = 0; i <= output->inlined_calls.count; i++) {
    const FunctionInfo *info = info_of(output, bindings, (uint16_t)i);
    texts[i].name = label_of_function(info);
    scopes[i] = (OutlineScope){texts[i].name.text, file_of(info, &texts[i].chunk)};
    if (i == 0) continue;
    InlinedCall call = output->inlined_calls.items[i - 1];
    scopes[i].caller = call.caller;
    scopes[i].call_line = line_at(info_of(output, bindings, call.caller), call.call_pc);
  }
}

// Returns how many there are, which is at least one.
static uint32_t fill_runs(OutlineRun *runs, uint32_t size_bytes, const Output *output,
                          const JobBindings *bindings) {
  uint32_t count = 0;
  for (int i = 0; i < output->positions.count; i++) {
    CodePosition position = output->positions.items[i];
    if (position.offset >= size_bytes) break;
    int32_t line = line_at(info_of(output, bindings, position.inlining), position.pc);
    if (count && runs[count - 1].scope == position.inlining && runs[count - 1].line == line)
      continue;
    runs[count++] = (OutlineRun){position.offset, position.inlining, line};
  }
  if (!count) runs[count++] = (OutlineRun){0};
  return count;
}

void outline_code(Code *code, const Output *output, const JobBindings *bindings,
                  uint32_t spare_bytes, void (*use)(Code *code, const CodeOutline *outline)) {
  size_t scope_count = (size_t)output->inlined_calls.count + 1;
  size_t most_runs = (size_t)output->positions.count + 1;
  size_t block_bytes =
      scope_count * (sizeof(OutlineScope) + sizeof(ScopeTexts)) + most_runs * sizeof(OutlineRun);
  OutlineScope *scopes = memory_allocate(MEMORY_SCRATCH, block_bytes);
  if (!scopes) return;
  OutlineRun *runs = (OutlineRun *)(scopes + scope_count);
  fill_scopes(scopes, (ScopeTexts *)(runs + most_runs), output, bindings);
  FunctionLabel name = label_of_code(code);
  uint32_t size_bytes = code->size_bytes - spare_bytes;
  use(code, &(CodeOutline){.name = name.text,
                           .code = code_space_start() + code->offset,
                           .size_bytes = size_bytes,
                           .rule = &compiled_code_unwind_rule,
                           .scopes = scopes,
                           .runs = runs,
                           .scope_count = (uint32_t)scope_count,
                           .run_count = fill_runs(runs, size_bytes, output, bindings)});
  memory_free(MEMORY_SCRATCH, scopes, block_bytes);
}
