// The back end for x86-64, as the rest of the compiler sees it. This file has the Target, sends
// each node to the file that knows it, and does the few that need only a line: loads and stores.
#include "jit/x64/instructions.h"

// For AVX2 this also asks whether the system saves the YMM registers.
static ProcessorFeatures find_features(void) {
  __builtin_cpu_init();
  return (__builtin_cpu_supports("sse4.1") ? FEATURE_SSE4_1 : 0) |
         (__builtin_cpu_supports("avx2") ? FEATURE_AVX2 : 0);
}

// ---- Nodes ----

// The processor keeps loads in order, and stores too, so acquire and release take nothing more.
static void load(Emitter *e, const Node *node) {
  X64Instruction of_float = node->width == 4 ? X64_SINGLE_LOAD : X64_FLOAT_LOAD;
  X64Instruction instruction = node->type == TYPE_FLOAT ? of_float
                               : node->width == 1       ? X64_LOAD_BYTE
                               : node->width == 2       ? X64_LOAD_HALF
                                                        : X64_LOAD;
  x64_sized(e->a, instruction, node->width, result_of(node), address_of(e, node, 1));
}

static void load_signed(Emitter *e, const Node *node) {
  X64Instruction instruction = node->width == 1   ? X64_LOAD_SIGNED_BYTE
                               : node->width == 2 ? X64_LOAD_SIGNED_HALF
                                                  : X64_LOAD_SIGNED;
  x64(e->a, instruction, result_of(node), address_of(e, node, 1));
}

static void store(Emitter *e, const Node *node) {
  X64Operand address = address_of(e, node, 1);
  if (node->form == FORM_UNMERGED) return store_value(e, address, node->width, input_of(node, 2));
  x64_immediate(e->a, X64_ADD, node->width, address, (int32_t)node->inputs[2]->integer);
}

static void emit_node(Emitter *e, const Node *node) {
  switch (node->op) {
    case IR_LOAD: return load(e, node);
    case IR_STORE: return store(e, node);
    case IR_LOAD_SIGNED: return load_signed(e, node);
    case IR_ADDRESS: return x64(e->a, X64_ADDRESS, result_of(node), address_of(e, node, 1));
    case IR_THREAD: return x64(e->a, X64_LOAD, result_of(node), running_thread());
    default:
      if (ir_properties(node) & IR_ON_VECTORS) return x64_emit_vector_node(e, node);
      if (ir_properties(node) & IR_PURE) return x64_emit_arithmetic(e, node);
      return x64_emit_transfer(e, node);
  }
}

static void emit_jump(Emitter *e, Label *label) { x64_jump(e->a, ALWAYS_TAKEN, label); }

static void emit_poll(Emitter *e, bool is_pending, Label *label) {
  test_for_interrupt(e->a);
  x64_jump(e->a, is_pending ? ON_NOT_EQUAL : ON_EQUAL, label);
}

// ---- Linking ----

static void patch(uint8_t *field, unsigned kind, uint64_t value, uint32_t field_offset) {
  uint32_t bits;
  memcpy(&bits, field, sizeof bits);
  bits += (uint32_t)value;
  if (kind == PATCH_DISTANCE) bits -= field_offset + (uint32_t)sizeof bits;
  memcpy(field, &bits, sizeof bits);
}

const Target host_target = {
    .word_registers = WORD_REGISTERS,
    .float_registers = FLOAT_REGISTERS,
    .volatile_registers = VOLATILE_REGISTERS,
    .frame_pointer_register = REGISTER_BIT(FRAME_POINTER),
    .waiting_register = SCRATCH,
    .waiting_vector_register = FLOAT_SCRATCH,

    .find_features = find_features,
    .lane_count = x64_lane_count,

    .select_instructions = x64_select_instructions,
    .registers_lost_at = x64_registers_lost_at,
    .preferred_for_result = x64_preferred_for_result,
    .input_need = x64_input_need,

    .emit_node = emit_node,
    .emit_move = x64_emit_move,
    .emit_jump = emit_jump,
    .emit_branch = x64_emit_branch,
    .emit_poll = emit_poll,
    .emit_tail = x64_emit_tail,
    .bind = x64_bind,
    .align = x64_align,
    .loop_alignment = 16,
    .near_reach_bytes = INT32_MAX,
    .exit_stub_bytes = EXIT_STUB_BYTES,
    .exit_lead_bytes = 2 * sizeof(uint64_t),

    .patch_bytes = {[PATCH_32_BITS] = 4, [PATCH_DISTANCE] = 4},
    .patch = patch,
    // jmp [rip + 2], and two breakpoints.
    .veneer = {.jump = {0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc}},

    .word_result_register = RAX,
    .float_result_register = XMM0,

    .capstone_architecture = 3,  // CS_ARCH_X86
    .capstone_mode = 1 << 3,     // CS_MODE_64
};
