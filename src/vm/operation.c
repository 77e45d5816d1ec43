// Each function here is the slow path of one kind of instruction. It fetches the operands, records
// feedback, and leaves the meaning to operators.c. If that pushes a metamethod, the frame is linked
// so that its return leads to operation_resume(), at the end of the file.
#include "vm/operation.h"

#include "model/arithmetic.h"
#include "model/buffer.h"
#include "vm/access.h"
#include "vm/allocation.h"
#include "vm/calls.h"
#include "vm/closing.h"
#include "vm/foreign/planning.h"
#include "vm/frames.h"
#include "vm/generic_for.h"
#include "vm/numeric_for.h"
#include "vm/operators.h"
#include "vm/quick.h"
#include "vm/tiering.h"
#include "vm/type_errors.h"
#include "vm/varargs.h"

// The instruction at L->pc, while it runs.
typedef struct Operation {
  lua_State *L;
  const Bytecode *bytecode;
  Instruction instruction;
  Feedback *site;
  uint32_t return_offset;  // see operation_start()
} Operation;

static ALWAYS_INLINE Operation operation_at(lua_State *L, uint32_t return_offset) {
  const Bytecode *bytecode = frame_bytecode(L->base);
  return (Operation){L, bytecode, bytecode->code[L->pc], &bytecode->feedback[L->pc], return_offset};
}

static Value *register_at(const Operation *operation, uint16_t operand) {
  return &operation->L->base[operand_index(operand)];
}

static const Value *constant_at(const Operation *operation, uint16_t operand) {
  return &operation->bytecode->constants[operand_index(operand)];
}

static const Value *upvalue_at(const Operation *operation, uint16_t operand) {
  return upvalue_location(operation->L->isolate,
                          operation->L->base[-1].as.closure->upvalues[operand]);
}

static const Value *operand_x(const Operation *operation) {
  uint16_t operand = operation->instruction.c;
  return operation->instruction.flags & FLAG_CONSTANT ? constant_at(operation, operand)
                                                      : register_at(operation, operand);
}

static Value *registers_end(const Operation *operation) {
  return operation->L->base + operation->bytecode->frame_size;
}

// Machine code comes here only where it has no plan, or cannot use one, so it has nothing to learn.
static NOINLINE bool is_planned(const Operation *operation, Value a, Value b, Value stored) {
  return !operation->return_offset && record_may_be_compiled(operation->bytecode) &&
         plan_operator(operation->L, operation->bytecode, (Value[]){a, b, stored});
}

// For operands that no flag describes. If one is C data, a plan may.
static ALWAYS_INLINE void record_generic(const Operation *operation, const Value *a, const Value *b,
                                         const Value *stored) {
  if (UNLIKELY(value_is_foreign(*a) || value_is_foreign(*b)) &&
      is_planned(operation, value_load(a), value_load(b), value_load(stored))) {
    return;
  }
  record_flags(operation->site, SEEN_GENERIC);
}

// Links the metamethod that has been pushed with `argument_count` arguments.
static ALWAYS_INLINE OperationStatus link_pushed(const Operation *operation, LinkKind kind,
                                                 int argument_count) {
  lua_State *L = operation->L;
  Value *base = L->top - argument_count;
  uint32_t position = operation->return_offset ? operation->return_offset : L->pc;
  Link link = link_make(base[-1].tag, kind, base - L->base, position);
  frame_set_link(base, operation->return_offset ? link | LINK_MACHINE : link);
  L->base = base;
  return OPERATION_CALL;
}

// For an operator of operators.h that has either finished or pushed a call with two arguments.
static OperationStatus finish_or_call(const Operation *operation, bool has_finished) {
  if (has_finished) return OPERATION_TRUE;
  const lua_State *L = operation->L;
  // If both operands have a metatable, machine code expects the metamethod in the first one's.
  const Table *metatable = vm_metatable(L->isolate, L->top[-2]);
  if (!metatable) metatable = vm_metatable(L->isolate, L->top[-1]);
  // A metamethod of C data is recorded with its plan. It may not be the other operand's, and may
  // serve an instruction that otherwise has none, such as a comparison with a constant.
  bool has_c_data = value_is_foreign(L->top[-2]) || value_is_foreign(L->top[-1]);
  if (metatable && !has_c_data)
    record_metamethod(operation->bytecode, L->pc, metatable, L->top[-3]);
  return link_pushed(operation, LINK_OPERATION, 2);
}

// For an __index or a __newindex that has been pushed. Machine code can inline only the receiver's
// own, so one that was found further along a chain is not recorded.
static OperationStatus call_to_index(const Operation *operation, const Value *receiver,
                                     int argument_count) {
  const Value *arguments = operation->L->top - argument_count;
  if (arguments[0].tag == receiver->tag && arguments[0].as.bits == receiver->as.bits &&
      !value_is_foreign(*receiver)) {
    const Table *metatable = vm_metatable(operation->L->isolate, *receiver);
    Feedback *site =
        record_metamethod(operation->bytecode, operation->L->pc, metatable, arguments[-1]);
    if (site) record_index_arguments(site, arguments);
  }
  return link_pushed(operation, LINK_OPERATION, argument_count);
}

static Value *result_register(const Operation *operation) {
  return register_at(operation, operation->instruction.a);
}

static OperationStatus finish_with(const Operation *operation, Value result) {
  value_store(result_register(operation), result);
  return OPERATION_TRUE;
}

// ---- Tables ----

// Fills the blanks among the receiver and its chain, and returns whether there were any. No fast
// path follows a chain past the limit, so the rest is left for operators.c to fill.
static NOINLINE bool fill_chain(lua_State *L, Value receiver, Event event) {
  enum { LINK_LIMIT = 64 };
  bool has_filled = false;
  for (int i = 0; i <= LINK_LIMIT && (i == 0 || receiver.tag == TAG_TABLE); i++) {
    has_filled |= value_is_blank(receiver);
    receiver = vm_read_metamethod(L, receiver, event);
  }
  return has_filled;
}

// Machine code comes here directly, while the interpreter has tried the fast path in access.h
// already. Once that has given up, it is tried again only if a blank may have been the cause.
static ALWAYS_INLINE bool fast_path_may_work(const Operation *operation, int try_count,
                                             const Value *receiver, Event event) {
  lua_State *L = operation->L;
  return (try_count == 0 && operation->return_offset != 0) ||
         (UNLIKELY(L->isolate->has_image) && fill_chain(L, value_load(receiver), event));
}

static OperationStatus read_key(const Operation *operation, const Value *receiver, const Value *key,
                                bool is_name) {
  lua_State *L = operation->L;
  Feedback *site = operation->site;
  Value *to = result_register(operation);
  for (int tries = 0; fast_path_may_work(operation, tries, receiver, EVENT_INDEX); tries++) {
    if (is_name ? access_read_field(L, site, receiver, key, to, FIELD_USE_RECORD)
                : access_read(L, site, receiver, key, to)) {
      return OPERATION_TRUE;
    }
  }
  bool is_generic = LOAD_RELAXED(site->flags) & SEEN_GENERIC && receiver->tag == TAG_TABLE;
  if (!is_generic && !plan_finds_symbol(site, *receiver))
    record_generic(operation, receiver, key, key);
  if (!operator_index(L, receiver, value_load(key), to))
    return call_to_index(operation, receiver, 2);
  record_type(site, to->tag);
  return OPERATION_TRUE;
}

static OperationStatus read_method(const Operation *operation) {
  Instruction instruction = operation->instruction;
  Value key = value_load(operand_x(operation));
  const Value *receiver = register_at(operation, instruction.b);
  value_copy(register_at(operation, instruction.a) + 1, receiver);
  bool is_name = instruction.flags & FLAG_CONSTANT;
  if (!is_name) record_flags(operation->site, SEEN_GENERIC);
  return read_key(operation, receiver, &key, is_name);
}

static OperationStatus write_key(const Operation *operation, const Value *receiver,
                                 const Value *key, bool is_name) {
  lua_State *L = operation->L;
  Feedback *site = operation->site;
  const Value *value = operand_x(operation);
  for (int tries = 0; fast_path_may_work(operation, tries, receiver, EVENT_NEW_INDEX); tries++) {
    if (is_name ? access_write_field(L, site, receiver, key, value)
                : access_write(L, site, receiver, key, value)) {
      return OPERATION_TRUE;
    }
  }
  record_generic(operation, receiver, key, value);
  bool has_finished = operator_set_index(L, receiver, value_load(key), value_load(value), is_name);
  return has_finished ? OPERATION_TRUE : call_to_index(operation, receiver, 3);
}

static OperationStatus set_list(const Operation *operation, Value *given_top) {
  lua_State *L = operation->L;
  Instruction instruction = operation->instruction;
  const Value *list = register_at(operation, instruction.a);
  uint32_t count = instruction.item_count;
  if (count == 0) {
    count = (uint32_t)(given_top - list - 1);
    L->top = MAXIMUM(L->top, given_top);
  }
  // Only a debugger or a binary chunk can put something else there.
  if (list->tag != TAG_TABLE) type_error(L, list, "index");
  Table *table = list->as.table;
  STORE_OR_THROW(L, table_set_list(L->isolate, table, (uint32_t)instruction.wide, list + 1, count),
                 table, value_nil(), value_nil());
  return OPERATION_TRUE;
}

static OperationStatus length(const Operation *operation) {
  const Value *operand = register_at(operation, operation->instruction.b);
  vm_fill(operation->L, *operand);
  if (!value_is_foreign(*operand)) record_type(operation->site, operand->tag);
  bool is_raw = operand->tag == TAG_STRING || value_is_buffer(*operand) ||
                (operand->tag == TAG_TABLE &&
                 !metatable_may_have(operand->as.table->metatable, EVENT_LENGTH));
  if (!is_raw) record_generic(operation, operand, operand, operand);
  return finish_or_call(operation,
                        operator_length(operation->L, operand, result_register(operation)));
}

// ---- Operators ----

// `a` and `b` are in the order that the source wrote them. `flag` is the feedback to record if both
// are numbers, and otherwise SEEN_GENERIC.
static OperationStatus compute(const Operation *operation, Arithmetic code, const Value *a,
                               const Value *b, uint16_t flag) {
  Value result = flag == SEEN_GENERIC ? value_nil() : number_operate(code, *a, *b);
  if (result.tag == TAG_NIL) {
    record_generic(operation, a, b, b);
    Value *to = result_register(operation);
    return finish_or_call(operation, operator_arithmetic(operation->L, code, a, b, to));
  }
  record_flags(operation->site, flag);
  return finish_with(operation, result);
}

static OperationStatus binary(const Operation *operation, Arithmetic code, const Value *c,
                              bool swapped) {
  const Value *b = register_at(operation, operation->instruction.b);
  uint16_t flag = number_pair_flag(b->tag, c->tag, SEEN_GENERIC);
  return compute(operation, code, swapped ? c : b, swapped ? b : c, flag);
}

static OperationStatus unary(const Operation *operation, Arithmetic code) {
  const Value *b = register_at(operation, operation->instruction.b);
  return compute(operation, code, b, b, number_pair_flag(b->tag, TAG_INTEGER, SEEN_GENERIC));
}

static OperationStatus with_immediate(const Operation *operation, Arithmetic code) {
  Instruction instruction = operation->instruction;
  int immediate = operand_immediate(instruction.c);
  Value c = value_integer(immediate);
  if (instruction.opcode == OP_SHIFT_LEFT_OF_IMMEDIATE) return binary(operation, code, &c, true);
  if (code == ARITHMETIC_ADD && register_at(operation, instruction.b)->tag == TAG_FLOAT) {
    // The fast paths add even where the source subtracts. The two differ in the sign of -0.0 - 0,
    // and the result must not depend on the path.
    return binary(operation, code, &c, false);
  }
  if (instruction.flags & FLAG_NEGATED) c = value_integer(-immediate);
  return binary(operation, event_arithmetic(instruction_event(instruction)), &c,
                instruction.flags & FLAG_SWAPPED);
}

// Any instruction whose row names an arithmetic or bitwise operator.
static OperationStatus arithmetic(const Operation *operation) {
  Instruction instruction = operation->instruction;
  Arithmetic code = opcode_arithmetic(instruction.opcode);
  assert(code != ARITHMETIC_NONE);
  switch (opcode_info[instruction.opcode].operands[2]) {
    case OPERAND__: return unary(operation, code);
    case OPERAND_R: return binary(operation, code, register_at(operation, instruction.c), false);
    case OPERAND_I: return with_immediate(operation, code);
    default:
      return binary(operation, code, constant_at(operation, instruction.c),
                    instruction.flags & FLAG_SWAPPED);
  }
}

static OperationStatus concatenate(const Operation *operation) {
  Value *first = register_at(operation, operation->instruction.a);
  bool has_finished = operator_concat(operation->L, first);
  return has_finished ? OPERATION_TRUE : link_pushed(operation, LINK_OPERATION, 2);
}

static OperationStatus start_concatenation(const Operation *operation) {
  Value *first = register_at(operation, operation->instruction.a);
  operation->L->top = first + operation->instruction.b;
  for (const Value *part = first; part < operation->L->top; part++) {
    record_type(operation->site, part->tag);
    if (!tag_is_text(part->tag)) record_flags(operation->site, SEEN_GENERIC);
  }
  return concatenate(operation);
}

// ---- Tests ----

static OperationStatus finish_comparison(const Operation *operation, ComparisonResult result) {
  if (result == COMPARISON_TRUE) return OPERATION_TRUE;
  if (result == COMPARISON_FALSE) return OPERATION_FALSE;
  if (result == COMPARISON_BY_CALL) return finish_or_call(operation, false);
  return link_pushed(operation, LINK_NEGATED_OPERATION, 2);
}

static OperationStatus equal(const Operation *operation, Value b) {
  const Value *a = register_at(operation, operation->instruction.a);
  if (a->tag == b.tag) {
    vm_fill(operation->L, *a);
    vm_fill(operation->L, b);
  }
  bool outcome;
  if (quick_equal(operation->site, a, &b, false, &outcome))
    return outcome ? OPERATION_TRUE : OPERATION_FALSE;
  record_generic(operation, a, &b, &b);
  return finish_comparison(operation, operator_equal(operation->L, value_load(a), b));
}

static OperationStatus order(const Operation *operation, Event event, Value b, bool swapped) {
  Value a = value_load(register_at(operation, operation->instruction.a));
  uint16_t other = a.tag == TAG_STRING && b.tag == TAG_STRING ? SEEN_STRINGS : SEEN_GENERIC;
  bool has_immediate = opcode_info[operation->instruction.opcode].operands[1] == OPERAND_I;
  uint16_t flag = number_pair_flag(a.tag, b.tag, other);
  if (flag == SEEN_GENERIC) {
    record_generic(operation, &a, &b, &b);
  } else {
    record_flags(operation->site, flag);
  }
  if (has_immediate && (operation->instruction.flags & FLAG_FLOAT)) {
    b = value_float((double)b.as.integer);
  }
  return finish_comparison(operation,
                           operator_order(operation->L, event, swapped ? b : a, swapped ? a : b));
}

// ---- Scopes and varargs ----

// A RETURN closes the whole frame, with its results below top.
static OperationStatus close_scope(const Operation *operation) {
  lua_State *L = operation->L;
  bool is_return = operation->instruction.opcode == OP_RETURN;
  const Value *level = is_return ? L->base : register_at(operation, operation->instruction.a);
  upvalues_close(L, level);
  if (!closing_is_pending(L, level)) return OPERATION_TRUE;
  const Value *function = closing_push_call(L);
  return link_pushed(operation, LINK_OPERATION, (int)(L->top - function - 1));
}

static OperationStatus prepare_iteration(const Operation *operation) {
  Value *loop = register_at(operation, operation->instruction.a);
  generic_for_reset_cursor(loop);
  closing_mark(operation->L, &loop[GENERIC_FOR_CLOSING]);
  return OPERATION_TRUE;
}

// The vararg table of a VARARG_UNPACK has this many values.
static int count_in_vararg_table(const Operation *operation) {
  Value table = value_load(register_at(operation, operation->instruction.b));
  vm_fill(operation->L, table);
  // Only a debugger or a binary chunk can put something else there.
  int64_t count = table.tag == TAG_TABLE ? varargs_count_of_table(table.as.table) : -1;
  if (count < 0) vm_error(operation->L, "vararg table has no proper 'n'");
  return (int)count;
}

static OperationStatus expand_varargs(const Operation *operation) {
  lua_State *L = operation->L;
  bool has_table = operation->instruction.opcode == OP_VARARG_UNPACK;
  int available = has_table ? count_in_vararg_table(operation) : frame_vararg_count(L->base);
  int wanted = operation->instruction.c - 1;
  if (wanted < 0) {
    L->top = register_at(operation, operation->instruction.a);
    if (L->stack_limit - L->top < available) vm_grow_stack(L, (size_t)available);
    wanted = available;
  }
  Value *first = register_at(operation, operation->instruction.a);
  if (has_table) {
    const Table *table = register_at(operation, operation->instruction.b)->as.table;
    varargs_unpack(table, first, (uint32_t)MINIMUM(wanted, available));
  } else {
    values_copy(first, L->base - 1 - available, MINIMUM(wanted, available));
  }
  values_clear(first + available, first + wanted);
  if (operation->instruction.c == 0) L->top = first + wanted;
  return OPERATION_TRUE;
}

static OperationStatus check_undefined(const Operation *operation) {
  Instruction instruction = operation->instruction;
  if (register_at(operation, instruction.a)->tag == TAG_NIL) return OPERATION_TRUE;
  const Value *constants = operation->bytecode->constants;
  vm_error(operation->L, "global '%s' already defined",
           instruction.wide ? constants[instruction.wide - 1].as.string->bytes : "?");
}

// ---- Entry points ----

OperationStatus operation_start(lua_State *L, uint32_t return_offset) {
  const Operation here = operation_at(L, return_offset);
  const Operation *operation = &here;
  Instruction instruction = here.instruction;
  Opcode opcode = instruction.opcode;
  Value *given_top = L->top;
  L->top = registers_end(operation);

#define A register_at(operation, instruction.a)
#define B register_at(operation, instruction.b)
#define C register_at(operation, instruction.c)
#define CONSTANT(operand) constant_at(operation, instruction.operand)
#define INDEX(operand) (&(Value){{.integer = instruction.operand}, TAG_INTEGER})
#define IMMEDIATE(operand) value_integer(operand_immediate(instruction.operand))
  switch (opcode) {
    case OP_GET_GLOBAL:
      return read_key(operation, upvalue_at(operation, instruction.b), CONSTANT(c), true);
    case OP_GET_TABLE: return read_key(operation, B, C, false);
    case OP_GET_INDEX: return read_key(operation, B, INDEX(c), false);
    case OP_GET_FIELD: return read_key(operation, B, CONSTANT(c), true);
    case OP_GET_METHOD: return read_method(operation);
    case OP_SET_GLOBAL:
      return write_key(operation, upvalue_at(operation, instruction.a), CONSTANT(b), true);
    case OP_SET_TABLE: return write_key(operation, A, B, false);
    case OP_SET_INDEX: return write_key(operation, A, INDEX(b), false);
    case OP_SET_FIELD: return write_key(operation, A, CONSTANT(b), true);
    case OP_SET_LIST: return set_list(operation, given_top);
    case OP_LENGTH: return length(operation);
    case OP_NEW_TABLE: {
      Table *table = ALLOCATE_OR_THROW(
          L, access_new_table(L->isolate, here.site, instruction.b, instruction.c));
      return finish_with(operation, value_table(table));
    }

    case OP_CONCAT: return start_concatenation(operation);

    case OP_EQUAL: return equal(operation, value_load(B));
    case OP_EQUAL_CONSTANT: return equal(operation, value_load(CONSTANT(b)));
    case OP_EQUAL_IMMEDIATE: return equal(operation, IMMEDIATE(b));
    case OP_LESS: return order(operation, EVENT_LESS, value_load(B), false);
    case OP_LESS_EQUAL: return order(operation, EVENT_LESS_EQUAL, value_load(B), false);
    case OP_LESS_IMMEDIATE: return order(operation, EVENT_LESS, IMMEDIATE(b), false);
    case OP_LESS_EQUAL_IMMEDIATE: return order(operation, EVENT_LESS_EQUAL, IMMEDIATE(b), false);
    case OP_GREATER_IMMEDIATE: return order(operation, EVENT_LESS, IMMEDIATE(b), true);
    case OP_GREATER_EQUAL_IMMEDIATE: return order(operation, EVENT_LESS_EQUAL, IMMEDIATE(b), true);

    case OP_RETURN:
      if (instruction.b == 0) L->top = given_top;
      return close_scope(operation);
    case OP_CLOSE: return close_scope(operation);
    // Machine code makes the call itself. It asks only that the callee be made a function.
    case OP_TAIL_CALL:
      L->top = given_top;
      call_resolve(L, A);
      return OPERATION_TRUE;
    case OP_MARK_TO_CLOSE: closing_mark(L, A); return OPERATION_TRUE;
    case OP_ITERATE_PREPARE: return prepare_iteration(operation);
    case OP_FOR_PREPARE:
      return numeric_for_prepare(L, here.site, A) ? OPERATION_TRUE : OPERATION_FALSE;
    case OP_VARARG:
    case OP_VARARG_UNPACK: return expand_varargs(operation);
    case OP_VARARG_PREPARE: call_prepare_varargs(L); return OPERATION_TRUE;
    case OP_GET_VARARG: return finish_with(operation, varargs_get(here.site, L->base, *C));
    case OP_CHECK_UNDEFINED: return check_undefined(operation);
    case OP_CLOSURE: {
      FunctionInfo *child = here.bytecode->children[instruction.wide];
      Closure *closure = ALLOCATE_OR_THROW(L, closure_capture(L, child, L->base));
      return finish_with(operation, value_pointer(TAG_CLOSURE, closure));
    }
    default: return arithmetic(operation);
  }
#undef A
#undef B
#undef C
#undef CONSTANT
#undef INDEX
#undef IMMEDIATE
}

OperationStatus operation_resume(lua_State *L) {
  Link link = frame_return_link(L->base);
  Value *slot = L->base - 1;
  Value result = value_load(slot);
  L->top = slot;
  L->base -= link_distance(link);
  L->pc = link_caller_pc(L->isolate, link);
  const Operation operation = operation_at(L, link & LINK_MACHINE ? link_code_offset(link) : 0);
  Opcode opcode = operation.instruction.opcode;

  if (opcode_is_test(opcode)) {
    bool is_negated = link_kind(link) == LINK_NEGATED_OPERATION;
    return tag_is_truthy(result.tag) != is_negated ? OPERATION_TRUE : OPERATION_FALSE;
  }
  if (opcode_writes_table(opcode)) return OPERATION_TRUE;
  switch (opcode) {
    case OP_RETURN:
    case OP_CLOSE: return close_scope(&operation);
    case OP_CONCAT:
      // The result replaces the two values that the metamethod has joined.
      value_store(slot - 2, result);
      L->top = slot - 1;
      return concatenate(&operation);
    default:
      if (opcode_reads_table(opcode)) record_type(operation.site, result.tag);
      return finish_with(&operation, result);
  }
}
