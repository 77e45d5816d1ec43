// Resolves names: of variables to registers and upvalues, and of gotos to labels.
//
// There is no table of symbols. Each Word points to the variable and the label that it stands for
// now, and those point to the ones that they shadow. So declaring a name pushes onto a list,
// leaving a scope pops, and a lookup is one load. A goto that comes before its label waits on the
// label's Word until that is declared.
#include "front/parser.h"

typedef struct GotoLabel {
  Landing target;
  Word *name;
  int32_t line;
  const Function *function;
  struct GotoLabel *shadowed;  // of an enclosing function
  struct GotoLabel *previous;  // in its scope
} GotoLabel;

// A goto that was met before its label.
typedef struct Goto {
  Statement *statement;
  Word *name;
  int32_t line;
  uint32_t offset;
  const Scope *scope;
  int variable_count;
  int register_count;
  struct Goto *previous;          // in its function
  struct Goto *previous_waiting;  // for the same name
} Goto;

Scope *scope_open(Parser *parser) {
  Function *function = parser->function;
  Scope *scope = arena_allocate(parser->tree_arena, sizeof *scope);
  *scope = (Scope){.block.level = (uint8_t)function->register_count,
                   .outer = function->scope,
                   .tail = &scope->block.statements,
                   .start = parser->lexer.token.start,
                   .variable_count = function->variable_count,
                   .is_inside_to_close = function->scope && function->scope->is_inside_to_close};
  return function->scope = scope;
}

Scope *scope_open_loop(Parser *parser) {
  Scope *scope = scope_open(parser);
  scope->block.exit = ARENA_NEW(parser->tree_arena, Landing, 1);
  scope->block.exit->level = scope->block.level;
  return scope;
}

static NORETURN void fail_entering_scope(Parser *parser, const Scope *scope) {
  const Goto *jump = scope->intruder;
  parser_fail_meaning(
      parser,
      load_job_format(
          parser->lexer.job,
          "<goto %.*s> at line %d jumps into the scope of " DIALECT_ENTERED_VARIABLE_KIND "'%.*s'",
          WORD_TEXT(jump->name), jump->line, WORD_TEXT(scope->entered->name)));
}

// `position` is that of the first variable whose scope the jump enters.
static void note_intruder(Parser *parser, const Goto *jump, int position) {
  Scope *scope = parser->function->scope;
  if (scope->intruder && scope->intruder->offset < jump->offset) return;
  scope->intruder = jump;
  scope->entered = parser->function->variables;
  for (int i = parser->function->variable_count - 1; i > position; i--) {
    scope->entered = scope->entered->previous;
  }
  if (!DIALECT_REFUSES_GOTOS_LATE) fail_entering_scope(parser, scope);
}

// Sends the gotos for `name` that are waiting inside the current scope to `target`, where
// `variable_count` variables are in scope. The blocks that they leave have ended, so it is known
// which of those have something to close.
static void resolve_gotos(Parser *parser, Word *name, Landing *target, int variable_count) {
  const Scope *here = parser->function->scope;
  const Goto *first_illegal = NULL;
  int first_entered = 0;
  for (Goto *jump; (jump = name->waiting_gotos) && jump->offset >= here->start;) {
    name->waiting_gotos = jump->previous_waiting;
    jump->statement->target = target;
    int visible_count = jump->variable_count;
    int level = jump->register_count;
    for (const Scope *left = jump->scope; left != here; left = left->outer) {
      if (left->block.closes && level > left->block.level) target->closes = !DIALECT_JUMPS_CLOSE;
      level = left->block.level;
      visible_count = left->variable_count;
    }
    if (visible_count < variable_count) {
      first_illegal = jump;
      first_entered = visible_count;
    }
  }
  if (first_illegal) note_intruder(parser, first_illegal, first_entered);
}

SyntaxBlock *scope_close(Parser *parser) {
  Function *function = parser->function;
  Scope *scope = function->scope;
  if (DIALECT_REFUSES_GOTOS_LATE && scope->intruder) fail_entering_scope(parser, scope);
  for (; function->variable_count > scope->variable_count; function->variable_count--) {
    const Variable *variable = function->variables;
    variable->name->variable = variable->shadowed;
    function->variables = variable->previous;
    parser->global_count -= variable_is_global(variable);
  }
  for (const GotoLabel *label = scope->labels; label; label = label->previous) {
    label->name->label = label->shadowed;
  }
  if (scope->block.exit) resolve_gotos(parser, parser->break_label, scope->block.exit, 0);
  scope->block.end_line = parser->lexer.previous_line;
  function->tree.closes |= scope->block.closes;
  function->register_count = scope->block.level;
  function->scope = scope->outer;
  return &scope->block;
}

static Variable *create_variable(Parser *parser, Word *name) {
  Variable *variable = arena_allocate(parser->tree_arena, sizeof *variable);
  Assigners assigners = parser->function->outer ? ASSIGNED_BY_NONE : ASSIGNED_BY_NONE_AT_TOP;
  *variable = (Variable){.name = name, .user = parser->function, .assigners = assigners};
  return variable;
}

static void bind(Variable *variable) {
  variable->shadowed = variable->name->variable;
  variable->name->variable = variable;
}

Variable *scope_declare(Parser *parser, Word *name, int earlier_count) {
  const Function *function = parser->function;
  int count = function->variable_count + earlier_count;
  if (DIALECT_LIMITS_LOCALS_BY_REGISTER && count >= DECLARATION_LIMIT) {
    load_job_fail(parser->lexer.job, "too many variable declarations (limit is %d)",
                  DECLARATION_LIMIT);
  }
  if (!DIALECT_LIMITS_LOCALS_BY_REGISTER && count >= ACTIVE_VARIABLE_LIMIT) {
    parser_fail_limit(parser, function, "local variables", ACTIVE_VARIABLE_LIMIT);
  }
  return create_variable(parser, name);
}

Declared **scope_activate(Parser *parser, Variable *variable, Declared **tail) {
  Function *function = parser->function;
  bind(variable);
  variable->scope = function->scope;
  variable->previous = function->variables;
  function->variables = variable;
  function->variable_count++;
  parser->global_count += variable_is_global(variable);
  if (variable->declaration == DECLARED_KNOWN || variable_is_global(variable)) return tail;

  if (DIALECT_LIMITS_LOCALS_BY_REGISTER && function->register_count == ACTIVE_VARIABLE_LIMIT) {
    parser_fail_limit(parser, function, "local variables", ACTIVE_VARIABLE_LIMIT);
  }
  if (++function->local_count > LOCAL_LIMIT) {
    load_job_fail(parser->lexer.job, "too many local variables (limit is %d)", LOCAL_LIMIT);
  }
  variable->is_register = true;
  variable->index = (uint8_t)function->register_count++;
  function->most_registers = MAXIMUM(function->most_registers, function->register_count);
  Declared *declared = arena_allocate(parser->tree_arena, sizeof *declared);
  *declared = (Declared){.name = variable->name, .block = &function->scope->block};
  *tail = declared;
  return &declared->next;
}

static void capture(Parser *parser, Function *function, Variable *variable) {
  Arena *arena = &parser->lexer.job->arena;
  bool is_known = variable->declaration == DECLARED_KNOWN;
  // Every function between the variable's and this one needs an upvalue for it too. A known
  // constant is simply copied, so it needs none.
  if (!is_known && variable->user != function->outer) capture(parser, function->outer, variable);
  Capture before = {variable, variable->user, variable->is_register, variable->index};
  variable->user = function;
  if (is_known) {
    VECTOR_PUSH(arena, function->constants, before);
    return;
  }
  if (function->upvalues.count == UPVALUE_LIMIT) {
    parser_fail_limit(parser, function, "upvalues", UPVALUE_LIMIT);
  }
  if (variable->is_register) variable->scope->block.closes = true;
  variable->is_register = false;
  variable->index = (uint8_t)function->upvalues.count;
  VECTOR_PUSH(arena, function->upvalues, before);
}

// For a name that has no declaration of its own, where some globals have. A function that is parsed
// again does not know the declarations around it, but loading has shown that they allow what it
// does.
static const Variable *resolve_undeclared(Parser *parser, const Word *name) {
  if (!parser->is_loading) return NULL;
  if (parser->any_name->variable) return parser->any_name->variable;
  parser_fail_meaning(
      parser, load_job_format(parser->lexer.job, "variable '%.*s' not declared", WORD_TEXT(name)));
}

const Variable *scope_resolve(Parser *parser, Word *name) {
  Variable *variable = name->variable;
  if (DIALECT_HAS_GLOBAL_DECLARATIONS && parser->global_count) {
    if (!variable) return resolve_undeclared(parser, name);
    if (variable_is_global(variable)) return variable;
  }
  if (variable && variable->user != parser->function) capture(parser, parser->function, variable);
  return variable;
}

void scope_note_assignment(Variable *variable) {
  Assigners assigners = variable->is_register ? ASSIGNED_BY_OWNER : ASSIGNED_BY_ANY;
  if (variable->assigners == ASSIGNED_BY_ANY || variable->assigners == assigners) return;
  variable->assigners = assigners;
  for (const DescribedUpvalue *each = variable->described; each; each = each->next) {
    each->info->assigners = assigners;
  }
}

void scope_inherit_upvalue(Parser *parser, Word *name) {
  Variable *variable = create_variable(parser, name);
  variable->user = NULL;
  bind(variable);
  capture(parser, parser->function, variable);
}

void scope_inherit_constant(Parser *parser, Word *name, Value value) {
  Variable *variable = create_variable(parser, name);
  variable->declaration = DECLARED_KNOWN;
  variable->value = value;
  bind(variable);
}

void scope_mark_captured(Parser *parser, int register_index) {
  Scope *scope = parser->function->scope;
  while (scope->block.level > register_index) scope = scope->outer;
  scope->block.closes = true;
}

void scope_mark_to_close(Parser *parser) {
  Scope *scope = parser->function->scope;
  scope->block.closes = true;
  scope->is_inside_to_close = true;
}

bool scope_is_in_loop(const Parser *parser) {
  const Scope *scope = parser->function->scope;
  while (scope && !scope->block.exit) scope = scope->outer;
  return scope != NULL;
}

static GotoLabel *visible_label(const Parser *parser, const Word *name) {
  return name->label && name->label->function == parser->function ? name->label : NULL;
}

void scope_add_goto(Parser *parser, Statement *jump, Word *name, int32_t line) {
  GotoLabel *label = visible_label(parser, name);
  if (label) {
    jump->target = &label->target;
    parser->function->jumps_back = true;
    return;
  }
  Function *function = parser->function;
  Goto *waiting = arena_allocate(parser->tree_arena, sizeof *waiting);
  *waiting = (Goto){.statement = jump,
                    .name = name,
                    .line = line,
                    .offset = parser->lexer.token.start - 1,
                    .scope = function->scope,
                    .variable_count = function->variable_count,
                    .register_count = function->register_count,
                    .previous = function->gotos,
                    .previous_waiting = name->waiting_gotos};
  function->gotos = name->waiting_gotos = waiting;
}

Landing *scope_add_label(Parser *parser, Word *name, int32_t line, bool ends_block) {
  const GotoLabel *rival = visible_label(parser, name);
  if (rival) {
    parser_fail_meaning(
        parser, load_job_format(parser->lexer.job, "label '%.*s' already defined on line %d",
                                WORD_TEXT(name), rival->line));
  }
  const Function *function = parser->function;
  Scope *scope = function->scope;
  GotoLabel *label = arena_allocate(parser->tree_arena, sizeof *label);
  *label = (GotoLabel){.target.level = ends_block ? scope->block.level : function->register_count,
                       .name = name,
                       .line = line,
                       .function = function,
                       .shadowed = name->label,
                       .previous = scope->labels};
  scope->labels = name->label = label;
  resolve_gotos(parser, name, &label->target,
                ends_block ? scope->variable_count : function->variable_count);
  return &label->target;
}

// On the way, this drops the newest gotos from the list for as long as they have their labels.
bool scope_has_waiting_gotos(Function *function) {
  while (function->gotos && function->gotos->statement->target) {
    function->gotos = function->gotos->previous;
  }
  // Whether a jump back has anything to close is known only when all its label's block has been
  // read.
  return function->gotos || (DIALECT_JUMPS_CLOSE && function->jumps_back);
}

static void check_gotos(Parser *parser) {
  const Goto *lost = NULL;
  for (const Goto *jump = parser->function->gotos; jump; jump = jump->previous) {
    if (!jump->statement->target) lost = jump;
  }
  if (!lost) return;
  Lexer *lexer = &parser->lexer;
  if (lost->name == parser->break_label) {
    lexer_fail(lexer, load_job_format(lexer->job, "break outside loop at line %d", lost->line));
  }
  parser_fail_meaning(parser,
                      load_job_format(lexer->job, "no visible label '%.*s' for <goto> at line %d",
                                      WORD_TEXT(lost->name), lost->line));
}

static void restore(const Capture *captures, int count) {
  for (const Capture *before = captures; count--; before++) {
    before->variable->user = before->user;
    before->variable->is_register = before->is_register;
    before->variable->index = before->index;
  }
}

void scope_finish_function(Parser *parser) {
  const Function *function = parser->function;
  check_gotos(parser);
  restore(function->upvalues.items, function->upvalues.count);
  restore(function->constants.items, function->constants.count);
}
