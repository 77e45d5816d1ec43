// The interpreter is one function, in which each instruction ends by jumping to the next one's
// label. It holds only the common cases. The rest of an instruction's meaning is in operation.c,
// and the rest of a call or a return is in the driver.
//
// It keeps `pc` and `base` in registers, and the thread's copies are stale until SAVE(). A label
// that ends in `_edge` is a safepoint: the slow side of a poll for interrupts.
//
// This file is compiled three times: by interpreter_recording.c, interpreter_alone.c and
// interpreter_observed.c. Each names the function by INTERPRETER, and they differ only in
// SERVES_COMPILER (record.h) and IS_OBSERVED.
#pragma once

#include "heap/strings.h"
#include "model/retirement.h"
#include "vm/access.h"
#include "vm/c_call.h"
#include "vm/callee_guesses.h"
#include "vm/closing.h"
#include "vm/generic_for.h"
#include "vm/hooks.h"
#include "vm/interpreter.h"
#include "vm/limits.h"
#include "vm/numeric_for.h"
#include "vm/operation.h"
#include "vm/profile/sampler.h"
#include "vm/quick.h"
#include "vm/quick_methods.h"
#include "vm/return_stack.h"
#include "vm/slices.h"
#include "vm/tiering.h"
#include "vm/varargs.h"

// ---- The current instruction ----

#define REGISTER(operand) ((Value *)((char *)base + (operand)))
#define CONSTANT(operand) ((const Value *)((const char *)constants + (operand)))
#define A REGISTER(pc->a)
#define B REGISTER(pc->b)
#define C REGISTER(pc->c)
#define X ((const Value *)((const char *)(pc->flags & FLAG_CONSTANT ? constants : base) + pc->c))
#define UPVALUE(operand) (base[-1].as.closure->upvalues[operand])
#define INDEXED_UPVALUE(operand) indexed_upvalue(L, SITE, UPVALUE(operand))
#define IMMEDIATE(operand) (&(const Value){{.integer = operand_immediate(operand)}, TAG_INTEGER})
#define INDEX(operand) (&(const Value){{.integer = (operand)}, TAG_INTEGER})
// A Feedback is twice the size of an Instruction, so ENTER() can fold both arrays into one bias.
#define SITE ((Feedback *)(feedback_bias + 2 * (uintptr_t)pc))
#define PC_INDEX ((uint32_t)(pc - bytecode->code))

// ---- Moving on ----

#ifndef IS_OBSERVED
#define IS_OBSERVED false
#endif

// The instruction at `pc` is done, and control is about to leave it by that Way.
#define OBSERVE(way)                                                           \
  do {                                                                         \
    if (!IS_OBSERVED) break;                                                   \
    probe_count(L->isolate, probes, probe_index_of_way(PC_INDEX, way));        \
    if (sampler_is_due(L->isolate)) SAVE(), sampler_take(L, SAMPLE_INNERMOST); \
  } while (0)

// A table of labels has two halves. The second is used just after an instruction has computed a
// float, which is then also in `last_float`. An operator that takes it from there need not wait
// for the store and the load, which take longer than the arithmetic.
enum { AFTER_FLOAT = OPCODE_COUNT, LABEL_COUNT = 2 * OPCODE_COUNT };

// The C compiler assumes that any label may follow, so it is told that `last_float` is dead.
#define DISPATCH()                           \
  do {                                       \
    __asm__ volatile("" : "=X"(last_float)); \
    goto *labels[pc->opcode];                \
  } while (0)

#define NEXT_AFTER_FLOAT(result)             \
  do {                                       \
    last_float = (result);                   \
    value_store(A, value_float(last_float)); \
    OBSERVE(WAY_ON);                         \
    pc++;                                    \
    goto *labels[AFTER_FLOAT + pc->opcode];  \
  } while (0)

#define ADVANCE(way, distance) \
  do {                         \
    OBSERVE(way);              \
    pc += (distance);          \
    DISPATCH();                \
  } while (0)

#define NEXT() ADVANCE(WAY_ON, 1)

// Makes `pc` and `base` visible, before anything that can throw, collect or call.
#define SAVE() (L->base = base, L->pc = PC_INDEX)

// For a slow path that records what it meets, so that a blank leaves the same feedback as the table
// that it stands for. The registers in use end at `end`.
#define FILL(blank, end) (SAVE(), L->top = (end), vm_fill_blank(L, (blank)->as.table))

// After anything that can move the stack or set a hook.
#define RESTORE()                                                     \
  (base = L->base, labels = LIKELY(!hook_is_set(L)) ? direct_labels   \
                            : hook_only_counts(L)   ? counting_labels \
                                                    : hooked_labels)

// Goes to instruction `index` of another function.
#define ENTER(function_bytecode, index)                                          \
  do {                                                                           \
    const Bytecode *entered = (function_bytecode);                               \
    bytecode = entered;                                                          \
    constants = entered->constants;                                              \
    feedback_bias = (uintptr_t)entered->feedback - 2 * (uintptr_t)entered->code; \
    if (IS_OBSERVED) probes = probe_table_of(frame_info(base));                  \
    pc = entered->code + (index);                                                \
  } while (0)

// Goes from the frame at `base`, whose link is `link`, to the instruction that called it.
#define ENTER_CALLER()                                                       \
  do {                                                                       \
    callee = base - 1;                                                       \
    base -= link_distance(link);                                             \
    const Caller *caller = return_stack_pop(&returns);                       \
    if (LIKELY(caller != NULL)) {                                            \
      ENTER(caller->bytecode, 0);                                            \
      pc = caller->pc;                                                       \
      assert(bytecode == frame_bytecode(base) && PC_INDEX == link_pc(link)); \
    } else {                                                                 \
      ENTER(frame_bytecode(base), link_pc(link));                            \
    }                                                                        \
  } while (0)

#define LEAVE(step) return L->isolate->next_thread = L, (step)

// `pc` is the target of a backward jump.
#define LOOP()                                                                                 \
  do {                                                                                         \
    Isolate *isolate = L->isolate;                                                             \
    if (UNLIKELY(sample_is_due(isolate) || LOAD_RELAXED(isolate->interrupts))) goto loop_edge; \
    DISPATCH();                                                                                \
  } while (0)

#define JUMP()                           \
  do {                                   \
    ptrdiff_t distance = pc->wide;       \
    pc += distance + 1;                  \
    if (!USUALLY(distance >= 0)) LOOP(); \
    DISPATCH();                          \
  } while (0)

// A deep recursion can do any amount of work as it returns, with no call or loop to poll in. The
// poll comes first, while the frame is still whole.
#define POLL_BEFORE_RETURN()                                              \
  do {                                                                    \
    if (UNLIKELY(LOAD_RELAXED(L->isolate->interrupts))) goto return_edge; \
  } while (0)

// Takes or skips the JUMP that follows a test.
#define BRANCH(outcome)                                               \
  do {                                                                \
    if ((outcome) != (pc->flags & FLAG_EXPECTED)) ADVANCE(WAY_ON, 2); \
    OBSERVE(WAY_JUMP);                                                \
    pc++;                                                             \
    JUMP();                                                           \
  } while (0)

// ---- Shapes that several instructions share ----

#define ATTEMPT(attempt)                      \
  do {                                        \
    if (UNLIKELY(!(attempt))) goto operation; \
    NEXT();                                   \
  } while (0)

// Stops the C compiler from keeping operands for a slow path, which would make the fast one spill.
#define DECODE_AGAIN() __asm__("" : "+r"(pc))

// Where the attempt fails, this lays out a call of a metamethod above the frame, and goes to
// `label`.
#define ATTEMPT_OR_CALL(attempt, label, first, second) \
  do {                                                 \
    if (LIKELY(attempt)) NEXT();                       \
    DECODE_AGAIN();                                    \
    callee = base + bytecode->frame_size;              \
    value_copy(callee + 1, first);                     \
    value_copy(callee + 2, second);                    \
    goto label;                                        \
  } while (0)

#define OPERATE(code, right, otherwise)                                       \
  do {                                                                        \
    double x, y;                                                              \
    if (quick_has_integers(code, B, right)) {                                 \
      if (UNLIKELY(!quick_integers(code, SITE, B, right, A))) goto otherwise; \
      NEXT();                                                                 \
    }                                                                         \
    if (arithmetic_has(code, ARITHMETIC_IS_BITWISE) ||                        \
        UNLIKELY(!quick_floats(SITE, B, right, &x, &y)))                      \
      goto otherwise;                                                         \
    NEXT_AFTER_FLOAT(float_operate(code, x, y));                              \
  } while (0)

#define ARITHMETIC(code, right) OPERATE(code, right, operation)
#define BINARY(code) OPERATE(code, C, call_operator)

// The opcodes that have a label of their own in the second half.
//    name, operator, whether C is a register
#define FLOAT_OPERATORS(ROW)                         \
  ROW(ADD, ARITHMETIC_ADD, true)                     \
  ROW(SUBTRACT, ARITHMETIC_SUBTRACT, true)           \
  ROW(MULTIPLY, ARITHMETIC_MULTIPLY, true)           \
  ROW(DIVIDE, ARITHMETIC_DIVIDE, true)               \
  ROW(ADD_CONSTANT, ARITHMETIC_ADD, false)           \
  ROW(SUBTRACT_CONSTANT, ARITHMETIC_SUBTRACT, false) \
  ROW(MULTIPLY_CONSTANT, ARITHMETIC_MULTIPLY, false) \
  ROW(DIVIDE_CONSTANT, ARITHMETIC_DIVIDE, false)

#define COMPARE(attempt)                      \
  do {                                        \
    bool outcome;                             \
    if (UNLIKELY(!(attempt))) goto operation; \
    BRANCH(outcome);                          \
  } while (0)

#define COMPARE_IMMEDIATE(operator, otherwise)                 \
  do {                                                         \
    if (LIKELY(A->tag == TAG_INTEGER)) {                       \
      record_flags(SITE, SEEN_INTEGERS);                       \
      BRANCH(A->as.integer operator operand_immediate(pc->b)); \
    }                                                          \
    if (A->tag != TAG_FLOAT) goto otherwise;                   \
    record_flags(SITE, SEEN_FLOAT_INTEGER);                    \
    BRANCH(A->as.number operator operand_immediate(pc->b));    \
  } while (0)

// Stores a new object, and lets the collector run if it asks to.
#define ALLOCATED(tag, attempt)                                               \
  do {                                                                        \
    void *object = (attempt);                                                 \
    if (UNLIKELY(!object)) goto operation;                                    \
    value_store(A, value_pointer(tag, object));                               \
    if (UNLIKELY(LOAD_RELAXED(L->isolate->interrupts))) goto allocation_edge; \
    NEXT();                                                                   \
  } while (0)

// Takes a call or an iteration from the isolate's budget (tiering.h).
static ALWAYS_INLINE bool sample_is_due(Isolate *isolate) {
  return SERVES_COMPILER && --isolate->tiering.budget < 0;
}

// The value of the upvalue that a GET_GLOBAL or a SET_GLOBAL indexes.
static ALWAYS_INLINE const Value *indexed_upvalue(const lua_State *L, Feedback *site,
                                                  const Upvalue *upvalue) {
  if (USUALLY(upvalue->content == TAG_TABLE)) return &upvalue->closed;
  record_flags(site, SEEN_UNSETTLED);
  return upvalue_location(L->isolate, upvalue);
}

static ALWAYS_INLINE bool returns_to_interpreted_call(Link link) {
  _Static_assert(LINK_CALL == 0, "the test is for zero");
  return !(link & (LINK_KIND_MASK | LINK_MACHINE | LINK_RETURNS_SLOWLY));
}

static ALWAYS_INLINE bool returns_to_interpreted_operation(Link link) {
  return link_is_from_operation(link) && !(link & (LINK_MACHINE | LINK_RETURNS_SLOWLY));
}

// link_make() for a LINK_CALL, from offsets in bytes, which saves dividing them.
static ALWAYS_INLINE Link interpreted_call_link(size_t distance_bytes, size_t site_bytes) {
  return distance_bytes * (link_make(0, LINK_CALL, 1, 0) / sizeof(Value)) +
         site_bytes * (link_make(0, LINK_CALL, 0, 1) / sizeof(Instruction));
}

// NOLINTNEXTLINE(readability-function-size,readability-function-cognitive-complexity)
Step INTERPRETER(lua_State *L, Step step) {
#define AS_LABEL(name, ...) [OP_##name] = &&op_##name, [AFTER_FLOAT + OP_##name] = &&op_##name,
#define AS_OVERRIDE(name, ...) [AFTER_FLOAT + OP_##name] = &&after_float_##name,
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverride-init"
  static const void *const direct_labels[] = {OPCODES(AS_LABEL) FLOAT_OPERATORS(AS_OVERRIDE)};
#pragma GCC diagnostic pop
#undef AS_OVERRIDE
#undef AS_LABEL
#define AS_LABEL(name, ...) \
  [OP_##name] = &&count_##name, [AFTER_FLOAT + OP_##name] = &&count_##name,
  static const void *const counting_labels[] = {OPCODES(AS_LABEL)};
#undef AS_LABEL
  static const void *const hooked_labels[] = {[0 ... LABEL_COUNT - 1] = &&hooked};

  // Kept in memory, because `L` and the next five variables need all the preserved registers.
  const Bytecode *volatile bytecode;
  const void *const *labels;
  const Instruction *pc;
  const Value *constants;
  uintptr_t feedback_bias;
  Value *base;
  double last_float;
  const Probe *probes = NULL;
  // A call in progress: the function, the end of its arguments or results, and its link.
  Value *callee;
  Value *top;
  Link link;
  // NOLINTBEGIN(clang-analyzer-deadcode.DeadStores): only one of the two interpreters reads this.
  CalleeGuess *guess;
  Value method;
  OperationStatus status;
  ReturnStack returns;
  MetamethodGuesses guesses = {0};

  return_stack_forget(&returns);
  RESTORE();
  if (step == STEP_RETURN) {
    top = L->top;
    link = frame_return_link(base);
    goto return_through_link;
  }
  ENTER(frame_bytecode(base), L->pc);
  DISPATCH();

  // ---- Loads ----

op_MOVE:
  value_copy(A, B);
  NEXT();
op_LOAD_INTEGER:
  value_store(A, value_integer(pc->wide));
  NEXT();
op_LOAD_FLOAT:
  value_store(A, value_float(pc->wide));
  NEXT();
op_LOAD_CONSTANT:
  value_copy(A, &constants[pc->wide]);
  NEXT();
op_LOAD_FALSE:
  A->tag = TAG_FALSE;
  NEXT();
op_LOAD_FALSE_SKIP:
  A->tag = TAG_FALSE;
  ADVANCE(WAY_JUMP, 2);
op_LOAD_TRUE:
  A->tag = TAG_TRUE;
  NEXT();
op_LOAD_NIL:
  values_clear(A, A + pc->b);
  NEXT();
op_GET_UPVALUE: {
  const Upvalue *upvalue = UPVALUE(pc->b);
  record_content(SITE, upvalue->content);
  // This is upvalue_location(), kept apart so that the usual case is not a conditional move.
  if (UNLIKELY(!upvalue->location)) {
    value_copy(A, &L->isolate->globals);
    NEXT();
  }
  value_copy(A, upvalue->location);
  NEXT();
}
op_SET_UPVALUE: {
  Upvalue *upvalue = UPVALUE(pc->b);
  Value value = value_load(A);
  value_store(upvalue->location, value);
  heap_barrier(L->isolate, &upvalue->object, value, NULL);
  NEXT();
}

  // ---- Tables ----

op_GET_GLOBAL:
  ATTEMPT(access_read_field(L, SITE, INDEXED_UPVALUE(pc->b), CONSTANT(pc->c), A, FIELD_USE_GLOBAL));
op_GET_TABLE:
  ATTEMPT_OR_CALL(access_read(L, SITE, B, C, A), call_index, B, C);
op_GET_INDEX:
  ATTEMPT_OR_CALL(access_read_item(L, SITE, B, pc->c, A), call_index, B, INDEX(pc->c));
op_GET_FIELD:
  ATTEMPT_OR_CALL(access_read_field(L, SITE, B, CONSTANT(pc->c), A, FIELD_USE_RECORD), call_index,
                  B, CONSTANT(pc->c));
op_GET_METHOD:
  if (UNLIKELY(!(pc->flags & FLAG_CONSTANT))) goto operation;
  value_copy(A + 1, B);
  ATTEMPT_OR_CALL(access_read_field(L, SITE, B, CONSTANT(pc->c), A, FIELD_USE_METHOD), call_index,
                  B, CONSTANT(pc->c));
op_SET_GLOBAL:
  ATTEMPT(access_write_field(L, SITE, INDEXED_UPVALUE(pc->a), CONSTANT(pc->b), X));
op_SET_TABLE:
  ATTEMPT_OR_CALL(access_write(L, SITE, A, B, X), call_new_index, A, B);
op_SET_INDEX:
  ATTEMPT_OR_CALL(access_write_item(L, SITE, A, pc->b, X), call_new_index, A, INDEX(pc->b));
op_SET_FIELD:
  ATTEMPT_OR_CALL(access_write_field(L, SITE, A, CONSTANT(pc->b), X), call_new_index, A,
                  CONSTANT(pc->b));
op_NEW_TABLE:
  ALLOCATED(TAG_TABLE, access_new_table(L->isolate, SITE, pc->b, pc->c));
op_SET_LIST: {
  uint32_t count = pc->item_count ? pc->item_count : (uint32_t)(L->top - A - 1);
  ATTEMPT(A->tag == TAG_TABLE &&
          table_set_list(L->isolate, A->as.table, (uint32_t)pc->wide, A + 1, count) == STORE_DONE);
}
op_LENGTH: {
  int64_t length;
  if (UNLIKELY(!quick_length(SITE, B, &length))) goto operation;
  value_store(A, value_integer(length));
  NEXT();
}

  // ---- Operators ----

  // clang-format off
op_ADD_IMMEDIATE:         ARITHMETIC(ARITHMETIC_ADD, IMMEDIATE(pc->c));
op_ADD_CONSTANT:          ARITHMETIC(ARITHMETIC_ADD, CONSTANT(pc->c));
op_SUBTRACT_CONSTANT:     ARITHMETIC(ARITHMETIC_SUBTRACT, CONSTANT(pc->c));
op_MULTIPLY_CONSTANT:     ARITHMETIC(ARITHMETIC_MULTIPLY, CONSTANT(pc->c));
op_MODULO_CONSTANT:       ARITHMETIC(ARITHMETIC_MODULO, CONSTANT(pc->c));
op_POWER_CONSTANT:        ARITHMETIC(ARITHMETIC_POWER, CONSTANT(pc->c));
op_DIVIDE_CONSTANT:       ARITHMETIC(ARITHMETIC_DIVIDE, CONSTANT(pc->c));
op_FLOOR_DIVIDE_CONSTANT: ARITHMETIC(ARITHMETIC_FLOOR_DIVIDE, CONSTANT(pc->c));
op_AND_CONSTANT:          ARITHMETIC(ARITHMETIC_AND, CONSTANT(pc->c));
op_OR_CONSTANT:           ARITHMETIC(ARITHMETIC_OR, CONSTANT(pc->c));
op_XOR_CONSTANT:          ARITHMETIC(ARITHMETIC_XOR, CONSTANT(pc->c));
op_SHIFT_RIGHT_IMMEDIATE: ARITHMETIC(ARITHMETIC_SHIFT_RIGHT, IMMEDIATE(pc->c));
op_ADD:                   BINARY(ARITHMETIC_ADD);
op_SUBTRACT:              BINARY(ARITHMETIC_SUBTRACT);
op_MULTIPLY:              BINARY(ARITHMETIC_MULTIPLY);
op_MODULO:                BINARY(ARITHMETIC_MODULO);
op_POWER:                 BINARY(ARITHMETIC_POWER);
op_DIVIDE:                BINARY(ARITHMETIC_DIVIDE);
op_FLOOR_DIVIDE:          BINARY(ARITHMETIC_FLOOR_DIVIDE);
op_AND:                   BINARY(ARITHMETIC_AND);
op_OR:                    BINARY(ARITHMETIC_OR);
op_XOR:                   BINARY(ARITHMETIC_XOR);
op_SHIFT_LEFT:            BINARY(ARITHMETIC_SHIFT_LEFT);
op_SHIFT_RIGHT:           BINARY(ARITHMETIC_SHIFT_RIGHT);
  // clang-format on

#define AS_AFTER_FLOAT(name, code, has_register)                                  \
  after_float_##name : {                                                          \
    const Value *right = (has_register) ? C : CONSTANT(pc->c);                    \
    if (UNLIKELY(B->tag != TAG_FLOAT || right->tag != TAG_FLOAT)) goto op_##name; \
    record_flags(SITE, SEEN_FLOATS);                                              \
    if (USUALLY(pc->b == pc[-1].a))                                               \
      NEXT_AFTER_FLOAT(float_operate(code, last_float, right->as.number));        \
    if ((has_register) && pc->c == pc[-1].a)                                      \
      NEXT_AFTER_FLOAT(float_operate(code, B->as.number, last_float));            \
    NEXT_AFTER_FLOAT(float_operate(code, B->as.number, right->as.number));        \
  }
  FLOAT_OPERATORS(AS_AFTER_FLOAT)
#undef AS_AFTER_FLOAT

op_SHIFT_LEFT_OF_IMMEDIATE:
  if (UNLIKELY(B->tag != TAG_INTEGER)) goto operation;
  record_flags(SITE, SEEN_INTEGERS);
  value_store(A, value_integer(integer_shift_left(operand_immediate(pc->c), B->as.integer)));
  NEXT();
op_NEGATE:
  if (B->tag == TAG_INTEGER) {
    record_flags(SITE, SEEN_INTEGERS);
    value_store(A, value_integer(integer_subtract(0, B->as.integer)));
    NEXT();
  }
  if (UNLIKELY(B->tag != TAG_FLOAT)) goto operation;
  record_flags(SITE, SEEN_FLOAT_INTEGER);
  value_store(A, value_float(-B->as.number));
  NEXT();
op_COMPLEMENT:
  if (UNLIKELY(B->tag != TAG_INTEGER)) goto operation;
  record_flags(SITE, SEEN_INTEGERS);
  value_store(A, value_integer(~B->as.integer));
  NEXT();
op_NOT:
  A->tag = tag_is_truthy(B->tag) ? TAG_FALSE : TAG_TRUE;
  NEXT();
op_CONCAT:
  if (UNLIKELY(!quick_can_join(SITE, A, pc->b))) goto operation;
  ALLOCATED(TAG_STRING, string_concat(L->isolate, A, pc->b));

  // ---- Tests and jumps ----

op_JUMP:
  OBSERVE(WAY_JUMP);
  JUMP();
op_EQUAL:
  COMPARE(quick_equal(SITE, A, B, false, &outcome));
op_EQUAL_CONSTANT:
  COMPARE(quick_equal(SITE, A, CONSTANT(pc->b), true, &outcome));
op_LESS:
  COMPARE(quick_order(false, SITE, A, B, &outcome));
op_LESS_EQUAL:
  COMPARE(quick_order(true, SITE, A, B, &outcome));
op_EQUAL_IMMEDIATE:
  COMPARE_IMMEDIATE(==, not_a_number);
not_a_number:
  if (UNLIKELY(A->tag == TAG_USERDATA)) goto operation;
  record_flags(SITE, SEEN_IDENTITY);
  BRANCH(false);
op_LESS_IMMEDIATE:
  COMPARE_IMMEDIATE(<, operation);
op_LESS_EQUAL_IMMEDIATE:
  COMPARE_IMMEDIATE(<=, operation);
op_GREATER_IMMEDIATE:
  COMPARE_IMMEDIATE(>, operation);
op_GREATER_EQUAL_IMMEDIATE:
  COMPARE_IMMEDIATE(>=, operation);
op_TEST:
  BRANCH(tag_is_truthy(A->tag));
op_TEST_SET:
  if (tag_is_truthy(B->tag) != (pc->flags & FLAG_EXPECTED)) ADVANCE(WAY_ON, 2);
  value_copy(A, B);
  OBSERVE(WAY_JUMP);
  pc++;
  JUMP();

  // ---- Loops ----

op_FOR_PREPARE: {
  Value *loop = A;
  const Value *first = &loop[NUMERIC_FOR_GIVEN_START], *limit = &loop[NUMERIC_FOR_GIVEN_LIMIT];
  const Value *stride = &loop[NUMERIC_FOR_GIVEN_STEP];
  bool runs;
  if (LIKELY(first->tag == TAG_INTEGER && limit->tag == TAG_INTEGER && stride->tag == TAG_INTEGER &&
             stride->as.integer != 0)) {
    record_flags(SITE, SEEN_INTEGERS);
    runs = numeric_for_count(loop, first->as.integer, limit->as.integer, stride->as.integer);
  } else {
    SAVE();
    L->top = base + bytecode->frame_size;
    runs = numeric_for_prepare(L, SITE, loop);
  }
  ADVANCE(runs ? WAY_ON : WAY_JUMP, runs ? 1 : pc->wide + 1);
}
op_FOR_LOOP: {
  Value *loop = A;
  Payload *index = &loop[NUMERIC_FOR_INDEX].as;
  const Payload *limit = &loop[NUMERIC_FOR_LIMIT].as, *stride = &loop[NUMERIC_FOR_STEP].as;
  if (LIKELY(loop[NUMERIC_FOR_STEP].tag == TAG_INTEGER)) {
    if (UNLIKELY(index->integer == limit->integer)) NEXT();
    index->integer = integer_add(index->integer, stride->integer);
    value_store(&loop[NUMERIC_FOR_VARIABLE], value_integer(index->integer));
  } else {
    double next = index->number + stride->number;
    if (!(stride->number > 0 ? next <= limit->number : limit->number <= next)) NEXT();
    index->number = next;
    value_store(&loop[NUMERIC_FOR_VARIABLE], value_float(next));
  }
  OBSERVE(WAY_JUMP);
  pc += pc->wide + 1;
  LOOP();
}

  // Each of the three instructions of a generic `for` falls through into the one that runs next.
op_ITERATE_PREPARE:
  generic_for_arrange(A);
  if (UNLIKELY(!generic_for_has_cursor(A))) goto operation;
  generic_for_reset_cursor(A);
iterate_first:
  pc += pc->wide + 1;
  if (UNLIKELY(labels == hooked_labels) && hook_traces(L)) goto call_iterator;
op_ITERATE_CALL:
  if (UNLIKELY(!generic_for_step(SITE, A))) {
    if (!SERVES_COMPILER || !generic_for_awaits_filling(A)) goto call_iterator;
    FILL(A + GENERIC_FOR_SUBJECT, base + bytecode->frame_size);
    goto op_ITERATE_CALL;
  }
  if (UNLIKELY(pc->c > 2))
    values_clear(A + GENERIC_FOR_VARIABLES + 2, A + GENERIC_FOR_VARIABLES + pc->c);
  pc++;
op_ITERATE_LOOP:
  if (!USUALLY(A[GENERIC_FOR_VARIABLES].tag != TAG_NIL)) NEXT();
  if (!DIALECT_LOOP_VARIABLE_IS_CONTROL)
    value_copy(A + GENERIC_FOR_CONTROL, A + GENERIC_FOR_VARIABLES);
  OBSERVE(WAY_JUMP);
  pc += pc->wide + 1;
  LOOP();
call_iterator:
  generic_for_reset_cursor(A);
  callee = generic_for_copy_call(A);
  top = callee + GENERIC_FOR_CALL_COUNT;
  goto call;

loop_edge: {
  SAVE();
  L->top = base + bytecode->frame_size;
  bool was_untraced = labels != hooked_labels;
  vm_poll(L);
  limits_check(L);
  RESTORE();
  if (was_untraced) L->hook_pc = L->pc;
  slices_poll(L, 0);
  // A profile has started or stopped, and the loop must go on in another copy of this function.
  if (runtime_is_observed() != IS_OBSERVED) LEAVE(STEP_INTERPRET);
  if (SERVES_COMPILER && L->isolate->tiering.budget < 0) {
    // A frame that an exit made for an inlined function was never called. So nothing has marked the
    // function as in use, and its own machine code could be flushed under it.
    function_revive(frame_info(base));
    bool is_trapped = thread_is_trapped(L);
    Variant variant = is_trapped ? traps_loop_variant(L) : hook_variant(L);
    uint32_t entry = tiering_sample_loop(L->isolate, frame_info(base), L->pc, variant);
    if (entry) return is_trapped ? traps_run_loop(L, entry) : machine_run(L, entry);
  }
  DISPATCH();
}

  // ---- Calls ----

op_CALL:
  callee = A;
  top = LIKELY(pc->b) ? callee + pc->b : L->top;
call:
  guess = &SITE->callee_guess;
  link = interpreted_call_link((char *)(callee + 1) - (char *)base,
                               (const char *)pc - (const char *)bytecode->code);
  if (USUALLY(callee->tag == TAG_CLOSURE)) {
    record_closure_callee(SITE, callee);
    base = callee + 1;
    frame_set_link(base, link | TAG_CLOSURE);
  call_closure:
    return_stack_push(&returns, (Caller){bytecode, pc});
  enter_closure: {
    Isolate *isolate = L->isolate;
    const FunctionInfo *info = frame_info(base);
    const Bytecode *next = LOAD_ACQUIRE(info->callable);
    if (!SERVES_COMPILER) next = callee_by_guess(guess, bytecode, pc, next);
    L->top = top;
    uint32_t entry = SERVES_COMPILER ? LOAD_RELAXED(info->tiering.entries[VARIANT_PLAIN]) : 0;
    if (UNLIKELY(entry | LOAD_RELAXED(isolate->interrupts) | LOAD_RELAXED(L->hook_mask))) {
      if (labels != counting_labels || tiering_entry(info, VARIANT_COUNTING) ||
          LOAD_RELAXED(isolate->interrupts))
        goto call_by_driver;
    }
    if (UNLIKELY(!next || base + next->frame_size > L->stack_limit || sample_is_due(isolate))) {
    call_by_driver:
      L->base = base;
      LEAVE(STEP_CALL);
    }
    if (UNLIKELY(top < base + next->parameter_count))
      values_clear(top, base + next->parameter_count);
    ENTER(next, 0);
    if (IS_OBSERVED) probe_count(isolate, probes, PROBE_INDEX_OF_ENTRY);
    DISPATCH();
  }
  }
  bool is_c_function = callee->tag == TAG_C_FUNCTION || callee->tag == TAG_C_CLOSURE;
  if (LIKELY(is_c_function)) {
    record_c_callee(SITE, callee);
  } else {
    if (SERVES_COMPILER && value_is_blank(*callee)) FILL(callee, top);
    if (SERVES_COMPILER) record_callable(bytecode, PC_INDEX, callee, top);
    if (quick_resolve_call(L, callee, &top)) {
      base = callee + 1;
      frame_set_link(base, link | LINK_EXTRA_ARGUMENT | TAG_CLOSURE);
      goto call_closure;
    }
  }
call_recorded:;
  lua_CFunction function = is_c_function ? c_function_of(callee) : NULL;
  frame_set_link(callee + 1, link | callee->tag);
  L->base = callee + 1;
  L->top = top;
  if (UNLIKELY(!is_c_function || labels == hooked_labels || !c_call_has_room(L, top) ||
               vm_is_deep_in_c(L))) {
    LEAVE(STEP_CALL);
  }
  {
    int count = c_call_run(L, function);
    step = c_call_settle(L, &count);
    if (UNLIKELY(step != STEP_NONE)) {
      if (step != STEP_C_RETURNED) goto follow;
      // After a negative count the Step is a built-in's, and may be for another thread.
      if (count < 0 || labels != counting_labels || !c_call_has_only_count_hook(L)) return step;
    }
    // The stack may have moved, so this frame's base is found again through the callee's link.
    callee = L->base - 1;
    base = L->base - link_distance(frame_link(L->base));
    const Value *results = L->top - count;
    if (LIKELY(count == 1)) {
      value_copy(callee, results);
    } else {
      callee->tag = TAG_NIL;
      values_copy(callee, results, count);
    }
    top = callee + count;
    goto take_results;
  }

// The commonest Steps of a `pcall`, a switch of coroutines or a metamethod need not leave here.
follow:
  guess = metamethod_guess(&guesses, pc);
  return_stack_forget(&returns);
  L = L->isolate->next_thread;
  RESTORE();
  top = L->top;
  if (step == STEP_CALL && frame_is_lua(base) && labels != hooked_labels) goto enter_closure;
  link = frame_return_link(base);
  if (step == STEP_RETURN && returns_to_interpreted_call(link)) goto returned;
  return step;

op_TAIL_CALL:
  callee = A;
  top = pc->b ? callee + pc->b : L->top;
  if (LIKELY(callee->tag == TAG_CLOSURE)) {
    record_closure_callee(SITE, callee);
  } else {
    // A C function gets a frame of its own, so that its errors have a position and a name.
    if (tag_is_function(callee->tag)) goto call;
    if (SERVES_COMPILER && value_is_blank(*callee)) FILL(callee, top);
    if (SERVES_COMPILER) record_callable(bytecode, PC_INDEX, callee, top);
    if (!quick_resolve_call(L, callee, &top)) {
      SAVE();
      L->top = top;
      call_resolve(L, callee);
      base = L->base;
      callee = A;
      top = L->top;
      // The feedback is about the value that was called, and not about its __call.
      is_c_function = tag_is_function(callee->tag);
      link = interpreted_call_link((char *)(callee + 1) - (char *)base,
                                   (const char *)pc - (const char *)bytecode->code);
      if (callee->tag != TAG_CLOSURE) goto call_recorded;
    }
  }
  if (pc->flags & FLAG_CLOSES) upvalues_close(L, base);
  base = frame_origin(base);
  link = frame_link(base);
  values_copy(base - 1, callee, top - callee);
  top = base - 1 + (top - callee);
  frame_set_link(base, link | LINK_TAIL_CALLED);
  guess = &SITE->callee_guess;
  goto enter_closure;

op_VARARG_PREPARE:
  SAVE();
  call_prepare_varargs(L);
  base = L->base;
  NEXT();
op_VARARG: {
  int count = frame_vararg_count(base);
  if (pc->c != 0) {
    values_copy(A, base - 1 - count, MINIMUM(count, pc->c - 1));
    values_clear(A + count, A + pc->c - 1);
    NEXT();
  }
  if (UNLIKELY(A + count > L->stack_limit)) goto operation;
  values_copy(A, base - 1 - count, count);
  L->top = A + count;
  NEXT();
}
op_GET_VARARG:
  if (!DIALECT_HAS_VARARG_TABLES) goto operation;
  value_store(A, varargs_get(SITE, base, value_load(C)));
  record_type(SITE, A->tag);
  NEXT();
op_CLOSURE:
  ALLOCATED(TAG_CLOSURE, closure_capture(L, bytecode->children[pc->wide], base));
op_CLOSE:
  if (UNLIKELY(closing_is_pending(L, A))) goto operation;
  if (upvalues_are_open_from(L, A)) upvalues_close(L, A);
  NEXT();

  // ---- Returns ----

op_RETURN:
  POLL_BEFORE_RETURN();
return_values: {
  if (pc->flags & FLAG_CLOSES) {
    if (UNLIKELY(closing_is_pending(L, base))) goto operation;
    if (upvalues_are_open_from(L, base)) upvalues_close(L, base);
  }
  const Value *results = A;
  ptrdiff_t count = pc->b ? pc->b - 1 : L->top - results;
  base = frame_origin(base);
  link = frame_link(base);
  base[-1].tag = TAG_NIL;
  values_copy(base - 1, results, count);
  top = base - 1 + count;
  goto return_through_link;
}
op_RETURN_NONE:
  POLL_BEFORE_RETURN();
return_none:
  link = frame_link(base);
  base[-1].tag = TAG_NIL;
  top = base - 1;
  goto return_through_link;
op_RETURN_ONE:
  POLL_BEFORE_RETURN();
return_one:
  link = frame_link(base);
  value_copy(base - 1, A);
  top = base;
return_through_link:
  if (UNLIKELY(!returns_to_interpreted_call(link))) {
    if (returns_to_interpreted_operation(link)) goto metamethod_returned;
    L->base = base;
    L->top = top;
    LEAVE(STEP_RETURN);
  }
returned:
  ENTER_CALLER();
take_results:
  if (LIKELY(pc->opcode == OP_CALL)) {
    if (pc->c == 1) NEXT();
    if (LIKELY(pc->c != 0)) {
      record_type(SITE, callee->tag);
      if (UNLIKELY(pc->c > 2)) values_clear(top, callee + pc->c - 1);
      NEXT();
    }
  } else if (pc->opcode == OP_ITERATE_CALL) {
    values_clear(top, callee + pc->c);
    NEXT();
  }
  record_open_results(SITE, callee, top);
  L->top = top;
  NEXT();

  // ---- Metamethods ----

call_operator:
  // Numbers can have a metatable too, but an operator asks it only when they are not enough.
  if (tag_is_number(B->tag)) goto operation;
  method = quick_method(L->isolate, B, opcode_event(pc->opcode));
  if (method.tag != TAG_CLOSURE) goto operation;
  quick_record_method(L->isolate, bytecode, SITE, method, B, false);
  callee = base + bytecode->frame_size;
  value_copy(callee + 1, B);
  value_copy(callee + 2, C);
  top = callee + 3;
  goto call_metamethod;
call_new_index:
  method = quick_method(L->isolate, callee + 1, EVENT_NEW_INDEX);
  if (method.tag != TAG_CLOSURE || !quick_store_is_new(callee)) goto operation;
  quick_record_method(L->isolate, bytecode, SITE, method, callee + 1, true);
  value_copy(callee + 3, X);
  top = callee + 4;
  goto call_metamethod;
call_index:
  // A read fails only if the receiver has no value of its own.
  method = quick_method(L->isolate, callee + 1, EVENT_INDEX);
  if (UNLIKELY(method.tag != TAG_CLOSURE)) {
    ATTEMPT(!tag_is_function(method.tag) &&
            access_look_up_inherited(L->isolate, SITE, callee + 1, callee + 2, A));
  }
  quick_record_method(L->isolate, bytecode, SITE, method, callee + 1, true);
  top = callee + 3;
call_metamethod:
  guess = metamethod_guess(&guesses, pc);
  callee->as = method.as;
  link = interpreted_call_link((char *)(callee + 1) - (char *)base,
                               (const char *)pc - (const char *)bytecode->code);
  base = callee + 1;
  frame_set_link(base, link | link_make(TAG_CLOSURE, LINK_OPERATION, 0, 0));
  goto call_closure;

metamethod_returned:
  ENTER_CALLER();
  L->hook_pc = link_pc(link);
  // The common metamethods are finished here, as operation_resume() would finish them.
  if (opcode_reads_table(pc->opcode)) {
    record_type(SITE, callee->tag);
  } else if (opcode_writes_table(pc->opcode)) {
    NEXT();
  } else if (opcode_info[pc->opcode].writes != SPAN_A) {
    L->base = callee + 1;
    L->top = top;
    status = operation_resume(L);
    goto operation_over;
  }
  value_copy(A, callee);
  NEXT();

  // ---- Slow paths ----

op_MARK_TO_CLOSE:
op_VARARG_UNPACK:
op_CHECK_UNDEFINED:
operation:
  SAVE();
  status = operation_start(L, 0);
operation_over:
  if (status == OPERATION_CALL) {
    L->isolate->next_thread = L;
    step = STEP_CALL;
    goto follow;
  }
  base = L->base;
  if (opcode_is_test(pc->opcode)) BRANCH(status == OPERATION_TRUE);
  if (pc->opcode == OP_ITERATE_PREPARE) goto iterate_first;
  if (pc->opcode == OP_RETURN) {
    if (pc->b) L->top = A + pc->b - 1;
    LEAVE(call_finish_lua(L, A));
  }
  NEXT();

allocation_edge:
  SAVE();
  // Everything above a new object's register is dead, and must not keep anything alive.
  L->top = A + 1;
  vm_handle_interrupts(L);
  limits_check(L);
  RESTORE();
  L->hook_pc = L->pc;
  NEXT();

return_edge:
  SAVE();
  // An open list of results already ends at the top.
  if (pc->opcode != OP_RETURN || pc->b) L->top = base + bytecode->frame_size;
  vm_handle_interrupts(L);
  limits_check(L);
  RESTORE();
  if (pc->opcode == OP_RETURN) goto return_values;
  if (pc->opcode == OP_RETURN_ONE) goto return_one;
  goto return_none;

// Under a hook that only counts, each opcode has a label of its own that does so, which keeps the
// dispatch as predictable as it is without.
#define AS_COUNTING(name, ...)                                                            \
  count_##name : if (opcode_may_go_unannounced(OP_##name) &&                              \
                     !instruction_is_announced(bytecode->code, PC_INDEX)) goto op_##name; \
  if (LIKELY(hook_try_to_count(L))) goto op_##name;                                       \
  goto hooked;
  OPCODES(AS_COUNTING)
#undef AS_COUNTING

// Under any other hook every opcode leads here first, and so does one at which the count runs out.
// A return or an iteration then takes the general path, on which its hooks are called.
hooked:
  SAVE();
  if (!hook_instruction(L)) return hook_yield(L);
  RESTORE();
  switch (pc->opcode) {
    case OP_ITERATE_CALL:
      if (hook_traces(L)) goto call_iterator;
      goto op_ITERATE_CALL;
    case OP_RETURN: goto operation;
    case OP_RETURN_NONE:
    case OP_RETURN_ONE: L->top = A + (pc->opcode == OP_RETURN_ONE); LEAVE(call_finish_lua(L, A));
    default: last_float = 0; goto *direct_labels[pc->opcode];
  }
}
// NOLINTEND(clang-analyzer-deadcode.DeadStores)
