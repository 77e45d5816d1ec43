// The builders of the instructions, by file. Each works on the current instruction, and either
// sends its paths on or leaves the current one to reach the next instruction.
#pragma once

#include "jit/builder/cells.h"
#include "model/builtins.h"

// ---- instructions.c ----

// Has operation_start() run the instruction. Returns its outcome.
Node *build_operation(Builder *b);

// Sends the paths of a test on.
typedef struct Outcomes {
  Join *if_true;
  Join *if_false;
} Outcomes;

// Whether an instruction may have guards.
bool is_trusted(const Builder *b, const JobSite *site);

Outcomes test_outcomes(const Builder *b);

// Ends the current path in one outcome or the other.
void decide(Builder *b, Test test, Outcomes outcomes);

// The tag that all the results of this instruction have had, nil aside, if it is worth a guard.
// Otherwise TAG_UNRESOLVED.
Tag expected_tag(const Builder *b);

// ---- arithmetic.c ----

// `operation` is a LUA_OP constant.
void build_arithmetic(Builder *b, int operation, Operand left, Operand right);
void build_negation(Builder *b, Operand value);

// Requires a number of a subtype in `seen`. With `is_exact`, also that converting loses nothing.
Node *number_as_float(Builder *b, Operand value, TagSet seen, bool is_exact);

// The subtypes that the operands have had, by the instruction's flags.
TagSet seen_on_left(const Builder *b);
TagSet seen_on_right(const Builder *b);

// The integer at or below a float, or with `is_ceiling` at or above. Requires that there is one.
Node *float_rounded(Builder *b, Node *number, bool is_ceiling);

// ---- comparisons.c ----

void build_equal(Builder *b, Operand left, Operand right, Outcomes outcomes);

// `condition` is IF_LESS, IF_LESS_EQUAL, IF_GREATER or IF_GREATER_EQUAL.
void build_order(Builder *b, Condition condition, Operand left, Operand right, Outcomes outcomes);

// What `type` returns for a value.
Node *type_name_of(Builder *b, Operand value);

// ---- shapes.c ----

enum { NO_SHAPE = -1 };

// The paths on which a table has one of the shapes that treat a name alike.
typedef struct ShapeCase {
  Join paths;
  int slot;        // or SLOT_ABSENT
  int transition;  // the shape that storing an absent name leads to, or NO_SHAPE
} ShapeCase;

typedef struct ShapeCases {
  int count;
  ShapeCase cases[FEEDBACK_SHAPE_COUNT];
} ShapeCases;

// Splits the current path by the shapes seen. It goes on if the table could have another.
ShapeCases split_by_shape(Builder *b, Node *table, Node *name);

// The slot of a string in any shape, or -1.
Node *find_slot(Builder *b, Node *table, Node *string);

// The same for an integer, or an object that is not a string.
Node *find_key(Builder *b, Node *table, Operand key);

// The `events` of its shape.
Node *metatable_events(Builder *b, Node *metatable);

void require_no_metamethod(Builder *b, Node *table, Event event);

// ---- table_reads.c ----

void build_read(Builder *b, Operand receiver, Operand key);
void build_length(Builder *b, Operand value);

// Ends the read with what `metatable` leads to.
void read_inherited(Builder *b, Node *metatable, Operand key, bool may_be_nil);

// A border of the table, with no metamethod.
Node *table_border(Builder *b, Node *table);

// The table's own value, with no guess.
Operand read_raw(Builder *b, Node *table, Operand key);

// ---- table_writes.c ----

void build_write(Builder *b, Operand receiver, Operand key, Operand value);

// Gives the key after `border` a value. The table has no __newindex.
void append_item(Builder *b, Node *table, Node *border, Operand value);

// ---- allocations.c ----

void build_new_table(Builder *b);
void build_set_list(Builder *b);
void build_closure(Builder *b);
void build_concatenation(Builder *b);

// ---- iteration.c ----

enum { FOR_INDEX, FOR_LAST, FOR_STEP, FOR_VARIABLE };

void build_for_prepare(Builder *b);
void build_for_loop(Builder *b);
void build_iterate_prepare(Builder *b);
void build_iterate_call(Builder *b);
void build_iterate_loop(Builder *b);

// ---- calls.c ----

void build_call(Builder *b);

// Calls what is in the call's slot, by the callees seen.
void dispatch_call(Builder *b, Call call);

// Calls the function in the call's slot, whose arguments are in place, with no guess.
void call_function(Builder *b, const Call *call);

// The inline form of `pcall`.
void call_protected(Builder *b, const Call *call);

Link link_for(const Call *call, Tag tag, uint32_t site);
Node *function_id_of(Builder *b, Node *closure);

// The number of slots from `first` to the top that the instruction before has left.
Node *count_to_top(Builder *b, int first);

// ---- metamethods.c ----

// Takes from the current path the cases in which the instruction is one call of a metamethod. With
// `may_exit`, it may take them all.
void build_metamethod(Builder *b, bool may_exit);

// Goes on where the callee is a table with a Lua function as its __call, and makes that the callee.
// No exit is possible afterwards.
void resolve_callable(Builder *b, Call *call, Join *otherwise);

// ---- inlining.c ----

// NULL if the call is better made than inlined.
Context *choose_to_inline(Builder *b, const Call *call, uint32_t function);

// `call` has the function and its arguments in place.
void inline_call(Builder *b, Call call, Context *context);

// ---- returns.c ----

// For a RETURN or a TAIL_CALL, before it has changed anything.
void poll_before_leaving(Builder *b);

void build_return(Builder *b);

// Each closes what the frame has open from a slot up.
void close_upvalues(Builder *b, int first);
void close_scope(Builder *b, int first);

// Sends the current path to the instruction after `call`, with `count` results from slot `first`.
void deliver_results(Builder *b, const Call *call, int first, Node *count);

// The same, when only the stack has them, in place. `count` is one less than their number.
void take_results(Builder *b, const Call *call, Node *count);

// Moves `count` values down the stack.
void move_values(Builder *b, int to, int from, Node *count);

// Jumps to the Lua function in the call's slot, in the place of the outermost frame.
void leave_by_tail_call(Builder *b, const Call *call, Node *info);

// ---- varargs.c ----

// VARARG_PREPARE for the outermost frame.
void prepare_varargs(Builder *b, Node *argument_count);

void build_vararg(Builder *b);

// The base that the outermost function was called at.
Node *frame_origin_pointer(Builder *b);

// ---- builtins.c ----

bool builtin_fits(Builder *b, Builtin builtin, const Call *call);
void inline_builtin(Builder *b, Builtin builtin, const Call *call);

// ---- typed_calls.c ----

bool typed_call_fits(Signature signature, const Call *call);

// Of a C closure; 0 unless it is a typed function.
Node *signature_of(Builder *b, Node *closure);

// The callee is known to have this signature.
void build_typed_call(Builder *b, Signature signature, const Call *call);
