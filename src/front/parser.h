// The parser's state, and what its parts call in each other. It builds the tree of one function at
// a time (syntax.h), and the same code serves two passes:
//
//   loading   reads the whole script, reports every error and makes an info for each function;
//   again     reads one function of a loaded script, and jumps over those inside it.
#pragma once

#include "front/lexer.h"
#include "front/syntax.h"

// The description of an upvalue, in a function that has ended while its variable is still in scope.
typedef struct DescribedUpvalue {
  UpvalueInfo *info;
  struct DescribedUpvalue *next;
} DescribedUpvalue;

typedef struct Variable {
  Word *name;
  struct Variable *shadowed;      // what the name meant before
  struct Variable *previous;      // the one that came into scope before it
  struct Variable *next_pending;  // of the same statement, while they wait to come into scope
  struct Scope *scope;
  Declaration declaration;
  Assigners assigners;          // as far as the text has been read
  DescribedUpvalue *described;  // those that must be told if that changes
  Value value;                  // if DECLARED_KNOWN
  // The innermost open function that has used it, and how that function reaches it.
  struct Function *user;
  bool is_register;
  uint8_t index;
} Variable;

// A function's use of an outer variable, with what the variable said before, which is restored when
// the function ends. For an upvalue, that is how the enclosing function reaches it.
typedef struct Capture {
  Variable *variable;
  struct Function *user;
  bool is_register;
  uint8_t index;
} Capture;

typedef struct Scope {
  SyntaxBlock block;
  struct Scope *outer;      // NULL for a function's body
  Statement **tail;         // where its next statement goes
  uint32_t start;           // the offset of its first token
  int variable_count;       // of its function, outside it
  bool is_inside_to_close;  // so a call in a `return` is not a tail call
  struct GotoLabel *labels;
  // The first goto that enters a variable's scope here, and that variable, until they are reported.
  const struct Goto *intruder;
  const Variable *entered;
} Scope;

typedef struct Function {
  struct Function *outer;
  FunctionTree tree;
  Scope *scope;
  Variable *variables;  // those in scope, newest first
  int variable_count;
  int register_count;
  int local_count;
  int child_count;
  VECTOR(Capture) upvalues;
  VECTOR(Capture) constants;
  struct Goto *gotos;           // newest first
  bool jumps_back;              // by a goto
  struct Generator *generator;  // once it has been started
  // Measures from which is_far_from_limits() can tell that the generator would find no error.
  int most_registers;
  uint32_t node_count;
  uint32_t statement_first_node;
  uint32_t largest_statement;
  // The tree arena as it was, to take back what is no longer needed.
  Arena arena_before;
  Arena arena_before_statement;
  // The parser's `fewest_levels_left`, set aside while that measures this function alone.
  int outer_fewest_levels_left;
} Function;

typedef struct Parser {
  Lexer lexer;
  Arena *tree_arena;
  Function *function;
  int levels_left;         // of nesting, before the error "C stack overflow"
  int fewest_levels_left;  // so far, which tells how deep the text nests
  bool is_loading;
  uint32_t next_function;  // when not loading: the index of the next info to jump over
  Word *environment;       // "_ENV"
  Word *break_label;       // the name of every loop's exit
  // "global", and "*", which is the name of a declaration of all names. Both are NULL in a dialect
  // that has no declarations of globals.
  Word *global;
  Word *any_name;
  int global_count;  // of those declarations that are in scope, in any function
  // Where parse_operand() has parse_suffixed() put an answer that it does not need. A local
  // variable would do, but would keep the C compiler from making that call a jump, which saves
  // stack.
  const Variable *unwanted_variable;
} Parser;

// Tokens: parse_tokens.c

static inline TokenKind parser_token(const Parser *parser) { return parser->lexer.token.kind; }
static inline void parser_advance(Parser *parser) { lexer_advance(&parser->lexer); }

static inline bool parser_accept(Parser *parser, TokenKind kind) {
  if (parser_token(parser) != kind) return false;
  parser_advance(parser);
  return true;
}

NORETURN void parser_fail_expected(Parser *parser, TokenKind kind);
NORETURN void parser_fail_limit(Parser *parser, const Function *function, const char *what,
                                int limit);

// For text that is well formed and has no meaning, such as an assignment to a constant.
NORETURN void parser_fail_meaning(Parser *parser, const char *message);

static inline void parser_expect(Parser *parser, TokenKind kind) {
  if (!parser_accept(parser, kind)) parser_fail_expected(parser, kind);
}

// Consumes the token that closes `opening`, which was on `line`.
void parser_expect_closing(Parser *parser, TokenKind closing, TokenKind opening, int32_t line);

Word *parser_expect_name(Parser *parser);

// Whether the current token ends a block; `until` does not, since its condition is inside.
bool parser_at_block_end(const Parser *parser);

// Just after the last token that was consumed.
static inline Position parser_position(const Parser *parser) {
  return (Position){parser->lexer.previous_line, parser->lexer.token.start};
}

// Every recursion of the parser, and so of the generator, counts a level.
static inline void parser_descend(Parser *parser) {
  if (LIKELY(--parser->levels_left >= parser->fewest_levels_left)) return;
  parser->fewest_levels_left = parser->levels_left;
  if (parser->levels_left < 0) load_job_fail(parser->lexer.job, "C stack overflow");
}

static inline void parser_ascend(Parser *parser) { parser->levels_left++; }

// Scopes, variables and labels: scope.c

Scope *scope_open(Parser *parser);
Scope *scope_open_loop(Parser *parser);
SyntaxBlock *scope_close(Parser *parser);

// A variable that is not in scope until scope_activate(). `earlier_count` others are waiting too.
Variable *scope_declare(Parser *parser, Word *name, int earlier_count);

// Brings a variable into scope, and appends it to a list if it needs a register. Returns the list's
// new tail.
Declared **scope_activate(Parser *parser, Variable *variable, Declared **tail);

// Gives the current function a variable of the one around it, which is not being parsed.
void scope_inherit_upvalue(Parser *parser, Word *name);
void scope_inherit_constant(Parser *parser, Word *name, Value value);

static inline bool variable_is_global(const Variable *variable) {
  return DIALECT_HAS_GLOBAL_DECLARATIONS && (variable->declaration == DECLARED_GLOBAL ||
                                             variable->declaration == DECLARED_GLOBAL_CONST);
}

// The variable that a name refers to, now reachable from the current function. For a global it is
// the declaration that covers the name, or NULL if none is needed.
const Variable *scope_resolve(Parser *parser, Word *name);

// For a variable that the current function has resolved, and assigns.
void scope_note_assignment(Variable *variable);

void scope_mark_captured(Parser *parser, int register_index);
void scope_mark_to_close(Parser *parser);

bool scope_is_in_loop(const Parser *parser);

// Gives `jump` its target, now or when the label is declared.
void scope_add_goto(Parser *parser, Statement *jump, Word *name, int32_t line);

// A label at the end of its block is outside the scope of that block's variables.
Landing *scope_add_label(Parser *parser, Word *name, int32_t line, bool ends_block);

// Whether the code for some goto that has been parsed depends on text that has not.
bool scope_has_waiting_gotos(Function *function);

// Checks that every goto has a label, and forgets the function's captures.
void scope_finish_function(Parser *parser);

// Expressions: parse_expression.c

Expression *expression_create(Parser *parser, ExpressionKind kind);
Expression *expression_constant(Parser *parser, Value value);

// Notes that the value is wanted here. The first time, that is also where it is computed.
static inline Expression *expression_use(const Parser *parser, Expression *expression) {
  expression->use = parser_position(parser);
  if (!expression->line) expression->line = expression->use.line;
  return expression;
}

// `variable` is set to the variable that the name refers to, if any.
Expression *expression_for_name(Parser *parser, Word *name, const Variable **variable);

// The field of _ENV that has this name.
Expression *expression_for_global(Parser *parser, Word *name);

Expression *parse_expression(Parser *parser);

// A name or an expression in parentheses, with any calls and indexing after it. `variable` is set
// if it is a variable and nothing more, and to NULL otherwise.
Expression *parse_suffixed(Parser *parser, const Variable **variable);

// The '.' or ':' and the name after `table`.
Expression *parse_field(Parser *parser, Expression *table);

typedef struct ExpressionList {
  Expression *first;
  Expression *last;  // the caller says where this one is used
  int count;
} ExpressionList;

ExpressionList parse_expression_list(Parser *parser);

// Operators: fold.c

Expression *fold_unary(Parser *parser, Opcode opcode, Expression *operand, int32_t line);
Expression *fold_binary(Parser *parser, ExpressionKind kind, int operation, Expression *left,
                        Expression *right, int32_t line);

// Statements: parse_statement.c

// Appends statements to the current scope, up to the end of its block.
void parse_statements(Parser *parser);

// Appends one. False at the end of the block, or after a `return`.
bool parse_next_statement(Parser *parser);

// Adds a statement that ends here to the current scope.
Statement *statement_append(Parser *parser, StatementKind kind);

// A list of expressions, all of which are used where it ends.
ExpressionList parse_values(Parser *parser);

// Declarations: parse_declaration.c

// The variables that one statement declares. They come into scope together, after their values have
// been parsed, so that `local x = x` reads the outer one.
typedef struct PendingVariables {
  Variable *first;
  Variable *last;
  int count;
} PendingVariables;

// `hidden_count` others of the same statement are waiting too.
Variable *pending_add(Parser *parser, PendingVariables *pending, Word *name, int hidden_count);
Declared *pending_activate(Parser *parser, const PendingVariables *pending);

// Appends a statement of that kind, which brings them into scope with these values.
void pending_append(Parser *parser, const PendingVariables *pending, StatementKind kind,
                    Expression *values);

// `global` is a keyword only where it starts a declaration, which no other statement could.
bool parser_at_global_declaration(Parser *parser);

// Each parses what follows its keyword.
void parse_local_declaration(Parser *parser);
void parse_global_declaration(Parser *parser, int32_t line);

// Functions: parse_function.c

// The parameters and body of a function that is said to be defined on `line`.
Expression *parse_function(Parser *parser, bool is_method, int32_t line);

// These return bytecode for the caller to own. parse_script() loads a new script and gives that of
// its main chunk. parse_again() gives that of any function of a loaded script.
Bytecode *parse_script(LoadJob *job, Script *script, SourceStream *stream);
Bytecode *parse_again(LoadJob *job, FunctionInfo *info);
