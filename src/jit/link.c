// Linking makes a Code from an Output. The tables that exits read are copied into one block of
// memory behind the Code, and each symbol's value is patched into the instructions. The
// functions that were inlined are pinned, since an exit may resume in their bytecode.
#include "jit/link.h"

#include "base/counters.h"
#include "base/memory.h"
#include "jit/features.h"
#include "model/code_space.h"
#include "model/retirement.h"
#include "model/runtime.h"
#include "platform/process.h"

typedef struct Linker {
  const JobBindings *bindings;
  const Machine *machine;
  const Code *code;
  CodePlace place;
} Linker;

static uint64_t value_of(const Linker *linker, Symbol symbol) {
  const JobBindings *bindings = linker->bindings;
  uint32_t index = symbol.index, head = linker->place.head_offset;
  switch (symbol.kind) {
    case SYMBOL_STRING: return (uintptr_t)bindings->strings.items[index];
    case SYMBOL_STRING_HASH: return bindings->strings.items[index]->hash;
    case SYMBOL_KEY_CHECK: return key_check(bindings->strings.items[index]->hash, TAG_STRING);
    case SYMBOL_KEY_HASH_SEED: return runtime.key_hash_seed;
    case SYMBOL_ATOM_ID: return string_atom_id(bindings->strings.items[index]);
    case SYMBOL_SHAPE: return (uintptr_t)bindings->shapes.items[index];
    case SYMBOL_FUNCTION: return (uintptr_t)bindings->functions.items[index];
    case SYMBOL_FUNCTION_ID: return bindings->functions.items[index]->id;
    case SYMBOL_BUILTIN: return (uintptr_t)runtime.libraries.builtins[index];
    case SYMBOL_TABLES: return (uintptr_t)&linker->machine->tables + index;
    case SYMBOL_HELPER: return head + offsetof(Veneers, helpers) + index * sizeof(Veneer);
    case SYMBOL_ROUTINE: return head + offsetof(Veneers, routines) + index * sizeof(Veneer);
    case SYMBOL_ROUTINE_ADDRESS: return linker->machine->veneers.routines[index].address;
    case SYMBOL_CODE: return (uintptr_t)linker->code;
    case SYMBOL_CODE_OFFSET: return (uint64_t)linker->place.offset << index;
    default: return 0;
  }
}

static void add_to_64_bits(uint8_t *field, uint64_t value) {
  uint64_t bits;
  memcpy(&bits, field, sizeof bits);
  bits += value;
  memcpy(field, &bits, sizeof bits);
}

static void patch_code(const Linker *linker, Output *output) {
  for (int i = 0; i < output->relocations.count; i++) {
    Relocation relocation = output->relocations.items[i];
    uint8_t *field = output->bytes.items + relocation.at;
    uint64_t value = value_of(linker, relocation.symbol);
    if (relocation.patch == PATCH_64_BITS) {
      add_to_64_bits(field, value);
    } else {
      host_target.patch(field, relocation.patch, value, linker->place.offset + relocation.at);
    }
  }
}

// Takes the next `size_bytes` of a block, and copies `items` there unless that is NULL.
static void *append(char **cursor, const void *items, size_t size_bytes) {
  void *start = *cursor;
  if (items) memcpy(start, items, size_bytes);
  *cursor += size_bytes;
  return start;
}

// A caller comes before its callees, so its own frame is known already.
static void fill_inlined_frames(InlinedFrame *frames, const Output *output, const Job *job,
                                const JobBindings *bindings) {
  for (int i = 0; i < output->inlined_calls.count; i++) {
    InlinedCall call = output->inlined_calls.items[i];
    const JobFunction *caller = job->functions.items[output_inlined_function(output, call.caller)];
    frames[i] = (InlinedFrame){.caller = call.caller, .call_pc = call.call_pc};
    if (caller->code[call.call_pc].opcode == OP_TAIL_CALL) {
      frames[i] = call.caller ? frames[call.caller - 1] : (InlinedFrame){.caller = INLINING_NONE};
      frames[i].is_tail_called = true;
    }
    frames[i].info = bindings->functions.items[call.function];
  }
}

Code *link_unwritten(Output *output, const Job *job, const JobBindings *bindings,
                     const Machine *machine) {
  // The output may have been compiled for another process, by an archive's builder or a server.
  if (output->features && output->features & ~usable_features()) {
    counter_increment(COUNTER_JIT_UNSUITED);
    return NULL;
  }
  size_t constant_bytes = (size_t)output->constants.count * sizeof(uint64_t);
  size_t frame_bytes =
      job->has_sample_points ? (size_t)output->inlined_calls.count * sizeof(InlinedFrame) : 0;
  size_t exit_bytes = (size_t)output->exits.count * sizeof(Exit);
  size_t pinned_bytes = (size_t)job->functions.count * sizeof(CalleeId);
  size_t slot_bytes = (size_t)output->exit_slots.count * sizeof(ExitSlot);
  size_t step_bytes = (size_t)output->recipe_steps.count * sizeof(RecipeStep);
  size_t metadata_bytes = sizeof(Code) + constant_bytes + frame_bytes + exit_bytes + pinned_bytes +
                          slot_bytes + step_bytes;
  Code *code = memory_allocate(MEMORY_CODE, metadata_bytes);
  if (!code) return NULL;
  char *cursor = (char *)(code + 1);
  uint64_t *constants = append(&cursor, NULL, constant_bytes);
  InlinedFrame *frames = append(&cursor, NULL, frame_bytes);
  if (frame_bytes) fill_inlined_frames(frames, output, job, bindings);
  const Exit *exits = append(&cursor, output->exits.items, exit_bytes);
  CalleeId *pinned = append(&cursor, NULL, pinned_bytes);
  const RecipeStep *steps = append(&cursor, output->recipe_steps.items, step_bytes);
  CodePlace place =
      code_space_allocate((size_t)output->bytes.count, &machine->veneers, sizeof machine->veneers);
  *code = (Code){.info = bindings->functions.items[0],
                 .loop_pc = job->loop_pc,
                 .variant = (uint8_t)job->variant,
                 .has_sample_points = job->has_sample_points,
                 .offset = place.offset,
                 .size_bytes = (uint32_t)output->bytes.count,
                 .first_stub_offset = output->first_stub_offset,
                 .metadata_bytes = metadata_bytes,
                 .constants = constants,
                 .exits = exits,
                 .exit_slots = append(&cursor, output->exit_slots.items, slot_bytes),
                 .recipe_steps = steps,
                 .inlined_frames = frames,
                 .pinned = pinned};

  Linker linker = {bindings, machine, code, place};
  for (int i = 0; i < output->constants.count; i++) {
    constants[i] =
        output->constants.items[i].bits + value_of(&linker, output->constants.items[i].symbol);
  }
  if (!code->offset || !interned_set_add_all(&code->interned, &bindings->interned)) {
    code_free(code);
    return NULL;
  }
  patch_code(&linker, output);
  for (int i = 1; i < job->functions.count; i++) {
    if (!job->functions.items[i]->code) continue;
    function_pin(bindings->functions.items[i]);
    pinned[code->pinned_count++] = bindings->functions.items[i]->id;
  }
  return code;
}

// A system that cannot synchronise the cores now will not be able to later.
bool link_write(uint32_t offset, const void *bytes, size_t size_bytes) {
  if (!code_space_write(offset, bytes, size_bytes)) return false;
  if (!host_target.needs_cores_synchronised || !process_may_have_threads()) return true;
  bool is_visible = process_synchronise_cores();
  if (!is_visible) code_space_deny();
  return is_visible;
}

Code *link_code(Output *output, const Job *job, const JobBindings *bindings,
                const Machine *machine) {
  Code *code = link_unwritten(output, job, bindings, machine);
  if (!code || link_write(code->offset, output->bytes.items, code->size_bytes)) return code;
  code_free(code);
  return NULL;
}
