// Generates arithmetic and comparisons. Most operators have several instructions: one for two
// registers, and *short forms* that hold an operand as a small immediate or as the index of a
// constant. This file chooses the form that Lua 5.4 would, and sets the flags by which a metamethod
// still gets the operands as the source wrote them.
#include "front/generator.h"
#include "front/standard_code.h"
#include "model/arithmetic.h"

static bool is_integer(const Expression *expression) {
  return expression->kind == EXPRESSION_CONSTANT && expression->value.tag == TAG_INTEGER;
}

static bool is_small_integer(const Expression *expression) {
  return is_integer(expression) && standard_fits_immediate(expression->value.as.integer);
}

static bool is_negatable(const Expression *expression) {
  return is_small_integer(expression) && standard_fits_immediate(-expression->value.as.integer);
}

// Comparisons also take a float with a small whole value.
static bool is_small_number(const Expression *expression) {
  int64_t integer;
  return expression_is_number(expression) && number_to_integer(expression->value, &integer) &&
         standard_fits_immediate(integer);
}

static int immediate_of(const Expression *expression) {
  return (int)number_to_float(expression->value);
}

#define AS_OPCODE(name, ...) [ARITHMETIC_##name] = OP_##name,
static const uint8_t opcode_with_registers[] = {ARITHMETIC_OPERATORS(AS_OPCODE)};
#undef AS_OPCODE

// The shifts have no such form.
static const uint8_t opcode_with_constant[] = {
    [ARITHMETIC_ADD] = OP_ADD_CONSTANT,
    [ARITHMETIC_SUBTRACT] = OP_SUBTRACT_CONSTANT,
    [ARITHMETIC_MULTIPLY] = OP_MULTIPLY_CONSTANT,
    [ARITHMETIC_MODULO] = OP_MODULO_CONSTANT,
    [ARITHMETIC_POWER] = OP_POWER_CONSTANT,
    [ARITHMETIC_DIVIDE] = OP_DIVIDE_CONSTANT,
    [ARITHMETIC_FLOOR_DIVIDE] = OP_FLOOR_DIVIDE_CONSTANT,
    [ARITHMETIC_AND] = OP_AND_CONSTANT,
    [ARITHMETIC_OR] = OP_OR_CONSTANT,
    [ARITHMETIC_XOR] = OP_XOR_CONSTANT,
};

// An instruction that takes one operand from a register and has the other in itself.
typedef struct ShortForm {
  Opcode opcode;
  int flags;
  Expression *variable;  // NULL if there is no such form
  int number;
} ShortForm;

static ShortForm choose_shift(Arithmetic operation, Expression *left, Expression *right) {
  if (operation == ARITHMETIC_SHIFT_RIGHT) {
    if (!is_small_integer(right)) return (ShortForm){0};
    return (ShortForm){OP_SHIFT_RIGHT_IMMEDIATE, 0, left, immediate_of(right)};
  }
  if (is_small_integer(left)) {
    return (ShortForm){OP_SHIFT_LEFT_OF_IMMEDIATE, 0, right, immediate_of(left)};
  }
  if (!is_negatable(right)) return (ShortForm){0};
  return (ShortForm){OP_SHIFT_RIGHT_IMMEDIATE, FLAG_NEGATED, left, -immediate_of(right)};
}

static ShortForm choose_short_form(Generator *generator, const Expression *arithmetic) {
  Arithmetic operation = arithmetic->operation;
  if (operation == ARITHMETIC_SHIFT_LEFT || operation == ARITHMETIC_SHIFT_RIGHT) {
    return choose_shift(operation, arithmetic->left, arithmetic->right);
  }

  bool is_bitwise = arithmetic_has(operation, ARITHMETIC_IS_BITWISE);
  bool (*can_embed)(const Expression *) = is_bitwise ? is_integer : expression_is_number;
  bool is_swapped = arithmetic_has(operation, ARITHMETIC_COMMUTES) && can_embed(arithmetic->left);
  Expression *variable = is_swapped ? arithmetic->right : arithmetic->left;
  Expression *constant = is_swapped ? arithmetic->left : arithmetic->right;
  int flags = is_swapped ? FLAG_SWAPPED : 0;
  if (!can_embed(constant)) return (ShortForm){0};
  if (operation == ARITHMETIC_ADD && is_small_integer(constant)) {
    return (ShortForm){OP_ADD_IMMEDIATE, flags, variable, immediate_of(constant)};
  }
  if (operation == ARITHMETIC_SUBTRACT && is_negatable(constant)) {
    return (ShortForm){OP_ADD_IMMEDIATE, FLAG_NEGATED, variable, -immediate_of(constant)};
  }
  int index = generator_constant_operand(generator, constant->value);
  if (index == NO_OPERAND) return (ShortForm){0};
  return (ShortForm){opcode_with_constant[operation], flags, variable, index};
}

// A number on the left is not loaded until the right operand has been evaluated, in case it can go
// in the instruction. If it is loaded after all, that belongs to the right operand's line.
static void delay_left(Expression *binary) { binary->left->use = binary->right->use; }

static void evaluate_unless_number(Generator *generator, Expression *operand) {
  if (!expression_is_number(operand)) generate_operand(generator, operand);
}

// Out of line, so that its frame is not on the C stack while nested operands are evaluated.
static NOINLINE void emit_arithmetic(Generator *generator, Expression *arithmetic, int target) {
  ShortForm form = choose_short_form(generator, arithmetic);
  if (form.variable) {
    int operand = generate_operand(generator, form.variable);
    emit(generator, arithmetic->line, form.opcode, form.flags, target, operand, form.number);
    return;
  }
  int right = generate_operand(generator, arithmetic->right);
  int left = generate_operand(generator, arithmetic->left);
  emit(generator, arithmetic->line, opcode_with_registers[arithmetic->operation], 0, target, left,
       right);
}

void generate_arithmetic(Generator *generator, Expression *arithmetic, int target) {
  if (expression_is_number(arithmetic->left)) delay_left(arithmetic);
  evaluate_unless_number(generator, arithmetic->left);
  evaluate_unless_number(generator, arithmetic->right);
  emit_arithmetic(generator, arithmetic, target);
}

static void emit_immediate_test(Generator *generator, int32_t line, Opcode opcode, int flags,
                                Expression *variable, const Expression *number) {
  if (number->value.tag == TAG_FLOAT) flags |= FLAG_FLOAT;
  emit(generator, line, opcode, flags, generate_operand(generator, variable), immediate_of(number),
       0);
}

static void generate_equality(Generator *generator, Expression *comparison, int flags) {
  Expression *first = comparison->left;
  Expression *second = comparison->right;
  if (expression_is_number(first) ||
      generate_constant_or_operand(generator, first).flags == FLAG_CONSTANT) {
    delay_left(comparison);
    first = comparison->right;
    second = comparison->left;
  }
  int tested = generate_operand(generator, first);
  if (is_small_number(second)) {
    emit_immediate_test(generator, comparison->line, OP_EQUAL_IMMEDIATE, flags, first, second);
    return;
  }
  EitherOperand other = generate_constant_or_operand(generator, second);
  Opcode opcode = other.flags == FLAG_CONSTANT ? OP_EQUAL_CONSTANT : OP_EQUAL;
  emit(generator, comparison->line, opcode, flags, tested, other.index, 0);
}

static void generate_order(Generator *generator, Expression *comparison, int flags) {
  if (is_small_number(comparison->left)) {
    delay_left(comparison);
  } else {
    generate_operand(generator, comparison->left);
  }
  Comparison order = comparison->operation;
  bool is_reversed = order == COMPARE_GREATER || order == COMPARE_GREATER_EQUAL;
  bool or_equal = order == COMPARE_LESS_EQUAL || order == COMPARE_GREATER_EQUAL;
  Expression *lower = is_reversed ? comparison->right : comparison->left;
  Expression *upper = is_reversed ? comparison->left : comparison->right;
  int32_t line = comparison->line;
  if (is_small_number(upper)) {
    Opcode opcode = or_equal ? OP_LESS_EQUAL_IMMEDIATE : OP_LESS_IMMEDIATE;
    emit_immediate_test(generator, line, opcode, flags, lower, upper);
  } else if (is_small_number(lower)) {
    Opcode opcode = or_equal ? OP_GREATER_EQUAL_IMMEDIATE : OP_GREATER_IMMEDIATE;
    emit_immediate_test(generator, line, opcode, flags, upper, lower);
  } else {
    int a = generate_operand(generator, lower);
    int b = generate_operand(generator, upper);
    emit(generator, line, or_equal ? OP_LESS_EQUAL : OP_LESS, flags, a, b, 0);
  }
}

void generate_comparison(Generator *generator, Expression *comparison, bool expected) {
  int flags = expected != comparison->is_negated ? FLAG_EXPECTED : 0;
  generate_left_chain(generator, comparison);
  if (comparison->operation == COMPARE_EQUAL) {
    generate_equality(generator, comparison, flags);
  } else {
    generate_order(generator, comparison, flags);
  }
}
