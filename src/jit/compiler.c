// The passes of the compiler, in their order. Debug builds verify what each of them leaves.
#include "jit/compiler.h"

#include "jit/builder/build.h"
#include "jit/emission/emitter.h"
#include "jit/lowering/lowering.h"
#include "jit/register_verify.h"
#include "jit/sinking.h"
#include "jit/versioning/versioning.h"

static void simplify(Graph *graph) {
  ir_verify(graph);
  ir_simplify(graph);
  ir_verify(graph);
}

static void optimise(const Job *job, Graph *graph, const Target *target) {
  simplify(graph);
  if (sink_allocations(graph)) simplify(graph);
  // A fast loop does many iterations between two exits, so it could not stop for a hook.
  if (job->variant != VARIANT_PLAIN) return;
  if (version_loops(graph, target, target->lane_count(job->features))) simplify(graph);
}

static bool translate(const Job *job, Graph *graph, const Target *target, Output *output) {
  target->select_instructions(graph);
  if (!allocate_registers(graph, target)) return false;
  assert(!find_misallocated_node(graph, target));
  *output = (Output){.sunk_count = (uint32_t)graph->sunk_count};
  return emit_machine_code(job, graph, target, output);
}

static bool compile(Arena *arena, const Job *job, Caution caution, Output *output,
                    const IrDump *dump) {
  Graph *graph = build_graph(arena, job, caution);
  if (!graph) return false;
  optimise(job, graph, &host_target);
  if (dump && dump->shows_optimised) ir_print(graph, "IR", dump);
  lower_graph(graph);
  ir_verify(graph);
  if (dump && dump->shows_lowered) ir_print(graph, "lowered IR", dump);
  return translate(job, graph, &host_target, output);
}

// A function that runs out of spill slots, or is too large in some other way, gets a second try in
// which its values stay on the Lua stack; see caution.h.
bool compile_job(Arena *arena, const Job *job, Output *output, const IrDump *dump) {
  return compile(arena, job, CAUTION_NONE, output, dump) ||
         compile(arena, job, CAUTION_STAY_IN_MEMORY, output, dump);
}
