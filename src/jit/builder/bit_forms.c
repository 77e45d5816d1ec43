// These compute in whole words, of which only the low 32 bits mean anything, and *extend* the sign
// of the result. A form that is given such a result works on the word from before that, so a chain
// of them extends only the values that something else uses.
#include "jit/builder/bit_forms.h"

#include "jit/builder/slots.h"

static bool is_shift_by_32(const Node *node, IrOp op) {
  return node->op == op && ir_is_integer(node->inputs[1], 32);
}

static Node *extended(const Context *c, Node *word) {
  return node_with(c, IR_SHIFT_SIGNED, node_with(c, IR_SHIFT_LEFT, word, 32), 32);
}

static Node *unextended(Node *word) {
  bool is_extension =
      is_shift_by_32(word, IR_SHIFT_SIGNED) && is_shift_by_32(word->inputs[0], IR_SHIFT_LEFT);
  return is_extension ? word->inputs[0]->inputs[0] : word;
}

// Floats from 2^52 to 2^53 are the integers, so adding one from the middle of that range rounds a
// smaller number, and leaves its low bits in those of the sum.
static Node *bits_of_float(const Context *c, const DirectCall *direct, Node *number) {
  Node *magnitude = node_with(c, IR_SHIFT_LEFT, node_as_word(c, number), 1);
  int64_t limit = (int64_t)((Payload){.number = 0x1p51}.bits << 1);
  direct_require(c, direct, test_word(c, magnitude, IF_BELOW, limit));
  return node_as_word(c, node_compute(c, IR_FLOAT_ADD, number, node_float(c, 0x1.8p52)));
}

// Arguments are numbered from 0. Strings and huge floats are left to the ordinary function.
static Node *argument_bits(const Context *c, const DirectCall *direct, int index) {
  Operand value = slot_get(c, direct->call->slot + 1 + index);
  Join others = {0}, done = {0};
  if (path_branch_rarely(c, tag_is_not(c, value, TAG_INTEGER), &others)) {
    path_send_word(c, unextended(node_as_word(c, value.payload)), &done);
  }
  if (path_resume(c, &others) && direct_require(c, direct, tag_is(c, value, TAG_FLOAT))) {
    path_send_word(c, bits_of_float(c, direct, node_as_float(c, value.payload)), &done);
  }
  return path_receive_word(c, &done);
}

static bool is_small_mask(const Node *node) {
  return ir_is_constant(node) && (uint64_t)node->integer <= INT32_MAX;
}

static void give_bits(const Context *c, const DirectCall *direct, Node *word) {
  bool is_extended = word->op == IR_AND && is_small_mask(word->inputs[1]);
  give_unboxed(c, direct, is_extended ? word : extended(c, word));
}

void inline_bit_tobit(const Context *c, const DirectCall *direct) {
  give_bits(c, direct, argument_bits(c, direct, 0));
}

void inline_bit_bnot(const Context *c, const DirectCall *direct) {
  give_bits(c, direct, node_with(c, IR_XOR, argument_bits(c, direct, 0), -1));
}

void inline_bit_bswap(const Context *c, const DirectCall *direct) {
  Node *swapped = node_compute(c, IR_SWAP_BYTES, argument_bits(c, direct, 0), NULL);
  give_unboxed(c, direct, node_with(c, IR_SHIFT_SIGNED, swapped, 32));
}

// ---- Any number of arguments ----

static void combine(const Context *c, const DirectCall *direct, IrOp op) {
  Node *word = argument_bits(c, direct, 0);
  for (int index = 1; index < fixed_argument_count(c, direct->call); index++) {
    word = node_compute(c, op, word, argument_bits(c, direct, index));
  }
  give_bits(c, direct, word);
}

void inline_bit_band(const Context *c, const DirectCall *direct) { combine(c, direct, IR_AND); }
void inline_bit_bor(const Context *c, const DirectCall *direct) { combine(c, direct, IR_OR); }
void inline_bit_bxor(const Context *c, const DirectCall *direct) { combine(c, direct, IR_XOR); }

// ---- Shifts and rotations ----

static Node *shift_count(const Context *c, const DirectCall *direct) {
  return node_with(c, IR_AND, argument_bits(c, direct, 1), 31);
}

// The first argument, in the upper half of a word whose lower half is zero.
static Node *raised_argument(const Context *c, const DirectCall *direct) {
  return node_with(c, IR_SHIFT_LEFT, argument_bits(c, direct, 0), 32);
}

void inline_bit_lshift(const Context *c, const DirectCall *direct) {
  Node *word = argument_bits(c, direct, 0);
  give_bits(c, direct, node_compute(c, IR_SHIFT_LEFT, word, shift_count(c, direct)));
}

// Any count but zero clears the sign.
void inline_bit_rshift(const Context *c, const DirectCall *direct) {
  Node *raised = raised_argument(c, direct), *count = shift_count(c, direct);
  Node *word = node_compute(c, IR_SHIFT_RIGHT, raised, node_with(c, IR_ADD, count, 32));
  give_unboxed(c, direct, ir_is_constant(count) && count->integer ? word : extended(c, word));
}

void inline_bit_arshift(const Context *c, const DirectCall *direct) {
  Node *raised = raised_argument(c, direct);
  Node *count = node_with(c, IR_ADD, shift_count(c, direct), 32);
  give_unboxed(c, direct, node_compute(c, IR_SHIFT_SIGNED, raised, count));
}

// A word with the same bits in both halves has every rotation of them somewhere inside it.
static Node *doubled_argument(const Context *c, const DirectCall *direct) {
  Node *raised = raised_argument(c, direct);
  return node_compute(c, IR_OR, raised, node_with(c, IR_SHIFT_RIGHT, raised, 32));
}

void inline_bit_rol(const Context *c, const DirectCall *direct) {
  Node *doubled = doubled_argument(c, direct);
  Node *shifted = node_compute(c, IR_SHIFT_LEFT, doubled, shift_count(c, direct));
  give_unboxed(c, direct, node_with(c, IR_SHIFT_SIGNED, shifted, 32));
}

void inline_bit_ror(const Context *c, const DirectCall *direct) {
  Node *doubled = doubled_argument(c, direct);
  give_bits(c, direct, node_compute(c, IR_SHIFT_RIGHT, doubled, shift_count(c, direct)));
}
