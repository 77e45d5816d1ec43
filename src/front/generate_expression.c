// Generates the code that computes an expression into a register. Registers are used as a stack:
// operands are pushed at the generator's `top`, and popped when their operator has been emitted. A
// local variable is used in the register where it lives, with no copy.
//
// The larger kinds of expression are NOINLINE, so that a level of nesting takes only the C stack
// that its own kind needs.
#include "front/generator.h"
#include "front/packed_trees.h"
#include "front/standard_code.h"

static int field_name_operand(Generator *generator, const Expression *key);
static void finish(Generator *generator, Expression *expression, int base, int target);

// Whether its `left` is an operand that is evaluated first. Such nodes chain without limit, as in
// `a.b.c.d` or `a + b + c`, and the parser builds them in a loop. So nothing may recurse on `left`.
static bool leans_left(const Expression *expression) {
  switch (expression->kind) {
    case EXPRESSION_UNARY:
    case EXPRESSION_INDEX:
    case EXPRESSION_CALL:
    case EXPRESSION_METHOD_CALL:
    case EXPRESSION_ARITHMETIC:
    case EXPRESSION_COMPARISON: return true;
    default: return false;
  }
}

static int become_temporary(Generator *generator, Expression *expression, int index) {
  generator_set_top(generator, index + 1, expression->use);
  expression->kind = EXPRESSION_TEMPORARY;
  return expression->index = index;
}

// Goes down the chain, noting the way back, and then evaluates it upward. Each result is left in
// the same register, where the next operation finds it.
void generate_left_chain(Generator *generator, Expression *expression) {
  int base = generator->top;
  Expression *link = expression;
  for (; leans_left(link) && leans_left(link->left); link = link->left) link->left->parent = link;
  for (; link != expression; link = link->parent) {
    finish(generator, link, base, base);
    become_temporary(generator, link, base);
  }
}

void generate_into(Generator *generator, Expression *expression, int target) {
  int base = generator->top;
  if (leans_left(expression)) generate_left_chain(generator, expression);
  finish(generator, expression, base, target);
  generator->top = base;
}

int generate_pushed(Generator *generator, Expression *expression) {
  if (expression->kind == EXPRESSION_TEMPORARY) return expression->index;
  int target = generator->top;
  generate_into(generator, expression, target);
  return become_temporary(generator, expression, target);
}

int generate_operand(Generator *generator, Expression *expression) {
  if (expression->kind == EXPRESSION_LOCAL) return expression->index;
  return generate_pushed(generator, expression);
}

EitherOperand generate_constant_or_operand(Generator *generator, Expression *expression) {
  if (expression->kind == EXPRESSION_CONSTANT) {
    int index = generator_constant_operand(generator, expression->value);
    if (index != NO_OPERAND) return (EitherOperand){index, FLAG_CONSTANT};
  }
  return (EitherOperand){generate_operand(generator, expression), 0};
}

static ALWAYS_INLINE void generate_open(Generator *generator, Expression *expression, int count) {
  int base = generator->top;
  if (expression_is_call(expression)) {
    generate_call(generator, expression, OP_CALL, count);
    return;
  }
  emit(generator, expression->line, OP_VARARG, 0, base, 0, count + 1);
  generator_set_top(generator, base + 1, expression->use);
  generator->top = base;
}

// Inline where it can be, to spare a frame for each level of nested calls.
static ALWAYS_INLINE bool push_list(Generator *generator, Expression *list, int open_count) {
  for (; list; list = list->next) {
    if (!list->next && expression_is_open(list)) {
      generate_open(generator, list, open_count);
      return true;
    }
    generate_pushed(generator, list);
  }
  return false;
}

bool generate_list(Generator *generator, Expression *list, int open_count) {
  return push_list(generator, list, open_count);
}

// Leaves the method in `base`, and the object after it.
static void generate_method(Generator *generator, int base, int object, Expression *name) {
  generator_set_top(generator, base + 2, name->use);
  if (DIALECT_METHOD_NAMES_ARE_SHORT && field_name_operand(generator, name) == NO_OPERAND) {
    int key = generate_pushed(generator, name);
    emit(generator, name->line, OP_MOVE, 0, base + 1, object, 0);
    emit(generator, name->line, OP_GET_TABLE, 0, base, object, key);
  } else {
    EitherOperand key = generate_constant_or_operand(generator, name);
    emit(generator, name->line, OP_GET_METHOD, key.flags, base, object, key.index);
  }
  generator->top = base + 2;
}

static void finish_call(Generator *generator, Expression *call, int base, Opcode opcode,
                        int count) {
  Expression *arguments = call->right;
  if (call->kind == EXPRESSION_METHOD_CALL) {
    Expression *name = arguments;
    arguments = name->next;
    generate_method(generator, base, generate_operand(generator, call->left), name);
  } else {
    generate_pushed(generator, call->left);
  }
  int width = push_list(generator, arguments, ALL_VALUES) ? 0 : generator->top - base;
  emit(generator, call->line, opcode, 0, base, width, count + 1);
}

void generate_call(Generator *generator, Expression *call, Opcode opcode, int count) {
  int base = generator->top;
  generate_left_chain(generator, call);
  finish_call(generator, call, base, opcode, count);
  generator->top = base;
}

// Whether the last instruction of an expression can put its value in any register. A call, for
// example, cannot.
static bool goes_anywhere(const Expression *expression) {
  ExpressionKind kind = expression->kind;
  return kind == EXPRESSION_UPVALUE || kind == EXPRESSION_VARARG || kind == EXPRESSION_UNARY ||
         kind == EXPRESSION_INDEX || kind == EXPRESSION_ARITHMETIC;
}

// GET_GLOBAL takes only a constant name. With any other key the upvalue must be loaded into a
// register, and PUC Lua does that after it has evaluated the key, which could assign to it.
static int generate_upvalue_after_key(Generator *generator, Expression *table, Expression *key) {
  if (!goes_anywhere(key)) {
    if (key->kind != EXPRESSION_CONSTANT) generate_operand(generator, key);
    return generate_pushed(generator, table);
  }
  int base = generator->top;
  generate_into(generator, key, base + 1);
  generate_pushed(generator, table);
  become_temporary(generator, key, base + 1);
  return base;
}

static int field_name_operand(Generator *generator, const Expression *key) {
  if (key->kind != EXPRESSION_CONSTANT || key->value.tag != TAG_STRING) return NO_OPERAND;
  int index = generator_constant_operand(generator, key->value);
  return word_of_value(key->value)->length <= SHORT_STRING_LENGTH ? index : NO_OPERAND;
}

// For a table that is in the register `holder`.
static TableEntry generate_key(Generator *generator, int holder, Expression *key) {
  int name = field_name_operand(generator, key);
  if (name != NO_OPERAND) return (TableEntry){OP_GET_FIELD, holder, name};
  if (key->kind == EXPRESSION_CONSTANT && key->value.tag == TAG_INTEGER &&
      key->value.as.bits <= STANDARD_OPERAND_LIMIT) {
    return (TableEntry){OP_GET_INDEX, holder, (int)key->value.as.integer};
  }
  return (TableEntry){OP_GET_TABLE, holder, generate_operand(generator, key)};
}

static bool is_vararg_table(const Generator *generator, const Expression *table) {
  return DIALECT_HAS_VARARG_TABLES && generator->tree->names_vararg_table &&
         table->kind == EXPRESSION_LOCAL && !table->is_enclosed &&
         table->index == generator->tree->info->parameter_count;
}

TableEntry generate_place(Generator *generator, Expression *table, Expression *key) {
  if (is_vararg_table(generator, table)) {
    return (TableEntry){OP_GET_VARARG, table->index, generate_operand(generator, key)};
  }
  if (table->kind != EXPRESSION_UPVALUE || table->is_enclosed) {
    return generate_key(generator, generate_operand(generator, table), key);
  }
  int name = field_name_operand(generator, key);
  if (name != NO_OPERAND) return (TableEntry){OP_GET_GLOBAL, table->index, name};
  return generate_key(generator, generate_upvalue_after_key(generator, table, key), key);
}

static Opcode store_for(Opcode load) {
  switch (load) {
    case OP_GET_GLOBAL: return OP_SET_GLOBAL;
    case OP_GET_VARARG:
    case OP_GET_TABLE: return OP_SET_TABLE;
    case OP_GET_INDEX: return OP_SET_INDEX;
    case OP_GET_FIELD: return OP_SET_FIELD;
    default: UNREACHABLE();
  }
}

void generate_store(Generator *generator, int32_t line, TableEntry place, EitherOperand value) {
  emit(generator, line, store_for(place.load), value.flags, place.table, place.key, value.index);
}

static void generate_field(Generator *generator, int table, Expression *field) {
  int top = generator->top;
  TableEntry place = generate_key(generator, table, field->left);
  EitherOperand value = generate_constant_or_operand(generator, field->right);
  generate_store(generator, field->right->use.line, place, value);
  generator->top = top;
}

// How many items wait in the registers above a constructor's table before they are stored.
static int item_batch_count(int base) {
  if (!DIALECT_SIZES_ITEM_BATCHES) return 50;
  int free_count = GENERATED_REGISTER_LIMIT - (base + 1);
  return free_count >= 160 ? free_count / 5 : free_count >= 80 ? 10 : 1;
}

// For the table in the register `base`. Returns how many waiting items it has stored.
static ALWAYS_INLINE int generate_entry(Generator *generator, int base, Expression *entry,
                                        int stored_count, bool is_last) {
  if (entry->kind == EXPRESSION_FIELD) {
    generate_field(generator, base, entry);
  } else {
    generate_pushed(generator, entry);
  }
  int waiting_count = generator->top - base - 1;
  if (waiting_count != item_batch_count(base) && !(waiting_count && is_last)) return 0;
  emit(generator, entry->use.line, OP_SET_LIST, waiting_count, base, stored_count, 0);
  generator->top = base + 1;
  return waiting_count;
}

// Returns the new `stored_count`.
static NOINLINE int generate_packed(Generator *generator, int base, PackedTrees *packed,
                                    int stored_count) {
  Arena *arena = &generator->lexer->job->tree_arena;
  Arena *before = arena_allocate(arena, sizeof *before);
  for (;;) {
    *before = *arena;
    Expression *entry = packed_take_entry(packed);
    if (!entry) return stored_count;
    stored_count += generate_entry(generator, base, entry, stored_count, false);
    arena_reuse(arena, before);
  }
}

static NOINLINE void generate_table(Generator *generator, Expression *table) {
  int base = generator->top;
  int field_count = 0;
  int item_count = 0;
  for (const Expression *entry = table->left; entry; entry = entry->next) {
    if (entry->kind == EXPRESSION_FIELD) {
      field_count++;
    } else if (entry->kind == EXPRESSION_PACKED) {
      field_count += entry->packed->field_count;
      item_count += entry->packed->item_count;
    } else {
      item_count += entry->next || !expression_is_open(entry);
    }
  }
  emit(generator, table->line, OP_NEW_TABLE, 0, base, MINIMUM(field_count, UINT16_MAX),
       MINIMUM(item_count, UINT16_MAX));
  generator_set_top(generator, base + 1, table->use);

  int stored_count = 0;
  for (Expression *entry = table->left; entry; entry = entry->next) {
    if (entry->kind == EXPRESSION_PACKED) {
      stored_count = generate_packed(generator, base, entry->packed, stored_count);
    } else if (entry->next || !expression_is_open(entry)) {
      stored_count += generate_entry(generator, base, entry, stored_count, !entry->next);
    } else {
      generate_open(generator, entry, ALL_VALUES);
      emit(generator, entry->use.line, OP_SET_LIST, 0, base, stored_count, 0);
    }
  }
}

// A whole run of `..` is one instruction, on the line of the last operator.
static NOINLINE void generate_concat(Generator *generator, Expression *concat) {
  int base = generator->top;
  generate_pushed(generator, concat->left);
  while (concat->right->kind == EXPRESSION_CONCAT) {
    concat = concat->right;
    generate_pushed(generator, concat->left);
  }
  generate_pushed(generator, concat->right);
  emit(generator, concat->line, OP_CONCAT, 0, base, generator->top - base, 0);
}

static NOINLINE void generate_index(Generator *generator, Expression *index, int target) {
  TableEntry place = generate_place(generator, index->left, index->right);
  emit(generator, index->line, place.load, 0, target, place.table, place.key);
}

static NOINLINE void generate_unary(Generator *generator, Expression *unary, int target) {
  int operand = generate_operand(generator, unary->left);
  emit(generator, unary->line, unary->operation, 0, target, operand, 0);
}

// Evaluates an expression whose left chain is done. `base` was the top before that.
static void finish(Generator *generator, Expression *expression, int base, int target) {
  int32_t line = expression->line;
  int source = base;
  switch ((ExpressionKind)expression->kind) {
    // These compute straight into the target.
    case EXPRESSION_CONSTANT:
      emit_constant(generator, expression->use.line, target, expression->value);
      return;
    case EXPRESSION_UPVALUE:
      emit(generator, line, OP_GET_UPVALUE, 0, target, expression->index, 0);
      return;
    case EXPRESSION_VARARG: emit(generator, line, OP_VARARG, 0, target, 0, 2); return;
    case EXPRESSION_INDEX: generate_index(generator, expression, target); return;
    case EXPRESSION_UNARY: generate_unary(generator, expression, target); return;
    case EXPRESSION_ARITHMETIC: generate_arithmetic(generator, expression, target); return;
    case EXPRESSION_AND:
    case EXPRESSION_OR:
    case EXPRESSION_COMPARISON: generate_condition_value(generator, expression, target); return;

    // These have a place of their own.
    case EXPRESSION_LOCAL:
    case EXPRESSION_TEMPORARY: source = expression->index; break;
    case EXPRESSION_FUNCTION:
      emit(generator, line, OP_CLOSURE, 0, base, expression->index, 0);
      generator_set_top(generator, base + 1, expression->use);
      break;
    case EXPRESSION_TABLE: generate_table(generator, expression); break;
    case EXPRESSION_CONCAT: generate_concat(generator, expression); break;
    case EXPRESSION_CALL:
    case EXPRESSION_METHOD_CALL: finish_call(generator, expression, base, OP_CALL, 1); break;
    case EXPRESSION_FIELD:
    case EXPRESSION_PACKED: UNREACHABLE();
  }
  if (source != target) emit(generator, expression->use.line, OP_MOVE, 0, target, source, 0);
}
