// The back end for arm64, as the rest of the compiler sees it. This file has the Target, and sends
// each node to the file that knows it.
#include "jit/arm64/instructions.h"

// The compiler uses nothing beyond Armv8.0.
static ProcessorFeatures find_features(void) { return 0; }

static void emit_node(Emitter *e, const Node *node) {
  unsigned properties = ir_properties(node);
  if (node->op == IR_THREAD) return take_result(e, node, THREAD);
  if (properties & IR_ADDRESSES) return arm64_emit_access(e, node);
  if (properties & IR_ON_VECTORS) return arm64_emit_vector_node(e, node);
  if (properties & IR_PURE) return arm64_emit_arithmetic(e, node);
  arm64_emit_transfer(e, node);
}

static void emit_jump(Emitter *e, Label *label) { arm64_jump(e->a, label); }

const Target host_target = {
    .word_registers = WORD_REGISTERS,
    .float_registers = FLOAT_REGISTERS,
    .volatile_registers = VOLATILE_REGISTERS,
    .waiting_register = SCRATCH,
    .waiting_vector_register = FLOAT_SCRATCH,

    .find_features = find_features,
    .lane_count = arm64_lane_count,

    .select_instructions = arm64_select_instructions,
    .registers_lost_at = arm64_registers_lost_at,
    .preferred_for_result = arm64_preferred_for_result,
    .input_need = arm64_input_need,

    .emit_node = emit_node,
    .emit_move = arm64_emit_move,
    .emit_jump = emit_jump,
    .emit_branch = arm64_emit_branch,
    .emit_poll = arm64_emit_poll,
    .emit_tail = arm64_emit_tail,
    .bind = arm64_bind,
    .align = arm64_align,
    .loop_alignment = 16,
    .near_reach_bytes = NEAR_REACH_BYTES,
    .exit_stub_bytes = EXIT_STUB_BYTES,
    .exit_lead_bytes = EXIT_LEAD_BYTES,

    .patch_bytes = {[PATCH_BRANCH] = INSTRUCTION_BYTES},
    .patch = arm64_patch,
    // ldr x16, #8; br x16
    .veneer = {.jump = {0x50, 0x00, 0x00, 0x58, 0x00, 0x02, 0x1f, 0xd6}},
    .needs_cores_synchronised = true,

    .word_result_register = X0,
    .float_result_register = D0,

    .capstone_architecture = 1,  // CS_ARCH_ARM64
    .capstone_mode = 0,          // CS_MODE_LITTLE_ENDIAN
};
