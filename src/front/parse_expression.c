// Parses expressions into tree nodes, by precedence climbing: parse_above() reads an operand, and
// then takes operators for as long as they bind tighter than its caller's. Names are resolved as
// they are met (scope.c), and constants are folded (fold.c).
//
// Many functions are NOINLINE, because their locals would otherwise enlarge a frame that every
// level of nesting keeps on the C stack.
#include "front/packed_trees.h"
#include "front/parser.h"

// Section 3.4.8 of the manual, from the loosest.
typedef enum {
  PRECEDENCE_NONE,
  PRECEDENCE_OR,
  PRECEDENCE_AND,
  PRECEDENCE_COMPARISON,
  PRECEDENCE_BIT_OR,
  PRECEDENCE_BIT_XOR,
  PRECEDENCE_BIT_AND,
  PRECEDENCE_SHIFT,
  PRECEDENCE_CONCAT,
  PRECEDENCE_SUM,
  PRECEDENCE_PRODUCT,
  PRECEDENCE_UNARY,
  PRECEDENCE_POWER,
} Precedence;

typedef struct BinaryOperator {
  uint8_t precedence;
  uint8_t kind;
  uint8_t operation;
} BinaryOperator;

static const BinaryOperator binary_operators[TOKEN_COUNT] = {
    [TOKEN_OR] = {PRECEDENCE_OR, EXPRESSION_OR, 0},
    [TOKEN_AND] = {PRECEDENCE_AND, EXPRESSION_AND, 0},
    [TOKEN_EQUAL] = {PRECEDENCE_COMPARISON, EXPRESSION_COMPARISON, COMPARE_EQUAL},
    [TOKEN_NOT_EQUAL] = {PRECEDENCE_COMPARISON, EXPRESSION_COMPARISON, COMPARE_EQUAL},
    ['<'] = {PRECEDENCE_COMPARISON, EXPRESSION_COMPARISON, COMPARE_LESS},
    [TOKEN_LESS_EQUAL] = {PRECEDENCE_COMPARISON, EXPRESSION_COMPARISON, COMPARE_LESS_EQUAL},
    ['>'] = {PRECEDENCE_COMPARISON, EXPRESSION_COMPARISON, COMPARE_GREATER},
    [TOKEN_GREATER_EQUAL] = {PRECEDENCE_COMPARISON, EXPRESSION_COMPARISON, COMPARE_GREATER_EQUAL},
    ['|'] = {PRECEDENCE_BIT_OR, EXPRESSION_ARITHMETIC, ARITHMETIC_OR},
    ['~'] = {PRECEDENCE_BIT_XOR, EXPRESSION_ARITHMETIC, ARITHMETIC_XOR},
    ['&'] = {PRECEDENCE_BIT_AND, EXPRESSION_ARITHMETIC, ARITHMETIC_AND},
    [TOKEN_SHIFT_LEFT] = {PRECEDENCE_SHIFT, EXPRESSION_ARITHMETIC, ARITHMETIC_SHIFT_LEFT},
    [TOKEN_SHIFT_RIGHT] = {PRECEDENCE_SHIFT, EXPRESSION_ARITHMETIC, ARITHMETIC_SHIFT_RIGHT},
    [TOKEN_CONCAT] = {PRECEDENCE_CONCAT, EXPRESSION_CONCAT, 0},
    ['+'] = {PRECEDENCE_SUM, EXPRESSION_ARITHMETIC, ARITHMETIC_ADD},
    ['-'] = {PRECEDENCE_SUM, EXPRESSION_ARITHMETIC, ARITHMETIC_SUBTRACT},
    ['*'] = {PRECEDENCE_PRODUCT, EXPRESSION_ARITHMETIC, ARITHMETIC_MULTIPLY},
    ['/'] = {PRECEDENCE_PRODUCT, EXPRESSION_ARITHMETIC, ARITHMETIC_DIVIDE},
    [TOKEN_FLOOR_DIVIDE] = {PRECEDENCE_PRODUCT, EXPRESSION_ARITHMETIC, ARITHMETIC_FLOOR_DIVIDE},
    ['%'] = {PRECEDENCE_PRODUCT, EXPRESSION_ARITHMETIC, ARITHMETIC_MODULO},
    ['^'] = {PRECEDENCE_POWER, EXPRESSION_ARITHMETIC, ARITHMETIC_POWER},
};

Expression *expression_create(Parser *parser, ExpressionKind kind) {
  Expression *expression = arena_allocate(parser->tree_arena, sizeof *expression);
  *expression = (Expression){.kind = kind};
  parser->function->node_count++;
  return expression;
}

Expression *expression_constant(Parser *parser, Value value) {
  Expression *constant = expression_create(parser, EXPRESSION_CONSTANT);
  constant->value = value;
  return constant;
}

static NOINLINE Expression *create_pair(Parser *parser, ExpressionKind kind, Expression *left,
                                        Expression *right) {
  Expression *pair = expression_create(parser, kind);
  pair->left = left;
  pair->right = right;
  return pair;
}

static NOINLINE Expression *create_key(Parser *parser, Word *name) {
  return expression_use(parser, expression_constant(parser, value_of_word(name)));
}

static Expression *create_variable(Parser *parser, const Variable *variable) {
  if (variable->declaration == DECLARED_KNOWN) return expression_constant(parser, variable->value);
  Expression *expression =
      expression_create(parser, variable->is_register ? EXPRESSION_LOCAL : EXPRESSION_UPVALUE);
  expression->index = variable->index;
  return expression;
}

Expression *expression_for_global(Parser *parser, Word *name) {
  const Variable *environment = scope_resolve(parser, parser->environment);
  if (variable_is_global(environment)) {
    parser_fail_meaning(
        parser, load_job_format(parser->lexer.job, "_ENV is global when accessing variable '%.*s'",
                                WORD_TEXT(name)));
  }
  Expression *globals = expression_use(parser, create_variable(parser, environment));
  return create_pair(parser, EXPRESSION_INDEX, globals, create_key(parser, name));
}

NOINLINE Expression *expression_for_name(Parser *parser, Word *name, const Variable **variable) {
  *variable = scope_resolve(parser, name);
  if (*variable && !variable_is_global(*variable)) return create_variable(parser, *variable);
  return expression_for_global(parser, name);
}

// Notes where a table is wanted, unless it is an upvalue. That can be indexed without being loaded,
// but only by a constant name, so create_index() notes it after the key.
static void use_table_before_key(const Parser *parser, Expression *table) {
  if (table->kind != EXPRESSION_UPVALUE) expression_use(parser, table);
}

static Expression *create_index(Parser *parser, Expression *table, Expression *key) {
  if (table->kind == EXPRESSION_UPVALUE) expression_use(parser, table);
  return create_pair(parser, EXPRESSION_INDEX, table, key);
}

NOINLINE Expression *parse_field(Parser *parser, Expression *table) {
  use_table_before_key(parser, table);
  parser_advance(parser);
  return create_index(parser, table, create_key(parser, parser_expect_name(parser)));
}

static Expression *parse_bracketed_key(Parser *parser) {
  parser_advance(parser);
  Expression *key = expression_use(parser, parse_expression(parser));
  parser_expect(parser, ']');
  return key;
}

static NOINLINE Expression *parse_table_field(Parser *parser) {
  Expression *key = parser_token(parser) == '[' ? parse_bracketed_key(parser)
                                                : create_key(parser, parser_expect_name(parser));
  parser_expect(parser, '=');
  if (key->kind == EXPRESSION_CONSTANT) expression_use(parser, key);
  Expression *value = expression_use(parser, parse_expression(parser));
  return create_pair(parser, EXPRESSION_FIELD, key, value);
}

static ALWAYS_INLINE Expression *parse_entry(Parser *parser) {
  bool has_key = parser_token(parser) == '[' ||
                 (parser_token(parser) == TOKEN_NAME && lexer_peek(&parser->lexer) == '=');
  return has_key ? parse_table_field(parser) : parse_expression(parser);
}

// Passes what follows an entry, and returns whether another comes.
static ALWAYS_INLINE bool accept_separator(Parser *parser) {
  return (parser_accept(parser, ',') || parser_accept(parser, ';')) && parser_token(parser) != '}';
}

// Parses the rest of a long constructor, and packs all of that but the last entry.
static NOINLINE void parse_packed_entries(Parser *parser, Expression *table) {
  Expression *run = table->right->next = expression_create(parser, EXPRESSION_PACKED);
  run->packed = packed_create(parser->lexer.job);
  Arena *before = arena_allocate(parser->tree_arena, sizeof *before);
  for (;;) {
    *before = *parser->tree_arena;
    table->right = run->next = parse_entry(parser);
    if (!accept_separator(parser)) return;
    packed_add_entry(run->packed, expression_use(parser, table->right));
    arena_reuse(parser->tree_arena, before);
  }
}

// The node's `right` is the last entry, whose use is at the closing brace.
static NOINLINE Expression *parse_table(Parser *parser) {
  int32_t line = parser->lexer.line;
  uint32_t start = parser->lexer.token.start;
  Expression *table = expression_create(parser, EXPRESSION_TABLE);
  table->line = parser->lexer.previous_line;
  parser_advance(parser);
  if (parser_token(parser) != '}') table->left = table->right = parse_entry(parser);
  while (table->right && accept_separator(parser)) {
    expression_use(parser, table->right);
    if (UNLIKELY(parser->lexer.token.start - start > UNPACKED_TEXT_BYTES)) {
      parse_packed_entries(parser, table);
      break;
    }
    Expression *entry = parse_entry(parser);
    table->right = table->right->next = entry;
  }
  parser_expect_closing(parser, '}', '{', line);
  if (table->right) expression_use(parser, table->right);
  return table;
}

static NOINLINE Expression *parse_literal(Parser *parser, Value value) {
  parser_advance(parser);
  return expression_constant(parser, value);
}

static ALWAYS_INLINE ExpressionList parse_list(Parser *parser) {
  ExpressionList list = {.count = 1};
  list.first = list.last = parse_expression(parser);
  for (; parser_accept(parser, ','); list.count++) {
    expression_use(parser, list.last);
    list.last = list.last->next = parse_expression(parser);
  }
  return list;
}

ExpressionList parse_expression_list(Parser *parser) { return parse_list(parser); }

// `method` is NULL for a plain call.
static NOINLINE Expression *parse_call(Parser *parser, Expression *callee, Expression *method) {
  expression_use(parser, callee);
  int32_t line = parser->lexer.line;
  ExpressionList arguments = {0};
  if (parser_accept(parser, '(')) {
    if (parser_token(parser) != ')') arguments = parse_list(parser);
    parser_expect_closing(parser, ')', '(', line);
  } else if (parser_token(parser) == '{') {
    arguments.first = arguments.last = parse_table(parser);
  } else if (parser_token(parser) == TOKEN_STRING) {
    arguments.first = arguments.last = parse_literal(parser, parser->lexer.token.value);
  } else {
    lexer_fail_near(&parser->lexer, "function arguments expected");
  }
  if (arguments.last) expression_use(parser, arguments.last);
  if (method) method->next = arguments.first;
  Expression *call = method ? create_pair(parser, EXPRESSION_METHOD_CALL, callee, method)
                            : create_pair(parser, EXPRESSION_CALL, callee, arguments.first);
  call->line = line;
  return call;
}

static Expression *parse_enclosed(Parser *parser) {
  int32_t line = parser->lexer.line;
  if (!parser_accept(parser, '(')) lexer_fail_near(&parser->lexer, "unexpected symbol");
  Expression *inner = parse_expression(parser);
  parser_expect_closing(parser, ')', '(', line);
  inner->is_enclosed = true;
  return expression_use(parser, inner);
}

Expression *parse_suffixed(Parser *parser, const Variable **variable) {
  *variable = NULL;
  Expression *result = parser_token(parser) == TOKEN_NAME
                           ? expression_for_name(parser, parser_expect_name(parser), variable)
                           : parse_enclosed(parser);
  for (;; *variable = NULL) {
    switch (parser_token(parser)) {
      case '.': result = parse_field(parser, result); break;
      case '[': {
        use_table_before_key(parser, result);
        Expression *key = parse_bracketed_key(parser);
        if (key->kind == EXPRESSION_CONSTANT) expression_use(parser, key);
        result = create_index(parser, result, key);
        break;
      }
      case ':':
        parser_advance(parser);
        result = parse_call(parser, result, create_key(parser, parser_expect_name(parser)));
        break;
      case '(':
      case '{':
      case TOKEN_STRING: result = parse_call(parser, result, NULL); break;
      default: return result;
    }
  }
}

static NOINLINE Expression *parse_vararg(Parser *parser) {
  if (!parser->function->tree.info->is_vararg) {
    lexer_fail_near(&parser->lexer, "cannot use '...' outside a vararg function");
  }
  Expression *vararg = expression_use(parser, expression_create(parser, EXPRESSION_VARARG));
  parser_advance(parser);
  return vararg;
}

static Expression *parse_above(Parser *parser, Precedence floor);

static NOINLINE Expression *parse_unary(Parser *parser, Opcode opcode) {
  int32_t line = parser->lexer.line;
  parser_advance(parser);
  return fold_unary(parser, opcode, parse_above(parser, PRECEDENCE_UNARY), line);
}

static NOINLINE Expression *parse_operand(Parser *parser) {
  switch (parser_token(parser)) {
    case TOKEN_NUMBER:
    case TOKEN_STRING: return parse_literal(parser, parser->lexer.token.value);
    case TOKEN_NIL: return parse_literal(parser, value_nil());
    case TOKEN_FALSE: return parse_literal(parser, value_boolean(false));
    case TOKEN_TRUE: return parse_literal(parser, value_boolean(true));
    case TOKEN_ELLIPSIS: return parse_vararg(parser);
    case '{': return parse_table(parser);
    case TOKEN_FUNCTION:
      parser_advance(parser);
      return parse_function(parser, false, parser->lexer.line);
    case '-': return parse_unary(parser, OP_NEGATE);
    case '~': return parse_unary(parser, OP_COMPLEMENT);
    case '#': return parse_unary(parser, OP_LENGTH);
    case TOKEN_NOT: return parse_unary(parser, OP_NOT);
    default: return parse_suffixed(parser, &parser->unwanted_variable);
  }
}

static NOINLINE Expression *create_binary(Parser *parser, TokenKind token, Expression *left,
                                          Expression *right, int32_t line) {
  BinaryOperator binary = binary_operators[token];
  expression_use(parser, right);
  Expression *result = fold_binary(parser, binary.kind, binary.operation, left, right, line);
  if (token == TOKEN_NOT_EQUAL) result->is_negated = true;
  return result;
}

// The rest of parse_above(), after the first operand.
static NOINLINE Expression *parse_operators(Parser *parser, Expression *left, Precedence floor) {
  for (TokenKind token; token = parser_token(parser), binary_operators[token].precedence > floor;) {
    int32_t line = parser->lexer.line;
    parser_advance(parser);
    expression_use(parser, left);
    bool leans_right = token == '^' || token == TOKEN_CONCAT;
    Expression *right = parse_above(parser, binary_operators[token].precedence - leans_right);
    left = create_binary(parser, token, left, right, line);
  }
  parser_ascend(parser);
  return left;
}

// An expression whose operators all bind tighter than `floor`.
static NOINLINE Expression *parse_above(Parser *parser, Precedence floor) {
  parser_descend(parser);
  return parse_operators(parser, parse_operand(parser), floor);
}

Expression *parse_expression(Parser *parser) { return parse_above(parser, PRECEDENCE_NONE); }
