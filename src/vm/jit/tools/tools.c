#include "vm/jit/tools/tools.h"

#include "model/code_space.h"
#include "model/code_symbols.h"
#include "vm/jit/tools/jitdump.h"
#include "vm/jit/tools/outline.h"
#include "vm/jit/tools/perf_map.h"
#include "vm/labels.h"

static bool serves_perf(void) { return runtime.options.perf_map || *runtime.options.jitdump; }
static bool needs_outlines(void) { return runtime.options.gdb || *runtime.options.jitdump; }
static uint32_t spare_bytes(void) { return *runtime.options.jitdump ? JITDUMP_ROOM_BYTES : 0; }

void tools_prepare_job(Job *job) {
  job->keeps_frame_pointer = serves_perf();
  job->wants_positions = needs_outlines();
}

void tools_prepare_output(Arena *arena, Output *output) {
  for (uint32_t i = 0; i < spare_bytes(); i++) VECTOR_PUSH(arena, output->bytes, 0);
}

static void use_outline(Code *code, const CodeOutline *outline) {
  if (*runtime.options.jitdump) jitdump_add(outline);
  if (runtime.options.gdb) code_symbols_add(code, outline);
}

void tools_describe(Code *code, const Output *output, const JobBindings *bindings) {
  if (runtime.options.perf_map)
    perf_map_add((uintptr_t)code_space_start() + code->offset, code->size_bytes,
                 label_of_code(code).text);
  if (needs_outlines()) outline_code(code, output, bindings, spare_bytes(), use_outline);
}
