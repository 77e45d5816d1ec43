// The linker trusts its output: that every symbol names something, and that every patch lies in the
// code. An output that was decoded from bytes is checked here first. Its machine code cannot be
// checked, so it must still come from an archive or a server that the process trusts.
#include "jit/encoding/encoding.h"
#include "jit/target.h"
#include "model/builtins.h"
#include "model/helpers.h"

// One more than the highest index. There is no default, so that a new kind must be listed.
static uint32_t index_limit(SymbolKind kind, const Job *job) {
  switch (kind) {
    case SYMBOL_NONE:
    case SYMBOL_KEY_HASH_SEED:
    case SYMBOL_CODE: return UINT32_MAX;
    case SYMBOL_STRING:
    case SYMBOL_STRING_HASH:
    case SYMBOL_KEY_CHECK:
    case SYMBOL_ATOM_ID: return (uint32_t)job->strings.count;
    case SYMBOL_SHAPE: return (uint32_t)job->shapes.count;
    case SYMBOL_FUNCTION:
    case SYMBOL_FUNCTION_ID: return (uint32_t)job->functions.count;
    case SYMBOL_BUILTIN: return BUILTIN_COUNT;
    case SYMBOL_TABLES: return sizeof(HelperTables);
    case SYMBOL_HELPER: return HELPER_COUNT;
    case SYMBOL_ROUTINE:
    case SYMBOL_ROUTINE_ADDRESS: return ROUTINE_COUNT;
    case SYMBOL_CODE_OFFSET: return 64;
    case SYMBOL_KIND_COUNT: break;
  }
  return 0;
}

static bool is_symbol(Symbol symbol, const Job *job) {
  return symbol.index < index_limit(symbol.kind, job);
}

static bool is_location(Location location, const Output *output) {
  return location == LOCATION_NONE || location < LOCATION_FIRST_CONSTANT + output->constants.count;
}

static bool is_exit(const Exit *exit, const Output *output) {
  return exit->reason < EXIT_REASON_COUNT && is_location(exit->top_count, output) &&
         is_location(exit->guard_function, output) &&
         (int64_t)exit->first_slot + exit->slot_count <= output->exit_slots.count &&
         (int64_t)exit->first_step + exit->step_count <= output->recipe_steps.count;
}

// `inlining` is in range, and so is the function that it names.
static bool is_instruction(uint16_t inlining, uint16_t pc, const Output *output, const Job *job) {
  const JobFunction *function = job->functions.items[output_inlined_function(output, inlining)];
  return function->code && pc < function->length;
}

static bool has_sound_positions(const Output *output, const Job *job) {
  for (int i = 0; i < output->inlined_calls.count; i++) {
    InlinedCall call = output->inlined_calls.items[i];
    if (call.function >= job->functions.count || call.caller > i ||
        !is_instruction(call.caller, call.call_pc, output, job)) {
      return false;
    }
  }
  const CodePosition *positions = output->positions.items;
  for (int i = 0; i < output->positions.count; i++) {
    bool is_in_order = i ? positions[i].offset > positions[i - 1].offset : !positions[i].offset;
    if (!is_in_order || positions[i].offset > (uint32_t)output->bytes.count ||
        positions[i].inlining > output->inlined_calls.count ||
        !is_instruction(positions[i].inlining, positions[i].pc, output, job)) {
      return false;
    }
  }
  return true;
}

const char *output_verify(const Output *output, const Job *job) {
  if (!output->bytes.count || output->first_stub_offset > (int64_t)output->bytes.count) {
    return "code of impossible length";
  }
  if (output->features & ~job->features) return "instructions that the job does not allow";
  for (int i = 0; i < output->relocations.count; i++) {
    Relocation relocation = output->relocations.items[i];
    if (!is_symbol(relocation.symbol, job)) return "symbol out of range";
    int64_t size_bytes = relocation.patch == PATCH_64_BITS
                             ? (int64_t)sizeof(uint64_t)
                             : host_target.patch_bytes[relocation.patch];
    if (!size_bytes) return "unknown kind of patch";
    if (relocation.at + size_bytes > output->bytes.count) return "patch outside the code";
  }
  for (int i = 0; i < output->constants.count; i++) {
    if (!is_symbol(output->constants.items[i].symbol, job)) return "symbol out of range";
  }
  for (int i = 0; i < output->exits.count; i++) {
    if (!is_exit(&output->exits.items[i], output)) return "exit out of range";
  }
  for (int i = 0; i < output->exit_slots.count; i++) {
    ExitSlot slot = output->exit_slots.items[i];
    if (!is_location(slot.tag, output) || !is_location(slot.payload, output)) {
      return "exit out of range";
    }
  }
  for (int i = 0; i < output->recipe_steps.count; i++) {
    RecipeStep step = output->recipe_steps.items[i];
    if (step.kind >= RECIPE_STEP_KIND_COUNT ||
        (step.kind == RECIPE_FIELD && !is_location(step.value, output))) {
      return "exit out of range";
    }
  }
  return has_sound_positions(output, job) ? NULL : "position out of range";
}
