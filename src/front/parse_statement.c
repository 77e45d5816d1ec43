// Parses statements by recursive descent (manual, section 3.3), and appends each to the block of
// the current scope. Some forms are simplified on the way: a function statement becomes an
// assignment, and a `for` becomes a block that declares its hidden state and then has the loop.
//
// Each kind of statement is NOINLINE, so that a level of nesting takes only the C stack that its
// own kind needs.
#include "front/packed_trees.h"
#include "front/parser.h"

static NOINLINE Statement *create_statement(Parser *parser, StatementKind kind) {
  Statement *statement = arena_allocate(parser->tree_arena, sizeof *statement);
  Position end = parser_position(parser);
  *statement = (Statement){.kind = kind, .line = end.line, .end = end};
  parser->function->node_count++;
  return statement;
}

NOINLINE Statement *statement_append(Parser *parser, StatementKind kind) {
  Statement *statement = create_statement(parser, kind);
  Scope *scope = parser->function->scope;
  *scope->tail = statement;
  scope->tail = &statement->next;
  return statement;
}

// Closes the current scope, which becomes a statement of the one around it.
static NOINLINE void close_as_statement(Parser *parser) {
  SyntaxBlock *block = scope_close(parser);
  statement_append(parser, STATEMENT_BLOCK)->body = block;
}

static ALWAYS_INLINE SyntaxBlock *parse_block(Parser *parser) {
  scope_open(parser);
  parse_statements(parser);
  return scope_close(parser);
}

ExpressionList parse_values(Parser *parser) {
  ExpressionList values = parse_expression_list(parser);
  expression_use(parser, values.last);
  return values;
}

// PUC Lua compiles `while nil` as `while false`. The two load their condition with different
// instructions, so we do the same.
static Expression *parse_condition(Parser *parser) {
  Expression *condition = expression_use(parser, parse_expression(parser));
  if (condition->kind == EXPRESSION_CONSTANT && condition->value.tag == TAG_NIL) {
    condition->value = value_boolean(false);
  }
  return condition;
}

static NOINLINE void parse_if(Parser *parser, int32_t line) {
  Statement *clause = statement_append(parser, STATEMENT_IF);
  for (;;) {
    Expression *condition =
        DIALECT_IF_LOOKS_PAST_THEN ? parse_expression(parser) : parse_condition(parser);
    parser_expect(parser, TOKEN_THEN);
    clause->values = DIALECT_IF_LOOKS_PAST_THEN ? expression_use(parser, condition) : condition;
    clause->body = parse_block(parser);
    if (!parser_accept(parser, TOKEN_ELSEIF)) break;
    clause = clause->otherwise = create_statement(parser, STATEMENT_IF);
  }
  if (parser_accept(parser, TOKEN_ELSE)) {
    clause->otherwise = create_statement(parser, STATEMENT_BLOCK);
    clause->otherwise->body = parse_block(parser);
  }
  parser_expect_closing(parser, TOKEN_END, TOKEN_IF, line);
}

static NOINLINE void parse_do(Parser *parser, int32_t line) {
  Statement *block = statement_append(parser, STATEMENT_BLOCK);
  block->body = parse_block(parser);
  parser_expect_closing(parser, TOKEN_END, TOKEN_DO, line);
}

static NOINLINE void parse_while(Parser *parser, int32_t line) {
  scope_open_loop(parser);
  Statement *loop = statement_append(parser, STATEMENT_WHILE);
  loop->values = parse_condition(parser);
  parser_expect(parser, TOKEN_DO);
  loop->body = parse_block(parser);
  parser_expect_closing(parser, TOKEN_END, TOKEN_WHILE, line);
  close_as_statement(parser);
}

static NOINLINE void parse_repeat(Parser *parser, int32_t line) {
  scope_open_loop(parser);
  Statement *loop = statement_append(parser, STATEMENT_REPEAT);
  scope_open(parser);
  parse_statements(parser);
  parser_expect_closing(parser, TOKEN_UNTIL, TOKEN_REPEAT, line);
  loop->values = parse_condition(parser);
  loop->body = scope_close(parser);
  close_as_statement(parser);
}

static Expression *parse_for_range(Parser *parser) {
  Expression *start = expression_use(parser, parse_expression(parser));
  parser_expect(parser, ',');
  Expression *limit = start->next = expression_use(parser, parse_expression(parser));
  Expression *step = parser_accept(parser, ',') ? parse_expression(parser)
                                                : expression_constant(parser, value_integer(1));
  limit->next = expression_use(parser, step);
  return start;
}

static NOINLINE void parse_for(Parser *parser, int32_t line) {
  scope_open_loop(parser);
  Word *first_name = parser_expect_name(parser);
  bool is_numeric = parser_token(parser) == '=';
  if (!is_numeric && parser_token(parser) != ',' && parser_token(parser) != TOKEN_IN) {
    lexer_fail_near(&parser->lexer, "'=' or 'in' expected");
  }
  PendingVariables state = {0};
  Word *state_name = WORD_LITERAL(&parser->lexer.words, "(for state)");
  while (state.count < (is_numeric ? NUMERIC_FOR_STATE_COUNT : GENERIC_FOR_STATE_COUNT)) {
    pending_add(parser, &state, state_name, 0);
  }
  PendingVariables variables = {0};
  Variable *control = pending_add(parser, &variables, first_name, state.count);
  control->declaration = DIALECT_LOOP_VARIABLE_IS_CONTROL ? DECLARED_CONST : DECLARED_PLAIN;
  while (parser_accept(parser, ',')) {
    pending_add(parser, &variables, parser_expect_name(parser), state.count);
  }
  parser_expect(parser, is_numeric ? '=' : TOKEN_IN);
  int32_t repeat_line = is_numeric ? line : parser->lexer.line;
  pending_append(parser, &state, STATEMENT_LOOP_STATE,
                 is_numeric ? parse_for_range(parser) : parse_values(parser).first);
  if (!is_numeric) scope_mark_to_close(parser);

  parser_expect(parser, TOKEN_DO);
  Statement *loop =
      statement_append(parser, is_numeric ? STATEMENT_NUMERIC_FOR : STATEMENT_GENERIC_FOR);
  loop->line = repeat_line;
  scope_open(parser);
  loop->declared = pending_activate(parser, &variables);
  scope_open(parser);
  parse_statements(parser);
  close_as_statement(parser);
  loop->body = scope_close(parser);
  parser_expect_closing(parser, TOKEN_END, TOKEN_FOR, line);
  close_as_statement(parser);
}

// `variable` is NULL if the target is a field, or a global that needs no declaration.
static void note_target(Parser *parser, const Expression *target, const Variable *variable) {
  if (!variable || variable->declaration == DECLARED_GLOBAL) return;
  if (variable->declaration == DECLARED_PLAIN)
    return scope_note_assignment(variable->name->variable);
  // The declaration of a global may be that of all names.
  const Word *name =
      variable_is_global(variable) ? word_of_value(target->right->value) : variable->name;
  parser_fail_meaning(
      parser, load_job_format(parser->lexer.job, "attempt to assign to const variable '%.*s'",
                              WORD_TEXT(name)));
}

static NOINLINE void parse_function_statement(Parser *parser, int32_t line) {
  const Variable *variable;
  Expression *target = expression_for_name(parser, parser_expect_name(parser), &variable);
  bool is_method = false;
  while (!is_method && (parser_token(parser) == '.' || parser_token(parser) == ':')) {
    is_method = parser_token(parser) == ':';
    target = parse_field(parser, target);
    variable = NULL;
  }
  if (DIALECT_REFUSES_STATEMENTS_EARLY) note_target(parser, target, variable);
  Expression *function = parse_function(parser, is_method, line);
  if (!DIALECT_REFUSES_STATEMENTS_EARLY) note_target(parser, target, variable);
  Statement *assignment = statement_append(parser, STATEMENT_ASSIGN);
  assignment->line = line;
  assignment->targets = target;
  assignment->values = function;
  // A local gets the closure by a MOVE, which takes its line from where the value is used.
  if (target->kind == EXPRESSION_LOCAL) function->use.line = line;
}

static void check_target(Parser *parser, Expression *target, const Variable *variable) {
  if (!variable && (target->kind != EXPRESSION_INDEX || target->is_enclosed)) {
    lexer_fail_near(&parser->lexer, "syntax error");
  }
  note_target(parser, target, variable);
  expression_use(parser, target);
}

static NOINLINE void parse_call_or_assignment(Parser *parser) {
  const Variable *variable;
  Expression *first = parse_suffixed(parser, &variable);
  if (parser_token(parser) != '=' && parser_token(parser) != ',') {
    if (!expression_is_call(first) || first->is_enclosed) {
      lexer_fail_near(&parser->lexer, "syntax error");
    }
    statement_append(parser, STATEMENT_CALL)->values = expression_use(parser, first);
    return;
  }
  // The generator compares each target with those before it, which takes quadratic time. So each
  // counts as a level of nesting, and that bounds their number.
  int levels_left = parser->levels_left;
  check_target(parser, first, variable);
  for (Expression *last = first; parser_accept(parser, ','); last = last->next) {
    last->next = parse_suffixed(parser, &variable);
    parser_descend(parser);
    check_target(parser, last->next, variable);
  }
  parser_expect(parser, '=');
  Expression *values = parse_values(parser).first;
  parser->levels_left = levels_left;
  Statement *assignment = statement_append(parser, STATEMENT_ASSIGN);
  assignment->targets = first;
  assignment->values = values;
}

static NOINLINE void parse_return(Parser *parser) {
  ExpressionList values = {0};
  TokenKind token = parser_token(parser);
  if (!parser_at_block_end(parser) && token != TOKEN_UNTIL && token != ';') {
    values = parse_values(parser);
  }
  bool is_tail_call = values.count == 1 && expression_is_call(values.first) &&
                      !values.first->is_enclosed && !parser->function->scope->is_inside_to_close;
  statement_append(parser, is_tail_call ? STATEMENT_TAIL_CALL : STATEMENT_RETURN)->values =
      values.first;
  parser_accept(parser, ';');
}

// Whether a label ends its block depends on what follows the labels and semicolons after it.
static NOINLINE void parse_label(Parser *parser, int32_t line) {
  Word *name = parser_expect_name(parser);
  parser_expect(parser, TOKEN_LABEL_MARK);
  while (parser_accept(parser, ';')) continue;
  int32_t next_line = parser->lexer.line;
  if (parser_accept(parser, TOKEN_LABEL_MARK)) {
    parser_descend(parser);
    parse_label(parser, next_line);
    parser_ascend(parser);
  }
  Statement *label = statement_append(parser, STATEMENT_LABEL);
  label->target = scope_add_label(parser, name, line, parser_at_block_end(parser));
}

static NOINLINE void parse_goto(Parser *parser) {
  int32_t line = parser->lexer.line;
  Word *name = parser_expect_name(parser);
  scope_add_goto(parser, statement_append(parser, STATEMENT_GOTO), name, line);
}

static NOINLINE void parse_break(Parser *parser, int32_t line) {
  if (DIALECT_REFUSES_STATEMENTS_EARLY && !scope_is_in_loop(parser)) {
    lexer_fail_near(&parser->lexer, "break outside loop");
  }
  parser_advance(parser);
  scope_add_goto(parser, statement_append(parser, STATEMENT_BREAK), parser->break_label, line);
}

static void parse_statement(Parser *parser) {
  TokenKind first = parser_token(parser);
  int32_t line = parser->lexer.line;
  switch (first) {
    case ';': parser_advance(parser); break;
    case TOKEN_IF: parser_advance(parser), parse_if(parser, line); break;
    case TOKEN_DO: parser_advance(parser), parse_do(parser, line); break;
    case TOKEN_WHILE: parser_advance(parser), parse_while(parser, line); break;
    case TOKEN_REPEAT: parser_advance(parser), parse_repeat(parser, line); break;
    case TOKEN_FOR: parser_advance(parser), parse_for(parser, line); break;
    case TOKEN_FUNCTION: parser_advance(parser), parse_function_statement(parser, line); break;
    case TOKEN_RETURN: parser_advance(parser), parse_return(parser); break;
    case TOKEN_LABEL_MARK: parser_advance(parser), parse_label(parser, line); break;
    case TOKEN_GOTO: parser_advance(parser), parse_goto(parser); break;
    case TOKEN_BREAK: parse_break(parser, line); break;
    case TOKEN_LOCAL: parser_advance(parser), parse_local_declaration(parser); break;
    default:
      if (DIALECT_HAS_GLOBAL_DECLARATIONS && parser_at_global_declaration(parser)) {
        parser_advance(parser), parse_global_declaration(parser, line);
      } else {
        parse_call_or_assignment(parser);
      }
      break;
  }
}

// No temporary outlives its statement, so the largest number of nodes between two boundaries bounds
// the registers that the function needs; see is_far_from_limits().
static void note_statement_boundary(Function *function) {
  uint32_t node_count = function->node_count - function->statement_first_node;
  function->largest_statement = MAXIMUM(function->largest_statement, node_count);
  function->statement_first_node = function->node_count;
}

bool parse_next_statement(Parser *parser) {
  TokenKind first = parser_token(parser);
  if (parser_at_block_end(parser) || first == TOKEN_UNTIL) return false;
  parser_descend(parser);
  parse_statement(parser);
  parser_ascend(parser);
  note_statement_boundary(parser->function);
  return first != TOKEN_RETURN;
}

// Parses the rest of a long block. An assignment or a call joins the packed run that comes before
// it, or else becomes one.
static NOINLINE void parse_packed_statements(Parser *parser) {
  Scope *scope = parser->function->scope;
  Arena *before = arena_allocate(parser->tree_arena, sizeof *before);
  PackedTrees *run = NULL;
  for (;;) {
    *before = *parser->tree_arena;
    Statement **link = scope->tail;
    if (!parse_next_statement(parser)) return;
    if (!*link) continue;
    if (!statement_can_be_packed(*link)) {
      run = NULL;
      continue;
    }
    bool starts_run = !run;
    if (starts_run) run = packed_create(parser->lexer.job);
    packed_add_statement(run, *link);
    *link = NULL;
    scope->tail = link;
    arena_reuse(parser->tree_arena, before);
    if (starts_run) statement_append(parser, STATEMENT_PACKED)->packed = run;
  }
}

void parse_statements(Parser *parser) {
  while (parse_next_statement(parser)) {
    if (UNLIKELY(parser->lexer.token.start - parser->function->scope->start >
                 UNPACKED_TEXT_BYTES)) {
      return parse_packed_statements(parser);
    }
  }
}
