// Parses the statements that declare variables: `local` and `global`.
//
// A declaration of a global is a Variable like any other, which shadows and is shadowed, but has no
// register. Only one that gives values leaves anything in the tree.
#include "front/parser.h"

Variable *pending_add(Parser *parser, PendingVariables *pending, Word *name, int hidden_count) {
  Variable *variable = scope_declare(parser, name, hidden_count + pending->count++);
  *(pending->last ? &pending->last->next_pending : &pending->first) = variable;
  return pending->last = variable;
}

Declared *pending_activate(Parser *parser, const PendingVariables *pending) {
  Declared *declared = NULL;
  Declared **tail = &declared;
  for (Variable *variable = pending->first; variable; variable = variable->next_pending) {
    tail = scope_activate(parser, variable, tail);
  }
  return declared;
}

void pending_append(Parser *parser, const PendingVariables *pending, StatementKind kind,
                    Expression *values) {
  Statement *local = statement_append(parser, kind);
  local->values = values;
  local->declared = pending_activate(parser, pending);
}

// ---- Locals ----

static NOINLINE void parse_local_function(Parser *parser) {
  PendingVariables pending = {0};
  pending_add(parser, &pending, parser_expect_name(parser), 0);
  Statement *local = statement_append(parser, STATEMENT_LOCAL);
  local->declared = pending_activate(parser, &pending);
  // The function can capture the variable before that has its value.
  scope_note_assignment(pending.last);
  local->values = parse_function(parser, false, parser->lexer.line);
}

static Declaration parse_attribute(Parser *parser, Declaration otherwise) {
  if (!parser_accept(parser, '<')) return otherwise;
  const Word *attribute = parser_expect_name(parser);
  parser_expect(parser, '>');
  if (attribute == WORD_LITERAL(&parser->lexer.words, "const")) return DECLARED_CONST;
  if (attribute == WORD_LITERAL(&parser->lexer.words, "close")) return DECLARED_CLOSE;
  parser_fail_meaning(
      parser, load_job_format(parser->lexer.job, "unknown attribute '%.*s'", WORD_TEXT(attribute)));
}

static NOINLINE void parse_local(Parser *parser) {
  PendingVariables pending = {0};
  const Variable *to_close = NULL;
  Declaration common =
      DIALECT_HAS_LIST_ATTRIBUTES ? parse_attribute(parser, DECLARED_PLAIN) : DECLARED_PLAIN;
  do {
    Variable *variable = pending_add(parser, &pending, parser_expect_name(parser), 0);
    variable->declaration = parse_attribute(parser, common);
    if (variable->declaration != DECLARED_CLOSE) continue;
    if (to_close) parser_fail_meaning(parser, "multiple to-be-closed variables in local list");
    to_close = variable;
  } while (parser_accept(parser, ','));

  ExpressionList values = parser_accept(parser, '=') ? parse_values(parser) : (ExpressionList){0};
  // A <const> variable with a constant value needs no register. As in PUC Lua, that is so only for
  // the last variable of the statement.
  if (values.count == pending.count && pending.last->declaration == DECLARED_CONST &&
      values.last->kind == EXPRESSION_CONSTANT) {
    pending.last->declaration = DECLARED_KNOWN;
    pending.last->value = values.last->value;
    Expression **link = &values.first;
    while (*link != values.last) link = &(*link)->next;
    *link = NULL;
  }
  pending_append(parser, &pending, STATEMENT_LOCAL, values.first);
  if (to_close) {
    scope_mark_to_close(parser);
    statement_append(parser, STATEMENT_TO_CLOSE)->index = to_close->index;
  }
}

void parse_local_declaration(Parser *parser) {
  if (parser_accept(parser, TOKEN_FUNCTION)) {
    parse_local_function(parser);
  } else {
    parse_local(parser);
  }
}

// ---- Globals ----

bool parser_at_global_declaration(Parser *parser) {
  if (parser_token(parser) != TOKEN_NAME ||
      word_of_value(parser->lexer.token.value) != parser->global) {
    return false;
  }
  TokenKind next = lexer_peek(&parser->lexer);
  return next == TOKEN_NAME || next == TOKEN_FUNCTION || next == '<' || next == '*';
}

static Declaration parse_global_attribute(Parser *parser, Declaration otherwise) {
  Declaration attribute = parse_attribute(parser, DECLARED_PLAIN);
  if (attribute == DECLARED_CLOSE) {
    parser_fail_meaning(parser, "global variables cannot be to-be-closed");
  }
  return attribute == DECLARED_CONST ? DECLARED_GLOBAL_CONST : otherwise;
}

static NOINLINE void parse_global_function(Parser *parser, int32_t line) {
  PendingVariables pending = {0};
  pending_add(parser, &pending, parser_expect_name(parser), 0)->declaration = DECLARED_GLOBAL;
  pending_activate(parser, &pending);
  Expression *target = expression_for_global(parser, pending.last->name);
  target->line = line;
  Expression *function = parse_function(parser, false, parser->lexer.line);
  Statement *definition = statement_append(parser, STATEMENT_GLOBAL);
  definition->line = line;
  definition->targets = target;
  definition->values = function;
}

// As in an assignment, each target counts as a level of nesting.
static void parse_global_values(Parser *parser, const PendingVariables *pending) {
  int levels_left = parser->levels_left;
  Expression *targets = NULL;
  Expression **tail = &targets;
  for (const Variable *variable = pending->first; variable; variable = variable->next_pending) {
    Expression *target = *tail = expression_for_global(parser, variable->name);
    target->line = parser->lexer.line;
    tail = &target->next;
    parser_descend(parser);
  }
  Expression *values = parse_values(parser).first;
  parser->levels_left = levels_left;
  Statement *definition = statement_append(parser, STATEMENT_GLOBAL);
  definition->targets = targets;
  definition->values = values;
}

static NOINLINE void parse_global(Parser *parser) {
  PendingVariables pending = {0};
  Declaration common = parse_global_attribute(parser, DECLARED_GLOBAL);
  if (parser_accept(parser, '*')) {
    pending_add(parser, &pending, parser->any_name, 0)->declaration = common;
  } else {
    do {
      Variable *variable = pending_add(parser, &pending, parser_expect_name(parser), 0);
      variable->declaration = parse_global_attribute(parser, common);
    } while (parser_accept(parser, ','));
    if (parser_accept(parser, '=')) parse_global_values(parser, &pending);
  }
  pending_activate(parser, &pending);
}

void parse_global_declaration(Parser *parser, int32_t line) {
  if (parser_accept(parser, TOKEN_FUNCTION)) {
    parse_global_function(parser, line);
  } else {
    parse_global(parser);
  }
}
