// Turns the tree of a function into bytecode. Each expression is told where its value should go,
// and each condition where to jump (Dybvig, Hieb and Butler, "Destination-driven code generation",
// 1990), so nothing that is emitted is taken back. It picks the instructions and the registers that
// PUC Lua picks, because `debug` shows them to programs.
#pragma once

#include "front/lexer.h"
#include "front/syntax.h"

typedef struct Generator Generator;

// For a function whose parameters have been parsed.
Generator *generator_create(Lexer *lexer, const FunctionTree *tree, bool is_nested);

// Appends statements of the function's outermost block, whose gotos all have their labels. It uses
// their trees up, and keeps nothing in the tree arena.
void generate_statements(Generator *generator, Statement *statements);

// Both of these finish a function whose tree is complete, and generate the statements that are left
// in its body. A *trial* makes no bytecode: it is run only for the errors about limits, such as
// "too many registers", that loading must report.
void generate_trial(Generator *generator);
Bytecode *generate_bytecode(Generator *generator);

// The rest is for the generator's own parts.

typedef struct LocalRange {
  Word *name;
  const SyntaxBlock *block;  // only while it is in scope
  uint32_t start_pc;
  uint32_t end_pc;
} LocalRange;

struct Generator {
  Lexer *lexer;
  Arena *arena;
  const FunctionTree *tree;
  bool is_nested;
  VECTOR(Instruction) code;
  VECTOR(int32_t) lines;
  VECTOR(Value) constants;
  VECTOR(LocalRange) locals;
  uint32_t *constant_slots;  // a hash set of indices in `constants`, each plus one
  uint32_t constant_slot_count;
  uint32_t hashed_count;
  int last_landing;  // the latest pc that a jump may lead to
  // Registers below `level` hold variables, and those from there to `top` temporaries.
  int level;
  int top;
  int frame_size;
  uint16_t local_in_register[ACTIVE_VARIABLE_LIMIT];  // indices in `locals`
};

// Instructions, constants and registers: emit.c

// Operands are plain numbers; a wide one is `b`.
void emit(Generator *generator, int32_t line, Opcode opcode, int flags, int a, int b, int c);

void emit_nil(Generator *generator, int32_t line, int first, int count);
void emit_constant(Generator *generator, int32_t line, int target, Value value);

void emit_jump(Generator *generator, int32_t line, JumpList *list);
void emit_jump_to(Generator *generator, int32_t line, int pc);

// The pc of the next instruction, which jumps may now lead to.
int generator_label(Generator *generator);

// Makes every jump of `list` lead to `pc`.
void generator_aim(Generator *generator, JumpList list, int pc);

// Makes them lead to the next instruction.
static inline void generator_land(Generator *generator, JumpList list) {
  generator_aim(generator, list, generator_label(generator));
}

enum { NO_OPERAND = -1 };

// The index of a constant, which is listed if it has not been.
int generator_constant(Generator *generator, Value value);

// The index of a constant if it is small enough for an operand of kind K, or NO_OPERAND.
int generator_constant_operand(Generator *generator, Value value);

// Sets `top`, for something that is wanted at `position`.
void generator_set_top(Generator *generator, int top, Position position);

// Raises the error that the function has too many of something.
NORETURN void generator_fail_limit(Generator *generator, Position position, const char *what,
                                   int limit);

// Expressions: generate_expression.c

enum { ALL_VALUES = -1 };

// Leaves the value in `target`, which is a variable or the register at the top, and keeps the top.
void generate_into(Generator *generator, Expression *expression, int target);

// Both of these evaluate an expression and return the register that has its value.
// generate_pushed() takes a new register at the top, unless the expression has been given one
// already. generate_operand() does the same, except that it leaves a local variable where it is.
int generate_pushed(Generator *generator, Expression *expression);
int generate_operand(Generator *generator, Expression *expression);

// An operand of kind X, and its flag.
typedef struct EitherOperand {
  int index;
  int flags;
} EitherOperand;

EitherOperand generate_constant_or_operand(Generator *generator, Expression *expression);

// Pushes a list, whose last expression gives `open_count` values if it is open. Returns whether it
// was; then the top is where those values start.
bool generate_list(Generator *generator, Expression *list, int open_count);

// Leaves `count` results from the top up, and keeps the top.
void generate_call(Generator *generator, Expression *call, Opcode opcode, int count);

// Evaluates the chain of operations to the left of this one, from its far end and without
// recursion, so that `left` is a leaf or a temporary.
void generate_left_chain(Generator *generator, Expression *expression);

// An entry of a table, whose table and key have been evaluated.
typedef struct TableEntry {
  Opcode load;  // one of the four GET_ instructions for tables, or GET_VARARG
  int table;
  int key;
} TableEntry;

TableEntry generate_place(Generator *generator, Expression *table, Expression *key);
void generate_store(Generator *generator, int32_t line, TableEntry place, EitherOperand value);

// Operators: generate_operator.c

void generate_arithmetic(Generator *generator, Expression *arithmetic, int target);

// Emits a test, whose jump is to be taken if the outcome is `expected`.
void generate_comparison(Generator *generator, Expression *comparison, bool expected);

// Conditions: generate_condition.c

// Adds jumps to `list` that are taken if the truth of `condition` is `when`.
void generate_branch(Generator *generator, Expression *condition, bool when, JumpList *list);

// Leaves the value of a comparison, an `and` or an `or` in `target`.
void generate_condition_value(Generator *generator, Expression *condition, int target);

// Statements: generate_statement.c

void generate_start(Generator *generator);
void generate_end(Generator *generator);
