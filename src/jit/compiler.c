// The passes of the compiler, in their order. If a function proves too large for one of them, it is
// compiled once more with all its values kept on the Lua stack (caution.h).
#include "jit/compiler.h"

#include "jit/builder/build.h"
#include "jit/register_allocation.h"
#include "jit/sinking.h"
#include "jit/x64/backend.h"

static bool compile(Arena *arena, const Job *job, Caution caution, Output *output,
                    const IrDump *dump) {
  Graph *graph = build_graph(arena, job, caution);
  if (!graph) return false;
  ir_verify(graph);
  ir_simplify(graph);
  ir_verify(graph);
  if (sink_allocations(graph)) {
    ir_verify(graph);
    ir_simplify(graph);
    ir_verify(graph);
  }
  if (dump) ir_print(graph, dump);
  select_instructions(graph);
  *output = (Output){.sunk_count = (uint32_t)graph->sunk_count};
  return allocate_registers(graph) && generate_machine_code(job, graph, output);
}

bool compile_job(Arena *arena, const Job *job, Output *output, const IrDump *dump) {
  return compile(arena, job, CAUTION_NONE, output, dump) ||
         compile(arena, job, CAUTION_STAY_IN_MEMORY, output, dump);
}
