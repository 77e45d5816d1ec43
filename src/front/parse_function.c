// Parses whole functions, and is what makes compilation lazy.
//
// When a script is loaded, every function is parsed, so that all errors are reported. The tree of a
// nested function is then dropped, and only its FunctionInfo is kept: where its text is, and which
// outer variables and constants it uses. That is enough for parse_again() to compile it alone at
// its first call, as though the text around it were still in scope.
#include <limits.h>

#include "base/counters.h"
#include "front/generator.h"
#include "front/parser.h"

enum {
  // Only the generator finds "too many registers" and "control structure too long". These bounds
  // let loading skip it for a function that cannot have either fault. A node takes at most two
  // registers, counting those of the nils that pad an assignment, and a generic `for` needs a few
  // beyond its variables.
  REGISTERS_PER_NODE = 2,
  SPARE_REGISTERS = GENERIC_FOR_CALL_COUNT,
  // No node makes 16 instructions, so a function with fewer nodes has no jump that is too long.
  SAFE_NODE_COUNT = 1 << 13,
  // The outermost function of a job is generated in any case, so that may start sooner.
  EARLY_NODE_COUNT = 1 << 10,
  // A function that nests deeper is compiled as it is loaded. Its first call may come at the bottom
  // of a recursion, where the C stack has no room for the parser's.
  LAZY_LEVEL_LIMIT = 32,
};

static Parser create_parser(LoadJob *job, Script *script) {
  Parser parser = {.lexer = lexer_create(job, script), .tree_arena = &job->tree_arena};
  parser.environment = WORD_LITERAL(&parser.lexer.words, "_ENV");
  parser.break_label = WORD_LITERAL(&parser.lexer.words, "break");
  if (DIALECT_HAS_GLOBAL_DECLARATIONS) {
    parser.global = WORD_LITERAL(&parser.lexer.words, "global");
    parser.any_name = WORD_LITERAL(&parser.lexer.words, "*");
  }
  return parser;
}

static void open_function(Parser *parser, Function *function, FunctionInfo *info) {
  *function = (Function){.outer = parser->function, .tree.info = info};
  parser->function = function;
  scope_open(parser);
}

static NOINLINE void close_function(Parser *parser) {
  Function *function = parser->function;
  function->tree.end = parser_position(parser);
  function->tree.body = scope_close(parser);
  scope_finish_function(parser);
  parser->function = function->outer;
}

// The variable after the parameters has its register whether or not it has a name.
static void declare_vararg_variable(Parser *parser, Word *name) {
  FunctionTree *tree = &parser->function->tree;
  tree->names_vararg_table = name != NULL;
  if (!name) name = WORD_LITERAL(&parser->lexer.words, "(vararg table)");
  Variable *variable = scope_declare(parser, name, 0);
  variable->declaration = DECLARED_VARARG;
  scope_activate(parser, variable, &tree->vararg_variable);
}

static NOINLINE void parse_parameters(Parser *parser) {
  Function *function = parser->function;
  FunctionInfo *info = function->tree.info;
  Declared **tail = &function->tree.parameters;
  if (info->source.is_method) {
    Word *self = WORD_LITERAL(&parser->lexer.words, "self");
    tail = scope_activate(parser, scope_declare(parser, self, 0), tail);
  }
  bool is_vararg = false;
  if (parser_token(parser) != ')') {
    do {
      is_vararg = parser_accept(parser, TOKEN_ELLIPSIS);
      if (is_vararg) break;
      if (parser_token(parser) != TOKEN_NAME) {
        lexer_fail_near(&parser->lexer, "<name> or '...' expected");
      }
      tail = scope_activate(parser, scope_declare(parser, parser_expect_name(parser), 0), tail);
    } while (parser_accept(parser, ','));
  }
  if (parser->is_loading) {
    info->is_vararg = is_vararg;
    info->parameter_count = (uint8_t)function->register_count;
  }
  if (DIALECT_HAS_VARARG_TABLES && is_vararg) {
    declare_vararg_variable(parser,
                            parser_token(parser) == TOKEN_NAME ? parser_expect_name(parser) : NULL);
  }
  function->tree.parameters_line = parser->lexer.previous_line;
}

static Generator *generator_for(Parser *parser, Function *function) {
  if (!function->generator)
    function->generator =
        generator_create(&parser->lexer, &function->tree, function->outer != NULL);
  return function->generator;
}

// A long function is generated as it is parsed, so that its tree stays in the processor's cache.
static void parse_outermost_statements(Parser *parser) {
  Function *function = parser->function;
  Scope *scope = function->scope;
  for (;;) {
    function->arena_before_statement = *parser->tree_arena;
    const Variable *variables = function->variables;
    const struct GotoLabel *labels = scope->labels;
    if (!parse_next_statement(parser)) return;
    if (function->node_count < (function->outer ? SAFE_NODE_COUNT : EARLY_NODE_COUNT)) continue;
    if (scope_has_waiting_gotos(function)) continue;
    generate_statements(generator_for(parser, function), scope->block.statements);
    scope->block.statements = NULL;
    scope->tail = &scope->block.statements;
    if (function->variables == variables && scope->labels == labels) {
      arena_reuse(parser->tree_arena, &function->arena_before_statement);
    }
  }
}

static ALWAYS_INLINE void parse_body(Parser *parser) {
  FunctionInfo *info = parser->function->tree.info;
  parser_expect(parser, '(');
  parse_parameters(parser);
  parser_expect(parser, ')');
  parse_outermost_statements(parser);
  if (parser->is_loading) {
    info->last_line = parser->lexer.line;
    info->source.end = parser->lexer.token.end;
  }
  parser_expect_closing(parser, TOKEN_END, TOKEN_FUNCTION, info->first_line);
  close_function(parser);
}

static void parse_main_body(Parser *parser) {
  parser->function->tree.parameters_line = 1;
  parse_outermost_statements(parser);
  if (parser_token(parser) != TOKEN_END_OF_TEXT) parser_fail_expected(parser, TOKEN_END_OF_TEXT);
  close_function(parser);
}

static void *allocate_in_script(Parser *parser, size_t size_bytes) {
  return load_job_require(parser->lexer.job,
                          script_allocate(parser->lexer.words.script, size_bytes));
}

static void record_captures(Parser *parser, const Function *function) {
  Words *words = &parser->lexer.words;
  FunctionInfo *info = function->tree.info;
  info->descendant_count = words->script->function_count - info->index - 1;

  info->upvalue_count = (uint8_t)function->upvalues.count;
  UpvalueInfo *upvalues = allocate_in_script(parser, info->upvalue_count * sizeof *upvalues);
  for (int i = 0; i < info->upvalue_count; i++) {
    const Capture *capture = &function->upvalues.items[i];
    upvalues[i] =
        (UpvalueInfo){words_name(words, capture->variable->name), capture->is_register,
                      capture->index, capture->variable->declaration, capture->variable->assigners};
    if (!capture->is_register) continue;
    DescribedUpvalue *described = arena_allocate(&parser->lexer.job->arena, sizeof *described);
    *described = (DescribedUpvalue){&upvalues[i], capture->variable->described};
    capture->variable->described = described;
  }
  info->upvalues = upvalues;

  FunctionSource *source = &info->source;
  source->constant_count = (uint32_t)function->constants.count;
  OuterConstant *constants = allocate_in_script(parser, source->constant_count * sizeof *constants);
  for (uint32_t i = 0; i < source->constant_count; i++) {
    const Variable *variable = function->constants.items[i].variable;
    constants[i].name = words_name(words, variable->name);
    constants[i].value = words_constant(words, 0, variable->value);
  }
  source->constants = constants;
}

static void inherit_captures(Parser *parser, const FunctionInfo *info) {
  Words *words = &parser->lexer.words;
  for (int i = 0; i < info->upvalue_count; i++) {
    const char *name = info->upvalues[i].name;
    scope_inherit_upvalue(parser, words_intern(words, name, strlen(name)));
  }
  for (uint32_t i = 0; i < info->source.constant_count; i++) {
    const char *name = info->source.constants[i].name;
    Value value = info->source.constants[i].value;
    if (value.tag == TAG_STRING) {
      value = value_of_word(words_intern(words, value.as.string->bytes, value.as.string->length));
    }
    scope_inherit_constant(parser, words_intern(words, name, strlen(name)), value);
  }
}

static bool is_far_from_limits(const Function *function) {
  return function->node_count < SAFE_NODE_COUNT &&
         function->most_registers + function->largest_statement * REGISTERS_PER_NODE <=
             GENERATED_REGISTER_LIMIT - SPARE_REGISTERS;
}

static FunctionInfo *add_function(Parser *parser) {
  load_job_charge(parser->lexer.job, sizeof(FunctionInfo));
  return load_job_require(parser->lexer.job, script_add_function(parser->lexer.words.script));
}

// Loading a nested function is in two parts, so that neither has a frame on the C stack while the
// functions inside it are loaded.
static NOINLINE void begin_nested_function(Parser *parser, bool is_method, int32_t line) {
  FunctionInfo *info = add_function(parser);
  info->first_line = line;
  info->source = (FunctionSource){
      .start = parser->lexer.token.start, .start_line = parser->lexer.line, .is_method = is_method};
  const Arena before = *parser->tree_arena;
  Function *function = arena_allocate(parser->tree_arena, sizeof *function);
  open_function(parser, function, info);
  function->arena_before = before;
  function->outer_fewest_levels_left = parser->fewest_levels_left;
  parser->fewest_levels_left = parser->levels_left;
}

static NOINLINE void end_nested_function(Parser *parser, Function *function) {
  record_captures(parser, function);
  bool nests_deeply = parser->levels_left - parser->fewest_levels_left > LAZY_LEVEL_LIMIT;
  parser->fewest_levels_left =
      MINIMUM(parser->fewest_levels_left, function->outer_fewest_levels_left);
  if (parser->lexer.job->input->is_eager || nests_deeply) {
    function->tree.info->bytecode = generate_bytecode(generator_for(parser, function));
  } else if (!is_far_from_limits(function)) {
    counter_increment(COUNTER_BYTECODE_TRIALS);
    generate_trial(generator_for(parser, function));
  }
  arena_reuse(parser->tree_arena, &function->arena_before);
}

static NOINLINE void skip_nested_function(Parser *parser) {
  const FunctionInfo *info = parser->lexer.words.script->functions[parser->next_function];
  assert(info->source.start == parser->lexer.token.start);
  parser->next_function += 1 + info->descendant_count;
  for (int i = 0; i < info->upvalue_count; i++) {
    if (info->upvalues[i].is_register) scope_mark_captured(parser, info->upvalues[i].index);
  }
  lexer_seek(&parser->lexer, info->source.end, info->last_line);
}

Expression *parse_function(Parser *parser, bool is_method, int32_t line) {
  if (parser->function->child_count == CHILD_LIMIT) {
    load_job_fail(parser->lexer.job, "too many functions (limit is %d)", CHILD_LIMIT);
  }
  if (parser->is_loading) {
    begin_nested_function(parser, is_method, line);
    Function *function = parser->function;
    parse_body(parser);
    end_nested_function(parser, function);
  } else {
    skip_nested_function(parser);
  }
  Expression *closure = expression_create(parser, EXPRESSION_FUNCTION);
  closure->index = parser->function->child_count++;
  return expression_use(parser, closure);
}

Bytecode *parse_script(LoadJob *job, Script *script, SourceStream *stream) {
  Parser parser = create_parser(job, script);
  parser.is_loading = true;
  parser.levels_left = parser.fewest_levels_left = MAXIMUM(job->input->depth_limit, 0);
  if (stream) lexer_read_from(&parser.lexer, stream);
  FunctionInfo *info = add_function(&parser);
  info->is_vararg = true;
  lexer_seek(&parser.lexer, 0, 1);
  Function function;
  open_function(&parser, &function, info);
  scope_inherit_upvalue(&parser, parser.environment);
  // Binary chunks describe it as the first register of a function that does not exist.
  function.upvalues.items[0].is_register = true;
  parse_main_body(&parser);
  record_captures(&parser, &function);
  script->depth = parser.levels_left - parser.fewest_levels_left;
  return generate_bytecode(generator_for(&parser, &function));
}

Bytecode *parse_again(LoadJob *job, FunctionInfo *info) {
  Parser parser = create_parser(job, info->script);
  parser.levels_left = INT_MAX;
  parser.next_function = info->index + 1;
  bool is_main = info->index == 0;
  lexer_seek(&parser.lexer, info->source.start, is_main ? 1 : info->source.start_line);
  Function function;
  open_function(&parser, &function, info);
  inherit_captures(&parser, info);
  if (is_main) {
    parse_main_body(&parser);
  } else {
    parse_body(&parser);
  }
  return generate_bytecode(generator_for(&parser, &function));
}
