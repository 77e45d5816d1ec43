// The tree of one function, as the parser hands it to the generator. Names are already resolved to
// registers and upvalues, gotos to labels, and constants are folded, so every error but a few
// limits is known without generating code. A nested function appears only as its number.
//
// Programs can see which line each instruction belongs to. In PUC Lua that is, for most of them,
// the line that the parser had reached when it knew what the value was for: `a` in `f(a, b)` is
// loaded on the line of the comma. So the parser stamps each expression at that moment.
#pragma once

#include "front/token.h"
#include "model/script.h"

// The limits of PUC Lua, which its instruction format sets.
enum {
  GENERATED_REGISTER_LIMIT = DIALECT_REGISTER_LIMIT,
  RETURN_LIMIT = 255,             // of the values that a `return` lists, plus one
  DECLARATION_LIMIT = INT16_MAX,  // of those in scope, counting the ones that have no register
  UPVALUE_LIMIT = 255,
  ACTIVE_VARIABLE_LIMIT = 200,
  LOCAL_LIMIT = INT16_MAX,  // in all the scopes of a function
  CHILD_LIMIT = (1 << 17) - 1,
  CONSTANT_LIMIT = (1 << 25) - 1,
};

typedef enum {
  EXPRESSION_CONSTANT,   // value
  EXPRESSION_LOCAL,      // index
  EXPRESSION_TEMPORARY,  // index; the generator turns a node into this once it is in a register
  EXPRESSION_UPVALUE,    // index
  EXPRESSION_FUNCTION,   // index among the children
  EXPRESSION_VARARG,
  EXPRESSION_TABLE,   // the list from left of items and fields
  EXPRESSION_FIELD,   // [left] = right, in a constructor
  EXPRESSION_PACKED,  // packed; a run of entries of a constructor, and never the last
  EXPRESSION_UNARY,   // operation is an opcode; left
  EXPRESSION_CONCAT,  // left .. right
  EXPRESSION_AND,     // the list from left to right
  EXPRESSION_OR,
  EXPRESSION_INDEX,        // left[right]
  EXPRESSION_CALL,         // left(the list from right)
  EXPRESSION_METHOD_CALL,  // left:right(the list after right)
  EXPRESSION_ARITHMETIC,   // operation is an Arithmetic
  EXPRESSION_COMPARISON,   // operation is a Comparison
} ExpressionKind;

typedef enum {
  COMPARE_EQUAL,
  COMPARE_LESS,
  COMPARE_LESS_EQUAL,
  COMPARE_GREATER,
  COMPARE_GREATER_EQUAL,
} Comparison;

typedef struct Position {
  int32_t line;
  uint32_t offset;  // of the next token, for messages
} Position;

typedef struct Expression {
  uint8_t kind;
  uint8_t operation;
  // In parentheses: one value, and not a place to assign to.
  bool is_enclosed : 1;
  // On a comparison, `is_negated` means the opposite outcome. `not (a and b)` has no node for its
  // `not`: the last operand is negated, and these two flags on the AND or OR say what happens to
  // the others. `is_negated` swaps the ways in which they leave, and `yields_booleans` makes them
  // give true or false in the place of their own value.
  bool is_negated : 1;
  bool yields_booleans : 1;
  int32_t line;  // of the instruction that computes it
  Position use;  // where its value is wanted
  union {
    struct Expression *next;    // of a member of a list
    struct Expression *parent;  // of a left operand, which is in no list; see generate_left_chain()
  };
  union {
    Value value;
    int index;
    struct PackedTrees *packed;
    struct {
      struct Expression *left;
      struct Expression *right;
    };
  };
} Expression;

static inline bool expression_is_call(const Expression *expression) {
  return expression->kind == EXPRESSION_CALL || expression->kind == EXPRESSION_METHOD_CALL;
}

// Whether it gives any number of values at the end of a list.
static inline bool expression_is_open(const Expression *expression) {
  return !expression->is_enclosed &&
         (expression_is_call(expression) || expression->kind == EXPRESSION_VARARG);
}

static inline bool expression_is_number(const Expression *expression) {
  return expression->kind == EXPRESSION_CONSTANT && tag_is_number(expression->value.tag);
}

static inline bool expression_is_logical(const Expression *expression) {
  return expression->kind == EXPRESSION_AND || expression->kind == EXPRESSION_OR;
}

// Jumps whose destination is not known yet: the pc of the newest plus one, or 0 for none. Each
// holds the rest of the list as its operand.
typedef int32_t JumpList;

// A place that gotos, or the breaks of one loop, lead to.
typedef struct Landing {
  uint8_t level;  // how many registers are in scope there
  bool closes;    // it must close something whose scope a jump from above has left
  // The generator's.
  bool is_placed;
  int32_t pc;
  JumpList jumps;
} Landing;

typedef struct SyntaxBlock {
  struct Statement *statements;
  uint8_t level;  // how many registers are in scope outside it
  bool closes;    // one of its variables is captured or to be closed
  int32_t end_line;
  Landing *exit;  // of a loop
} SyntaxBlock;

// The variables that a statement brings into scope, one register each.
typedef struct Declared {
  Word *name;
  const SyntaxBlock *block;
  struct Declared *next;
} Declared;

// A loop is a BLOCK with an exit, which holds the statement named below. Before a `for` it also
// holds the LOOP_STATE.
typedef enum {
  STATEMENT_BLOCK,        // body
  STATEMENT_LOCAL,        // local declared = values
  STATEMENT_LOOP_STATE,   // the same, for the hidden variables of a `for` and all its operands
  STATEMENT_GLOBAL,       // global targets = values; each target has the line of its check
  STATEMENT_TO_CLOSE,     // the variable in register `index`
  STATEMENT_ASSIGN,       // targets = values
  STATEMENT_CALL,         // values
  STATEMENT_PACKED,       // packed; a run of assignments and calls
  STATEMENT_RETURN,       // values
  STATEMENT_TAIL_CALL,    // values
  STATEMENT_IF,           // if values then body else otherwise
  STATEMENT_WHILE,        // while values do body
  STATEMENT_REPEAT,       // repeat body until values
  STATEMENT_NUMERIC_FOR,  // for declared do body
  STATEMENT_GENERIC_FOR,
  STATEMENT_LABEL,  // target
  STATEMENT_GOTO,   // target
  STATEMENT_BREAK,  // target
} StatementKind;

typedef struct Statement {
  StatementKind kind;
  int32_t line;  // of the instructions that are its own; in a `for`, of those that repeat it
  Position end;  // in a `for`, of its `do`
  struct Statement *next;
  Expression *values;
  SyntaxBlock *body;
  union {
    int index;
    Declared *declared;
    Expression *targets;
    Landing *target;
    struct PackedTrees *packed;
    struct Statement *otherwise;  // an IF or a BLOCK
  };
} Statement;

typedef struct FunctionTree {
  FunctionInfo *info;
  Declared *parameters;
  Declared *vararg_variable;  // NULL if it has none
  bool names_vararg_table;
  int32_t parameters_line;
  SyntaxBlock *body;
  Position end;
  bool closes;  // some block does
} FunctionTree;
