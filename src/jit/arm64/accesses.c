// The nodes that have an address: loads and stores, of words, floats and vectors.
//
// The processor may reorder plain accesses, even across a branch that depends on one. So an acquire
// is LDAR and a release STLR, which take their whole address in a register.
#include "jit/arm64/instructions.h"

static void access(Emitter *e, const Node *node, Arm64Access instruction, Register which) {
  if (node->order == ACCESS_PLAIN) {
    return arm64_access(e->a, instruction, which, address_of(e, node, instruction));
  }
  arm64_access_in_order(e->a, instruction, which, compute_address(e, node, SCRATCH));
}

static void store(Emitter *e, const Node *node) {
  Register value = register_or_zero(e, input_of(node, 2), OTHER_SCRATCH);
  Arm64Access of_float = node->width == 4 ? ARM64_SINGLE_STORE : ARM64_FLOAT_STORE;
  access(e, node, is_float_register(value) ? of_float : arm64_store_of(node->width), value);
}

static Arm64Access instruction_to_load(const Node *node) {
  if (node->type == TYPE_FLOAT) return node->width == 4 ? ARM64_SINGLE_LOAD : ARM64_FLOAT_LOAD;
  if (node->op == IR_LOAD) return arm64_load_of(node->width);
  if (node->width == 4) return ARM64_LOAD_SIGNED;
  return node->width == 2 ? ARM64_LOAD_SIGNED_HALF : ARM64_LOAD_SIGNED_BYTE;
}

// Selection has seen to it that there is no index, and that the offset is within reach.
static void store_pair(Emitter *e, const Node *node) {
  Register base = register_of(e, input_of(node, 0), SCRATCH), first, second;
  if (node->inputs[2]->type == TYPE_FLOAT && node->inputs[3]->type == TYPE_FLOAT) {
    first = register_of(e, input_of(node, 2), FLOAT_SCRATCH);
    second = register_of(e, input_of(node, 3), OTHER_FLOAT_SCRATCH);
  } else {
    first = register_or_zero(e, input_of(node, 2), OTHER_SCRATCH);
    second = register_or_zero(e, input_of(node, 3), THIRD_SCRATCH);
  }
  arm64_store_pair(e->a, first, second, at(base, node->offset));
}

static void load_pair(Emitter *e, const Node *node) {
  arm64_load_pair(e->a, SCRATCH, result_of(node),
                  at(register_of(e, input_of(node, 0), SCRATCH), node->offset - 8));
}

void arm64_emit_access(Emitter *e, const Node *node) {
  Register result = result_of(node);
  switch (node->op) {
    case IR_ADDRESS: return take_result(e, node, compute_address(e, node, result));
    case IR_LOAD:
    case IR_LOAD_SIGNED:
      if (node->form == FORM_LOADS_PAIR) return load_pair(e, node);
      return access(e, node, instruction_to_load(node), result);
    case IR_STORE: return node->form == FORM_STORES_PAIR ? store_pair(e, node) : store(e, node);
    case IR_VECTOR_LOAD: return access(e, node, ARM64_VECTOR_LOAD, result);
    case IR_VECTOR_STORE:
      return access(e, node, ARM64_VECTOR_STORE, (Register)input_of(node, 2).place);
    default: assert(!"this target has no instructions for an access");
  }
}
