// Turns the rows of ir_ops.h into the tables that passes look properties up in.
#include "jit/ir_ops.h"

// The rows name the kinds without their prefix, to stay readable.
enum {
  NONE = IR_KIND_NONE,
  WORD = IR_KIND_WORD,
  FLOAT = IR_KIND_FLOAT,
  VECTOR = IR_KIND_VECTOR,
  ANY = IR_KIND_ANY,
  COMPARED = IR_KIND_COMPARED,
  POINTER = IR_KIND_POINTER,
  OPTIONAL = IR_KIND_OPTIONAL,
  MANY = IR_KIND_MANY,
};

#define WITHOUT_BRACKETS(...) __VA_ARGS__
#define AS_ROW(name, result, operands, properties, description) \
  {properties, result, {WITHOUT_BRACKETS operands}},
const IrOpRow ir_op_rows[IR_OP_COUNT] = {IR_OPS(AS_ROW)};
#undef AS_ROW

#define AS_ROW(name, negation, swapped, type, is_signed) \
  {IF_##negation, IF_##swapped, TYPE_##type, is_signed},
const ConditionRow condition_rows[CONDITION_COUNT] = {CONDITIONS(AS_ROW)};
#undef AS_ROW
