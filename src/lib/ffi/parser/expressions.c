// Evaluates C's integer constant expressions, with C's types and conversions. Signed overflow
// wraps.
//
// What has no value, such as a variable or a division by zero, gives an operand that is not
// constant. That is an error only where a value is needed, so `sizeof`, `&&` and `?:` may pass over
// it.
#include "lib/ffi/parser/parser.h"
#include "vm/foreign/state.h"

static COperand parse_unary(CParser *parser);

// ---- Types and values ----

static ForeignScalar scalar_of(const Userdata *type) { return foreign_type_of(type)->scalar; }

int64_t c_convert_integer(const Userdata *type, int64_t value) {
  if (scalar_of(type) == SCALAR_BOOL) return value != 0;
  unsigned spare_bits = 64 - 8 * (unsigned)foreign_type_of(type)->size_bytes;
  uint64_t high = (uint64_t)value << spare_bits;
  return foreign_scalar_is_signed(scalar_of(type)) ? (int64_t)high >> spare_bits
                                                   : (int64_t)(high >> spare_bits);
}

Userdata *c_type_of_constant(CParser *parser, int64_t value) {
  return foreign_scalar_type(parser->L, value == (int32_t)value    ? SCALAR_INT32
                                        : value == (uint32_t)value ? SCALAR_UINT32
                                                                   : SCALAR_INT64);
}

static COperand integer_operand(CParser *parser, ForeignScalar scalar, uint64_t bits,
                                bool is_constant) {
  Userdata *type = foreign_scalar_type(parser->L, scalar);
  return (COperand){type, c_convert_integer(type, (int64_t)bits), is_constant};
}

static COperand constant_operand(CParser *parser, int64_t value) {
  return (COperand){c_type_of_constant(parser, value), value, true};
}

// The type of an operand after C's integer promotions.
static ForeignScalar promoted(CParser *parser, const COperand *operand) {
  ForeignScalar scalar = scalar_of(operand->type);
  c_require(parser, foreign_scalar_is_integer(scalar), "integer operand expected");
  return MAXIMUM(scalar, SCALAR_INT32);
}

// Of the four promoted types, C's usual arithmetic conversions choose the later.
static_assert(SCALAR_UINT16 < SCALAR_INT32 && SCALAR_INT32 < SCALAR_UINT32 &&
                  SCALAR_UINT32 < SCALAR_INT64 && SCALAR_INT64 < SCALAR_UINT64,
              "the integers are in the order of their ranks");
static ForeignScalar common_type(CParser *parser, const COperand *a, const COperand *b) {
  ForeignScalar first = promoted(parser, a), second = promoted(parser, b);
  return MAXIMUM(first, second);
}

// ---- Operands ----

static COperand parse_name(CParser *parser) {
  lua_State *L = parser->L;
  String *name = parser->token.name;
  Value value = value_nil();
  if (parser->constants && parser->constants->table) {
    READING(L->isolate);
    value = table_get_string(parser->constants->table, name);
  }
  Userdata *type = value.tag == TAG_INTEGER ? c_type_of_constant(parser, value.as.integer)
                                            : c_find_type(parser, STATE_SYMBOLS, name);
  if (value.tag != TAG_INTEGER) value = c_find(parser, STATE_CONSTANTS, name);
  // The length of an array that is a parameter may name an earlier parameter.
  if (!type && parser->parameter_depth) type = foreign_scalar_type(L, SCALAR_INT32);
  c_require(parser, type, "undeclared name");
  c_advance(parser);
  bool is_constant = value.tag == TAG_INTEGER;
  return (COperand){type, is_constant ? value.as.integer : 0, is_constant};
}

static COperand dereference(CParser *parser, const Userdata *type) {
  c_require(parser, scalar_of(type) == SCALAR_POINTER || foreign_kind(type) == FOREIGN_KIND_ARRAY,
            "pointer or array expected");
  return (COperand){.type = foreign_element(type)};
}

// Reads the name of a field or a scoped constant, and adds the offset of a field to
// `*offset_bytes`.
static COperand parse_member(CParser *parser, Userdata *record, uint64_t *offset_bytes) {
  c_require(parser, foreign_is_record(record), "struct or union expected");
  c_require(parser, parser->token.kind == TOKEN_C_NAME, "name expected");
  int position = foreign_find_member(parser->L, record, parser->token.name);
  Value constant = foreign_find_constant(parser->L, record, parser->token.name);
  c_require(parser, position >= 0 || constant.tag == TAG_INTEGER, "no such member");
  c_advance(parser);
  if (position < 0) return constant_operand(parser, constant.as.integer);
  *offset_bytes += foreign_member(record, position)->offset_bytes;
  return (COperand){.type = foreign_member_type(record, position)};
}

// Parses any `.name`, `->name` and `[index]` after an operand. `*offset_bytes` follows them, for
// the sake of `offsetof`.
static COperand parse_selectors(CParser *parser, COperand operand, uint64_t *offset_bytes) {
  for (;;) {
    if (c_accept(parser, '.')) {
      operand = parse_member(parser, operand.type, offset_bytes);
    } else if (c_accept(parser, TOKEN_C_ARROW)) {
      operand = parse_member(parser, dereference(parser, operand.type).type, offset_bytes);
    } else if (c_accept(parser, '[')) {
      operand = dereference(parser, operand.type);
      uint64_t index = (uint64_t)c_parse_constant(parser).value;
      *offset_bytes += index * foreign_type_of(operand.type)->size_bytes;
      c_expect(parser, ']');
    } else {
      return operand;
    }
  }
}

static COperand parse_postfix(CParser *parser, COperand operand) {
  return parse_selectors(parser, operand, &(uint64_t){0});
}

static NOINLINE COperand parse_offsetof(CParser *parser) {
  c_expect(parser, '(');
  Userdata *record = c_parse_type_name(parser);
  c_expect(parser, ',');
  uint64_t offset_bytes = 0;
  parse_selectors(parser, parse_member(parser, record, &offset_bytes), &offset_bytes);
  c_expect(parser, ')');
  return integer_operand(parser, SCALAR_UINT64, offset_bytes, true);
}

// This and the next start after the `(`.
static COperand parse_parenthesised(CParser *parser) {
  COperand operand = c_parse_expression(parser);
  c_expect(parser, ')');
  return parse_postfix(parser, operand);
}

static NOINLINE COperand parse_cast(CParser *parser) {
  Userdata *type = c_parse_type_name(parser);
  c_expect(parser, ')');
  COperand operand = parse_unary(parser);
  if (!foreign_scalar_is_integer(scalar_of(type))) return (COperand){.type = type};
  return (COperand){type, c_convert_integer(type, operand.value), operand.is_constant};
}

Userdata *c_parse_type_operand(CParser *parser) {
  if (!c_accept(parser, '(')) return parse_unary(parser).type;
  if (!c_starts_type(parser)) return parse_parenthesised(parser).type;
  Userdata *type = c_parse_type_name(parser);
  c_expect(parser, ')');
  return type;
}

static NOINLINE COperand parse_measure(CParser *parser, bool is_size) {
  const Userdata *type = c_parse_type_operand(parser);
  if (foreign_kind(type) == FOREIGN_KIND_REFERENCE) type = foreign_element(type);
  const ForeignType *layout = foreign_type_of(type);
  c_require(parser, !is_size || !(layout->flags & (FOREIGN_IS_INCOMPLETE | FOREIGN_IS_VARIABLE)),
            "size of type is unknown");
  return integer_operand(parser, SCALAR_UINT64,
                         is_size ? layout->size_bytes : layout->alignment_bytes, true);
}

static NOINLINE COperand parse_primary(CParser *parser) {
  const CToken *token = &parser->token;
  if (token->kind == TOKEN_C_NAME) return parse_postfix(parser, parse_name(parser));
  if (token->kind == TOKEN_C_STRING) {
    int64_t length = (int64_t)c_read_strings(parser, NULL, 0) + 1;
    Userdata *type = c_array_of(parser, foreign_scalar_type(parser->L, SCALAR_INT8), length);
    return parse_postfix(parser, (COperand){.type = type});
  }
  c_require(parser, token->kind != TOKEN_C_OTHER_NUMBER, "malformed integer");
  c_require(parser, token->kind == TOKEN_C_INTEGER, "expression expected");
  COperand operand =
      integer_operand(parser, (ForeignScalar)token->detail, (uint64_t)token->integer, true);
  c_advance(parser);
  return operand;
}

static NOINLINE COperand apply_unary(CParser *parser, int kind, COperand operand) {
  if (kind == TOKEN_C_IGNORED) return operand;
  if (kind == '*') return dereference(parser, operand.type);
  if (kind == '&') return (COperand){.type = foreign_pointer_to(parser->L, operand.type)};
  ForeignScalar scalar = promoted(parser, &operand);
  uint64_t bits = (uint64_t)operand.value;
  if (kind == '!') return integer_operand(parser, SCALAR_INT32, !bits, operand.is_constant);
  bits = kind == '-' ? -bits : kind == '~' ? ~bits : bits;
  return integer_operand(parser, scalar, bits, operand.is_constant);
}

static COperand parse_unary(CParser *parser) {
  c_enter(parser);
  int kind = parser->token.kind;
  COperand operand;
  if (c_accept(parser, '(')) {
    operand = c_starts_type(parser) ? parse_cast(parser) : parse_parenthesised(parser);
  } else if (c_accept(parser, TOKEN_C_SIZEOF) || c_accept(parser, TOKEN_C_ALIGNOF)) {
    operand = parse_measure(parser, kind == TOKEN_C_SIZEOF);
  } else if (c_accept(parser, TOKEN_C_OFFSETOF)) {
    operand = parse_offsetof(parser);
  } else if (kind == '+' || kind == '-' || kind == '~' || kind == '!' || kind == '*' ||
             kind == '&' || kind == TOKEN_C_IGNORED) {
    c_advance(parser);
    operand = apply_unary(parser, kind, parse_unary(parser));
  } else {
    operand = parse_primary(parser);
  }
  c_leave(parser);
  return operand;
}

// ---- Binary operators ----

// It is 0 for any other token.
static int precedence_of(int kind) {
  switch (kind) {
    case TOKEN_C_OR: return 1;
    case TOKEN_C_AND: return 2;
    case '|': return 3;
    case '^': return 4;
    case '&': return 5;
    case TOKEN_C_EQUAL:
    case TOKEN_C_NOT_EQUAL: return 6;
    case '<':
    case '>':
    case TOKEN_C_LESS_EQUAL:
    case TOKEN_C_GREATER_EQUAL: return 7;
    case TOKEN_C_SHIFT_LEFT:
    case TOKEN_C_SHIFT_RIGHT: return 8;
    case '+':
    case '-': return 9;
    case '*':
    case '/':
    case '%': return 10;
    default: return 0;
  }
}

static COperand apply_shift(CParser *parser, int kind, const COperand *a, const COperand *b) {
  ForeignScalar scalar = promoted(parser, a);
  uint64_t count = (uint64_t)b->value, bits = (uint64_t)a->value;
  if (count >= (scalar >= SCALAR_INT64 ? 64U : 32U))
    return integer_operand(parser, scalar, 0, false);
  bits = kind == TOKEN_C_SHIFT_LEFT ? bits << count
         : scalar == SCALAR_UINT64  ? bits >> count
                                    : (uint64_t)(a->value >> count);
  return integer_operand(parser, scalar, bits, a->is_constant && b->is_constant);
}

static uint64_t divide(int kind, uint64_t x, uint64_t y, bool is_signed) {
  if (y == 0) return 0;
  if (!is_signed) return kind == '/' ? x / y : x % y;
  if ((int64_t)y == -1) return kind == '/' ? -x : 0;
  return (uint64_t)(kind == '/' ? (int64_t)x / (int64_t)y : (int64_t)x % (int64_t)y);
}

static NOINLINE COperand apply_binary(CParser *parser, int kind, const COperand *a,
                                      const COperand *b) {
  ForeignScalar scalar = common_type(parser, a, b);
  if (kind == TOKEN_C_SHIFT_LEFT || kind == TOKEN_C_SHIFT_RIGHT) {
    return apply_shift(parser, kind, a, b);
  }
  const Userdata *type = foreign_scalar_type(parser->L, scalar);
  uint64_t x = (uint64_t)c_convert_integer(type, a->value);
  uint64_t y = (uint64_t)c_convert_integer(type, b->value);
  bool is_signed = foreign_scalar_is_signed(scalar);
  bool is_less = is_signed ? (int64_t)x < (int64_t)y : x < y;
  bool is_constant = a->is_constant && b->is_constant;
  bool truth;
  switch (kind) {
    case '|': return integer_operand(parser, scalar, x | y, is_constant);
    case '^': return integer_operand(parser, scalar, x ^ y, is_constant);
    case '&': return integer_operand(parser, scalar, x & y, is_constant);
    case '+': return integer_operand(parser, scalar, x + y, is_constant);
    case '-': return integer_operand(parser, scalar, x - y, is_constant);
    case '*': return integer_operand(parser, scalar, x * y, is_constant);
    case '/':
    case '%':
      return integer_operand(parser, scalar, divide(kind, x, y, is_signed), is_constant && y);
    case '<': truth = is_less; break;
    case '>': truth = !is_less && x != y; break;
    case TOKEN_C_LESS_EQUAL: truth = is_less || x == y; break;
    case TOKEN_C_GREATER_EQUAL: truth = !is_less; break;
    case TOKEN_C_EQUAL: truth = x == y; break;
    case TOKEN_C_NOT_EQUAL: truth = x != y; break;
    default:
      // If the left operand of `&&` or `||` decides, the right one need have no value.
      truth = kind == TOKEN_C_OR ? x || y : x && y;
      is_constant |= a->is_constant && (x != 0) == (kind == TOKEN_C_OR);
  }
  return integer_operand(parser, SCALAR_INT32, truth, is_constant);
}

// Parses the operators that bind more tightly than `floor`.
static COperand parse_binary(CParser *parser, int floor) {
  c_enter(parser);
  COperand left = parse_unary(parser);
  for (int kind; precedence_of(kind = parser->token.kind) > floor;) {
    c_advance(parser);
    COperand right = parse_binary(parser, precedence_of(kind));
    left = apply_binary(parser, kind, &left, &right);
  }
  c_leave(parser);
  return left;
}

// ---- Whole expressions ----

static NOINLINE COperand parse_branches(CParser *parser, COperand condition) {
  c_enter(parser);
  COperand first = c_parse_expression(parser);
  c_expect(parser, ':');
  COperand second = c_parse_expression(parser);
  c_leave(parser);
  const COperand *chosen = condition.value ? &first : &second;
  return integer_operand(parser, common_type(parser, &first, &second), (uint64_t)chosen->value,
                         condition.is_constant && chosen->is_constant);
}

COperand c_parse_expression(CParser *parser) {
  COperand operand = parse_binary(parser, 0);
  return c_accept(parser, '?') ? parse_branches(parser, operand) : operand;
}

COperand c_parse_constant(CParser *parser) {
  Spelling start = parser->token.spelling;
  COperand operand = c_parse_expression(parser);
  if (!operand.is_constant) c_fail_at(parser, start, "expression has no constant value");
  return operand;
}

void c_parse_static_assertion(CParser *parser) {
  Spelling start = parser->token.spelling;
  c_advance(parser);
  c_expect(parser, '(');
  if (!c_parse_constant(parser).value) c_fail_at(parser, start, "static assertion failed");
  if (c_accept(parser, ',')) c_read_strings(parser, NULL, 0);
  c_expect(parser, ')');
}
