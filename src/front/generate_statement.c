// Generates statements and blocks. Between two statements the registers hold nothing but the
// variables in scope, which are numbered from 0 in the order of their declaration. This file also
// records where each variable is live, for the debug library, and emits a CLOSE wherever control
// leaves the scope of a captured or to-be-closed one.
//
// The larger kinds of statement are NOINLINE, so that a level of nesting takes only the C stack
// that its own kind needs.
#include "front/generator.h"
#include "front/packed_trees.h"
#include "front/standard_code.h"

static int count_declared(const Declared *declared) {
  int count = 0;
  for (; declared; declared = declared->next) count++;
  return count;
}

static int count_expressions(const Expression *list) {
  int count = 0;
  for (; list; list = list->next) count++;
  return count;
}

// Brings variables into scope. Their values are already in the registers from the generator's
// `level` up.
static NOINLINE void start_variables(Generator *generator, const Declared *declared,
                                     Position position) {
  for (; declared; declared = declared->next) {
    generator->local_in_register[generator->level++] = (uint16_t)generator->locals.count;
    VECTOR_PUSH(generator->arena, generator->locals,
                (LocalRange){declared->name, declared->block, (uint32_t)generator->code.count, 0});
  }
  generator_set_top(generator, generator->level, position);
}

static void end_variables(Generator *generator, int level) {
  while (generator->level > level) {
    int local = generator->local_in_register[--generator->level];
    generator->locals.items[local].end_pc = (uint32_t)generator->code.count;
  }
  generator->top = level;
}

static void emit_close(Generator *generator, int32_t line, int level) {
  emit(generator, line, OP_CLOSE, 0, level, 0, 0);
}

static void place(Generator *generator, Landing *target) {
  target->is_placed = true;
  target->pc = generator_label(generator);
  generator_aim(generator, target->jumps, target->pc);
}

// Where jumps do their own closing, a `break` lands after the block's, and the variables are in
// scope until that is done.
static NOINLINE void end_block(Generator *generator, const SyntaxBlock *block) {
  if (DIALECT_JUMPS_CLOSE && block->closes) emit_close(generator, block->end_line, block->level);
  end_variables(generator, block->level);
  if (block->exit) place(generator, block->exit);
  if (DIALECT_JUMPS_CLOSE) return;
  if (block->closes || (block->exit && block->exit->closes)) {
    emit_close(generator, block->end_line, block->level);
  }
}

static ALWAYS_INLINE void generate_block(Generator *generator, const SyntaxBlock *block) {
  generate_statements(generator, block->statements);
  end_block(generator, block);
}

// Pushes exactly `count` values.
static void generate_values(Generator *generator, Expression *values, int count, Position end) {
  int top = generator->top + count;
  int open_count = MAXIMUM(count - count_expressions(values) + 1, 0);
  if (!generate_list(generator, values, open_count) && generator->top < top) {
    emit_nil(generator, end.line, generator->top, top - generator->top);
  }
  generator_set_top(generator, top, end);
}

static NOINLINE void generate_local(Generator *generator, const Statement *local) {
  // A loop may have one operand more, which waits in the register of its first variable.
  bool has_control = DIALECT_LOOP_VARIABLE_IS_CONTROL && local->kind == STATEMENT_LOOP_STATE;
  generate_values(generator, local->values, count_declared(local->declared) + has_control,
                  local->end);
  start_variables(generator, local->declared, local->end);
}

// Values are stored from the last target to the first. So in `t[i], i = a, b` the first store would
// see the new `i`, and is given a copy of the old one.
static void protect_places(Generator *generator, TableEntry *places, int count,
                           const Expression *variable) {
  int copy = generator->top;
  bool is_local = variable->kind == EXPRESSION_LOCAL;
  bool is_needed = false;
  for (TableEntry *entry = places; entry < places + count; entry++) {
    bool in_upvalue = entry->load == OP_GET_GLOBAL;
    if (entry->load != OP_MOVE && in_upvalue != is_local && entry->table == variable->index) {
      *entry = (TableEntry){in_upvalue ? OP_GET_FIELD : entry->load, copy, entry->key};
      is_needed = true;
    }
    bool has_key_in_register = entry->load == OP_GET_TABLE || entry->load == OP_GET_VARARG;
    if (has_key_in_register && is_local && entry->key == variable->index) {
      entry->key = copy;
      is_needed = true;
    }
  }
  Expression original = *variable;
  if (is_needed) generate_pushed(generator, &original);
}

typedef struct Destination {
  const Expression *target;
  const TableEntry *place;
} Destination;

static void store(Generator *generator, int32_t line, Destination to, Expression *value) {
  if (to.target->kind == EXPRESSION_LOCAL) {
    generate_into(generator, value, to.target->index);
  } else if (to.target->kind == EXPRESSION_UPVALUE) {
    int source = generate_operand(generator, value);
    emit(generator, line, OP_SET_UPVALUE, 0, source, to.target->index, 0);
  } else {
    generate_store(generator, line, *to.place, generate_constant_or_operand(generator, value));
  }
}

static NOINLINE void generate_assignment(Generator *generator, const Statement *assignment) {
  int count = count_expressions(assignment->targets);
  // Only a target in a table has a TableEntry. Any other gets one whose `load` is OP_MOVE, which
  // protect_places() passes over.
  Arena *arena = &generator->lexer->job->tree_arena;
  TableEntry *places = arena_allocate(arena, (size_t)count * sizeof *places);
  Destination *destinations = arena_allocate(arena, (size_t)count * sizeof(Destination));
  Expression *target = assignment->targets;
  for (int i = 0; i < count; i++, target = target->next) {
    destinations[i] = (Destination){target, &places[i]};
    if (target->kind == EXPRESSION_INDEX) {
      generate_left_chain(generator, target);
      places[i] = generate_place(generator, target->left, target->right);
    } else {
      places[i] = (TableEntry){.load = OP_MOVE};
      protect_places(generator, places, i, target);
    }
  }

  int base = generator->top;
  Expression *value = assignment->values;
  if (count_expressions(value) == count) {
    for (; value->next; value = value->next) generate_pushed(generator, value);
    store(generator, assignment->line, destinations[--count], value);
  } else {
    generate_values(generator, value, count, assignment->end);
  }
  while (count--) {
    Expression pushed = {
        .kind = EXPRESSION_TEMPORARY, .use = assignment->end, .index = base + count};
    store(generator, assignment->line, destinations[count], &pushed);
  }
}

// A global that a declaration gives a value. Generating a tree uses it up, so this keeps a second
// copy of the target's, by which the global is read.
typedef struct GlobalDefinition {
  TableEntry place;
  Expression read;
  Expression environment;
  Expression name;
} GlobalDefinition;

static void check_undefined(Generator *generator, GlobalDefinition *definition) {
  int32_t line = definition->read.line;
  int name = generator_constant(generator, definition->name.value);
  int value = generate_pushed(generator, &definition->read);
  emit(generator, line, OP_CHECK_UNDEFINED, 0, value, name < STANDARD_WIDE_LIMIT ? name + 1 : 0, 0);
}

static NOINLINE void generate_global(Generator *generator, const Statement *statement) {
  int count = count_expressions(statement->targets);
  GlobalDefinition *definitions =
      ARENA_NEW(&generator->lexer->job->tree_arena, GlobalDefinition, count);
  GlobalDefinition *definition = definitions;
  for (Expression *target = statement->targets; target; target = target->next, definition++) {
    *definition =
        (GlobalDefinition){.read = *target, .environment = *target->left, .name = *target->right};
    definition->read.left = &definition->environment;
    definition->read.right = &definition->name;
    definition->read.use = definition->environment.use = definition->name.use = statement->end;
    definition->environment.line = statement->end.line;
    definition->place = generate_place(generator, target->left, target->right);
  }
  int base = generator->top;
  generate_values(generator, statement->values, count, statement->end);
  while (count--) {
    generator->top = base + count + 1;
    check_undefined(generator, &definitions[count]);
    generate_store(generator, statement->line, definitions[count].place,
                   (EitherOperand){base + count, 0});
  }
}

static void emit_return(Generator *generator, int32_t line, int first, int count) {
  if (generator->tree->info->is_vararg || count == ALL_VALUES || count > 1) {
    emit(generator, line, OP_RETURN, 0, first, count + 1, 0);
  } else {
    emit(generator, line, count ? OP_RETURN_ONE : OP_RETURN_NONE, 0, first, 0, 0);
  }
}

static NOINLINE void generate_return(Generator *generator, const Statement *statement) {
  Expression *values = statement->values;
  int base = generator->top;
  if (values && !values->next && !expression_is_open(values)) {
    emit_return(generator, statement->line, generate_operand(generator, values), 1);
    return;
  }
  bool is_open = generate_list(generator, values, ALL_VALUES);
  if (!is_open && generator->top - base >= RETURN_LIMIT) {
    generator_fail_limit(generator, statement->end, "returns", RETURN_LIMIT);
  }
  emit_return(generator, statement->line, base, is_open ? ALL_VALUES : generator->top - base);
}

// Emits a clause's test and body. Returns the jumps to the next clause, and adds the one that
// leaves the statement to `done`.
static JumpList generate_clause(Generator *generator, const Statement *clause, JumpList *done) {
  JumpList skip = 0;
  Statement *body = clause->body->statements;
  if (DIALECT_IF_LOOKS_PAST_THEN && body && body->kind == STATEMENT_BREAK) {
    // The test's own jump serves as the break.
    generate_branch(generator, clause->values, true, &body->target->jumps);
    if (!body->next) return 0;
    emit_jump(generator, body->line, &skip);
    body = body->next;
  } else {
    generate_branch(generator, clause->values, false, &skip);
  }
  generate_statements(generator, body);
  end_block(generator, clause->body);
  if (clause->otherwise) emit_jump(generator, clause->body->end_line, done);
  return skip;
}

static NOINLINE void generate_if(Generator *generator, const Statement *clause) {
  JumpList done = 0;
  for (; clause && clause->kind == STATEMENT_IF; clause = clause->otherwise) {
    generator_land(generator, generate_clause(generator, clause, &done));
  }
  if (clause) generate_block(generator, clause->body);
  generator_land(generator, done);
}

static NOINLINE void generate_while(Generator *generator, const Statement *loop) {
  int start = generator_label(generator);
  JumpList done = 0;
  generate_branch(generator, loop->values, false, &done);
  generate_block(generator, loop->body);
  emit_jump_to(generator, loop->body->end_line, start);
  generator_land(generator, done);
}

// What follows the body of a `repeat`, which began at `start`.
static NOINLINE void generate_until(Generator *generator, const Statement *loop, int start) {
  const SyntaxBlock *body = loop->body;
  JumpList again = 0;
  generate_branch(generator, loop->values, false, &again);
  end_block(generator, body);
  if (!body->closes) {
    generator_aim(generator, again, start);
    return;
  }
  // The condition is inside the body's scope, so going round again must close it too.
  JumpList done = 0;
  emit_jump(generator, body->end_line, &done);
  generator_land(generator, again);
  emit_close(generator, body->end_line, body->level);
  emit_jump_to(generator, body->end_line, start);
  generator_land(generator, done);
}

static NOINLINE void generate_repeat(Generator *generator, const Statement *loop) {
  int start = generator_label(generator);
  generate_statements(generator, loop->body->statements);
  generate_until(generator, loop, start);
}

static NOINLINE void generate_for(Generator *generator, const Statement *loop) {
  bool is_generic = loop->kind == STATEMENT_GENERIC_FOR;
  int level = generator->level;
  int state = level - (is_generic ? GENERIC_FOR_STATE_COUNT : NUMERIC_FOR_STATE_COUNT);
  // ITERATE_CALL copies the iterator and its arguments above the loop's state.
  if (is_generic) generator_set_top(generator, level + GENERIC_FOR_CALL_COUNT, loop->end);
  emit(generator, loop->end.line, is_generic ? OP_ITERATE_PREPARE : OP_FOR_PREPARE, 0, state, 0, 0);
  int start = generator_label(generator);
  start_variables(generator, loop->declared, loop->end);
  generate_block(generator, loop->body);

  int body_length = generator_label(generator) - start;
  generator->code.items[start - 1].wide = is_generic ? body_length : body_length + 1;
  if (is_generic) {
    emit(generator, loop->line, OP_ITERATE_CALL, 0, state, 0, count_declared(loop->declared));
  }
  int distance = start - (generator->code.count + 1);
  emit(generator, loop->line, is_generic ? OP_ITERATE_LOOP : OP_FOR_LOOP, 0, state, distance, 0);
}

// Unless all jumps do their own closing, the label does it for a jump forward. A jump back then
// closes every variable whose scope it leaves, since a closure that has not been parsed yet may
// capture one.
static bool jump_must_close(const Generator *generator, const Landing *target) {
  if (!DIALECT_JUMPS_CLOSE) return target->is_placed && generator->level > target->level;
  for (int left = target->level; left < generator->level; left++) {
    if (generator->locals.items[generator->local_in_register[left]].block->closes) return true;
  }
  return false;
}

static NOINLINE void generate_goto(Generator *generator, const Statement *jump) {
  Landing *target = jump->target;
  if (jump_must_close(generator, target)) emit_close(generator, jump->line, target->level);
  if (target->is_placed) {
    emit_jump_to(generator, jump->line, target->pc);
  } else {
    emit_jump(generator, jump->line, &target->jumps);
  }
}

static NOINLINE void generate_packed(Generator *generator, PackedTrees *packed) {
  Arena *arena = &generator->lexer->job->tree_arena;
  for (;;) {
    const Arena before = *arena;
    Statement *statement = packed_take_statement(packed);
    if (!statement) return;
    generate_statements(generator, statement);
    arena_reuse(arena, &before);
  }
}

static ALWAYS_INLINE void generate_statement(Generator *generator, const Statement *statement) {
  switch (statement->kind) {
    case STATEMENT_BLOCK: generate_block(generator, statement->body); break;
    case STATEMENT_LOCAL:
    case STATEMENT_LOOP_STATE: generate_local(generator, statement); break;
    case STATEMENT_GLOBAL: generate_global(generator, statement); break;
    case STATEMENT_TO_CLOSE:
      emit(generator, statement->line, OP_MARK_TO_CLOSE, 0, statement->index, 0, 0);
      break;
    case STATEMENT_ASSIGN: generate_assignment(generator, statement); break;
    case STATEMENT_CALL: generate_call(generator, statement->values, OP_CALL, 0); break;
    case STATEMENT_PACKED: generate_packed(generator, statement->packed); break;
    case STATEMENT_RETURN: generate_return(generator, statement); break;
    case STATEMENT_TAIL_CALL:
      generate_call(generator, statement->values, OP_TAIL_CALL, ALL_VALUES);
      emit_return(generator, statement->line, generator->top, ALL_VALUES);
      break;
    case STATEMENT_IF: generate_if(generator, statement); break;
    case STATEMENT_WHILE: generate_while(generator, statement); break;
    case STATEMENT_REPEAT: generate_repeat(generator, statement); break;
    case STATEMENT_NUMERIC_FOR:
    case STATEMENT_GENERIC_FOR: generate_for(generator, statement); break;
    case STATEMENT_LABEL:
      place(generator, statement->target);
      if (statement->target->closes) emit_close(generator, statement->line, generator->level);
      break;
    case STATEMENT_GOTO:
    case STATEMENT_BREAK: generate_goto(generator, statement); break;
  }
}

void generate_statements(Generator *generator, Statement *statements) {
  for (; statements; statements = statements->next) {
    generate_statement(generator, statements);
    generator->top = generator->level;
  }
}

void generate_start(Generator *generator) {
  const FunctionTree *tree = generator->tree;
  start_variables(generator, tree->parameters, tree->end);
  if (tree->info->is_vararg) {
    emit(generator, tree->parameters_line, OP_VARARG_PREPARE, 0, generator->level, 0, 0);
    start_variables(generator, tree->vararg_variable, tree->end);
  }
}

void generate_end(Generator *generator) {
  const FunctionTree *tree = generator->tree;
  generate_statements(generator, tree->body->statements);
  emit_return(generator, tree->end.line, generator->level, 0);
  end_variables(generator, 0);
}
