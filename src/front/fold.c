// Builds the nodes of operators, and works out those whose operands are constant. What is folded
// decides which <const> variables need no register, so it must be exactly what Lua 5.4 folds.
#include "front/parser.h"
#include "model/arithmetic.h"

// Leaves the result in `left`. Errors are left to run time; so are NaN and float zeros, which
// keeps every constant equal to itself and to no other.
static bool fold_numbers(Arithmetic operation, Expression *left, const Expression *right) {
  if (!expression_is_number(left) || !expression_is_number(right)) return false;
  bool divides =
      operation == ARITHMETIC_DIVIDE || arithmetic_has(operation, ARITHMETIC_REJECTS_ZERO);
  if (divides && number_to_float(right->value) == 0) return false;
  Value result = number_operate(operation, left->value, right->value);
  if (result.tag == TAG_NIL) return false;
  if (result.tag == TAG_FLOAT && (result.as.number == 0 || isnan(result.as.number))) return false;
  left->value = result;
  return true;
}

// Applies `not`. The node is changed in place, because it may be the last of a list that points to
// it.
static void negate(Parser *parser, Expression *expression) {
  for (; expression_is_logical(expression); expression = expression->right) {
    expression->is_negated ^= true;
    expression->yields_booleans = true;
  }
  if (expression->kind == EXPRESSION_COMPARISON) {
    expression->is_negated ^= true;
  } else if (expression->kind == EXPRESSION_CONSTANT) {
    expression->value = value_boolean(!tag_is_truthy(expression->value.tag));
  } else {
    Expression *operand = expression_create(parser, EXPRESSION_UNARY);
    Expression negation = *operand;
    *operand = *expression;
    negation.operation = OP_NOT;
    negation.left = expression_use(parser, operand);
    negation.line = operand->use.line;
    *expression = negation;
  }
}

Expression *fold_unary(Parser *parser, Opcode opcode, Expression *operand, int32_t line) {
  if (opcode == OP_NOT) {
    negate(parser, operand);
    return operand;
  }
  Arithmetic operation = opcode_arithmetic(opcode);
  if (operation != ARITHMETIC_NONE && fold_numbers(operation, operand, operand)) return operand;
  Expression *unary = expression_create(parser, EXPRESSION_UNARY);
  unary->operation = opcode;
  unary->line = line;
  unary->left = expression_use(parser, operand);
  return unary;
}

static Expression *fold_logical(Parser *parser, ExpressionKind kind, Expression *left,
                                Expression *right) {
  if (left->kind == EXPRESSION_CONSTANT &&
      tag_is_truthy(left->value.tag) == (kind == EXPRESSION_AND)) {
    right->is_enclosed = true;
    return right;
  }
  if (left->kind == kind && !left->yields_booleans) {
    left->right->use = left->use;
    left->right->next = right;
    left->right = right;
    return left;
  }
  Expression *logical = expression_create(parser, kind);
  logical->left = left;
  logical->right = left->next = right;
  return logical;
}

Expression *fold_binary(Parser *parser, ExpressionKind kind, int operation, Expression *left,
                        Expression *right, int32_t line) {
  if (kind == EXPRESSION_AND || kind == EXPRESSION_OR)
    return fold_logical(parser, kind, left, right);
  if (kind == EXPRESSION_ARITHMETIC && fold_numbers(operation, left, right)) return left;
  Expression *binary = expression_create(parser, kind);
  binary->operation = (uint8_t)operation;
  binary->line = kind == EXPRESSION_COMPARISON ? right->use.line : line;
  binary->left = left;
  binary->right = right;
  return binary;
}
