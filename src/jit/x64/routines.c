// A routine that is called may change any register but FRAME_BASE and ROOT, unless its job is to
// keep them. One that can end in a Step returns it in EAX with the sign flag set, and its caller
// jumps to LEAVE: so every call is matched by a return, as the processor predicts.
#include "jit/x64/backend.h"
#include "jit/x64/conventions.h"
#include "model/code_space.h"
#include "model/script.h"

enum { CALLED = 8 };  // the bytes below the MachineFrame in a routine that was called

static const Register pushed_at_entry[] = {RBX, RBP, R12, R13, R14, R15};

// Leaves the thread in RDI and its top in COUNT.
static void store_frame(Assembler *a, int depth_bytes) {
  x64(a, X64_LOAD, RDI, running_thread(depth_bytes));
  x64_shift_immediate(a, X64_SHIFT_LEFT, COUNT, SLOT_SHIFT);
  x64(a, X64_ADD, COUNT, in_register(FRAME_BASE));
  x64(a, X64_STORE, FRAME_BASE, FIELD(RDI, lua_State, base));
  x64(a, X64_STORE, COUNT, FIELD(RDI, lua_State, top));
}

// From the thread in RDI.
static void load_frame(Assembler *a) {
  x64(a, X64_LOAD, FRAME_BASE, FIELD(RDI, lua_State, base));
  x64(a, X64_LOAD, COUNT, FIELD(RDI, lua_State, top));
  x64(a, X64_SUBTRACT, COUNT, in_register(FRAME_BASE));
  x64_shift_immediate(a, X64_SHIFT_SIGNED, COUNT, SLOT_SHIFT);
}

// For the thread in RDI.
static void set_step(Assembler *a, Step step) {
  x64(a, X64_STORE, RDI, isolate_field(ISOLATE_NEXT_THREAD));
  x64_load_immediate(a, RAX, (uint32_t)step);
}

static void return_step(Assembler *a, Step step) {
  set_step(a, step);
  x64_sized(a, X64_TEST, 4, RAX, in_register(RAX));
  x64_return(a);
}

static void call_aligned(Assembler *a, Helper helper) {
  x64_unary(a, X64_PUSH, 8, in_register(RAX));
  x64_call_symbol(a, helper_symbol(helper));
  x64_unary(a, X64_POP, 8, in_register(RCX));
}

// ---- Entering and leaving ----

static void enter(Assembler *a) {
  for (size_t i = 0; i < COUNT_OF(pushed_at_entry); i++) {
    x64_unary(a, X64_PUSH, 8, in_register(pushed_at_entry[i]));
  }
  x64_immediate(a, X64_SUBTRACT, 8, in_register(RSP), MACHINE_FRAME_BYTES);
  x64(a, X64_STORE, RDI, running_thread(0));
  x64(a, X64_LOAD, ROOT, FIELD(RDI, lua_State, isolate));
  x64_immediate(a, X64_ADD, 8, in_register(ROOT), ISOLATE_ROOT_BIAS);
  load_frame(a);
  x64_unary(a, X64_JUMP, 8, in_register(RSI));
}

static void leave(Assembler *a) {
  x64_immediate(a, X64_ADD, 8, in_register(RSP), MACHINE_FRAME_BYTES);
  for (size_t i = COUNT_OF(pushed_at_entry); i-- > 0;) {
    x64_unary(a, X64_POP, 8, in_register(pushed_at_entry[i]));
  }
  x64_return(a);
}

static void leave_with(Assembler *a, Step step) {
  store_frame(a, 0);
  set_step(a, step);
  leave(a);
}

// Takes the number of slots in ESI. Sets the flags to ON_EQUAL if it fails.
static void grow_stack(Assembler *a) {
  store_frame(a, CALLED);
  call_aligned(a, HELPER_GROW_STACK);
  x64(a, X64_LOAD_BYTE, RCX, in_register(RAX));
  x64(a, X64_LOAD, RDI, running_thread(CALLED));
  x64(a, X64_STORE, RDI, isolate_field(ISOLATE_NEXT_THREAD));
  load_frame(a);
  x64_sized(a, X64_TEST, 4, RCX, in_register(RCX));
  x64_return(a);
}

// ---- Calls ----

static void copy_value(Assembler *a, Register to, Register from, int32_t offset) {
  int32_t tag_offset = offset + (int32_t)offsetof(Value, tag);
  x64(a, X64_LOAD, RCX, at(from, offset));
  x64(a, X64_LOAD_BYTE, RDX, at(from, tag_offset));
  x64(a, X64_STORE, RCX, at(to, offset));
  x64_sized(a, X64_STORE, 1, RDX, at(to, tag_offset));
}

// EAX results are below the top of the thread in RDI.
static void move_results_down(Assembler *a) {
  int32_t below = -(int32_t)sizeof(Value);
  x64(a, X64_LOAD, R8, FIELD(RDI, lua_State, top));
  x64_immediate(a, X64_SUBTRACT, 4, in_register(RAX), 1);
  uint32_t not_one = x64_skip(a, ON_NOT_EQUAL);
  copy_value(a, FRAME_BASE, R8, below);
  x64_return(a);

  x64_land(a, not_one);
  Label again = {0};
  x64_immediate(a, X64_STORE, 1, frame_link_word(0), TAG_NIL);
  x64(a, X64_LOAD_SIGNED, COUNT, in_register(RAX));
  x64_multiply_immediate(a, RSI, in_register(COUNT), below);
  x64(a, X64_ADD, RSI, in_register(R8));
  x64(a, X64_LOAD, RDI, in_register(FRAME_BASE));
  x64_bind(a, &again);
  x64(a, X64_COMPARE, RSI, in_register(R8));
  uint32_t done = x64_skip(a, ON_ABOVE);
  copy_value(a, RDI, RSI, below);
  x64_immediate(a, X64_SUBTRACT, 8, in_register(RSI), below);
  x64_immediate(a, X64_SUBTRACT, 8, in_register(RDI), below);
  x64_jump(a, ALWAYS_TAKEN, &again);
  x64_land(a, done);
  x64_return(a);
}

// See heap/readers.h. The caller looks at the interrupts next.
static void call_without_reading(Assembler *a) {
#ifdef __SANITIZE_THREAD__
  // It cannot see machine code's stores, so it would miss the release.
  x64(a, X64_LOAD, RSI, in_register(SCRATCH));
  x64_call_symbol(a, helper_symbol(HELPER_CALL_C));
#else
  x64_immediate(a, X64_STORE, 1, isolate_field(ISOLATE_IS_READING), false);
  x64_unary(a, X64_CALL, 8, in_register(SCRATCH));
  x64_immediate(a, X64_STORE, 1, isolate_field(ISOLATE_IS_READING), true);
#endif
}

// Takes the function's address in SCRATCH. If the link changes meanwhile, the function has marked
// a slot to close or the caller has been handed to the interpreter, and the driver goes on.
static void call_c(Assembler *a) {
  Label needs_room = {0}, needs_driver = {0}, is_negative = {0}, has_count = {0};
  store_frame(a, CALLED);
  x64_immediate(a, X64_ADD, 8, in_register(COUNT), LUA_MINSTACK * sizeof(Value));
  x64(a, X64_COMPARE, COUNT, FIELD(RDI, lua_State, stack_limit));
  x64_jump(a, ON_ABOVE, &needs_room);
  x64_unary(a, X64_PUSH, 8, frame_link_word(0));
  call_without_reading(a);
  x64_unary(a, X64_POP, 8, in_register(RCX));
  x64_sized(a, X64_TEST, 4, RAX, in_register(RAX));
  x64_jump(a, ON_SIGN, &is_negative);
  x64_bind(a, &has_count);
  x64(a, X64_LOAD, RDI, running_thread(CALLED));
  x64(a, X64_LOAD, FRAME_BASE, FIELD(RDI, lua_State, base));
  x64(a, X64_XOR, RCX, frame_link_word(0));
  x64_sized(a, X64_LOAD, 4, RDX, isolate_field(ISOLATE_INTERRUPTS));
  x64(a, X64_OR, RCX, in_register(RDX));
  x64_jump(a, ON_NOT_EQUAL, &needs_driver);
  move_results_down(a);

  x64_bind(a, &needs_room);
  return_step(a, STEP_CALL);
  x64_bind(a, &needs_driver);
  x64_sized(a, X64_STORE, 4, RAX, FIELD(RDI, lua_State, transfer_count));
  return_step(a, STEP_C_RETURNED);
  x64_bind(a, &is_negative);
  _Static_assert(STEP_NONE == 0, "with no Step, the same word is a count of no results");
  x64_sized(a, X64_LOAD, 4, RAX, isolate_field(ISOLATE_REQUESTED_STEP));
  x64_immediate(a, X64_STORE, 4, isolate_field(ISOLATE_REQUESTED_STEP), STEP_NONE);
  x64_sized(a, X64_TEST, 4, RAX, in_register(RAX));
  x64_jump(a, ON_EQUAL, &has_count);
  x64_return(a);
}

static void call_other(Assembler *a) {
  x64(a, X64_LOAD, SCRATCH, frame_function(0));
  x64_immediate(a, X64_COMPARE, 1, frame_link_word(0), TAG_C_FUNCTION);
  x64_jump_symbol(a, ON_EQUAL, routine_symbol(ROUTINE_CALL_C));
  x64_immediate(a, X64_COMPARE, 1, frame_link_word(0), TAG_C_CLOSURE);
  uint32_t no_function = x64_skip(a, ON_NOT_EQUAL);
  x64(a, X64_LOAD, SCRATCH, FIELD(SCRATCH, CClosure, function));
  x64_jump_symbol(a, ALWAYS_TAKEN, routine_symbol(ROUTINE_CALL_C));
  x64_land(a, no_function);
  store_frame(a, CALLED);
  return_step(a, STEP_CALL);
}

static void call_metamethod(Assembler *a) {
  x64(a, X64_LOAD, RDI, running_thread(0));
  load_frame(a);
  x64_immediate(a, X64_COMPARE, 1, frame_link_word(0), TAG_CLOSURE);
  x64_jump_symbol(a, ON_NOT_EQUAL, routine_symbol(ROUTINE_LEAVE_TO_CALL));
  x64(a, X64_LOAD, SCRATCH, frame_function(0));
  x64(a, X64_LOAD, SCRATCH, FIELD(SCRATCH, Closure, info));
  x64_sized(a, X64_LOAD, 4, SCRATCH, FIELD(SCRATCH, FunctionInfo, tiering.entry));
  jump_into_code_space(a, SCRATCH);
}

static void finish_operation(Assembler *a, Helper helper) {
  call_aligned(a, helper);
  x64(a, X64_LOAD_BYTE, RAX, in_register(RAX));
  x64(a, X64_LOAD, RDI, running_thread(CALLED));
  x64(a, X64_LOAD, FRAME_BASE, FIELD(RDI, lua_State, base));
  x64_return(a);
}

// Takes the return site in ESI and the pc in EDX.
static void operate(Assembler *a) {
  x64(a, X64_LOAD, RDI, running_thread(CALLED));
  x64(a, X64_STORE, FRAME_BASE, FIELD(RDI, lua_State, base));
  x64_sized(a, X64_STORE, 4, RDX, FIELD(RDI, lua_State, pc));
  finish_operation(a, HELPER_OPERATION_START);
}

// ---- Keeping registers ----

static void save(Assembler *a, RegisterMask registers) {
  FOR_EACH_REGISTER(each, registers) x64_move(a, saved_register(CALLED, each), in_register(each));
}

static void restore(Assembler *a, RegisterMask registers) {
  FOR_EACH_REGISTER(each, registers) x64_move(a, in_register(each), saved_register(CALLED, each));
}

// Called from an exit's stub, with the Code in SCRATCH.
static void take_exit(Assembler *a) {
  save(a, WORD_REGISTERS | FLOAT_REGISTERS);
  x64(a, X64_ADDRESS, RDI, at(RSP, CALLED));
  x64(a, X64_LOAD, RSI, in_register(SCRATCH));
  x64(a, X64_LOAD, RDX, at(RSP, 0));
  x64(a, X64_LOAD, RCX, in_register(FRAME_BASE));
  call_aligned(a, HELPER_EXIT);
  x64_sized(a, X64_TEST, 4, RAX, in_register(RAX));
  x64_jump_symbol(a, ON_EQUAL, routine_symbol(ROUTINE_RESTORE_ALL));
  x64_unary(a, X64_POP, 8, in_register(RCX));
  leave(a);
}

static void generate_routine(Assembler *a, Routine routine) {
  switch (routine) {
    case ROUTINE_LEAVE_TO_CALL: return leave_with(a, STEP_CALL);
    case ROUTINE_LEAVE_TO_RETURN: return leave_with(a, STEP_RETURN);
    case ROUTINE_LEAVE: return leave(a);
    case ROUTINE_ENTER: return enter(a);
    case ROUTINE_GROW_STACK: return grow_stack(a);
    case ROUTINE_CALL_C: return call_c(a);
    case ROUTINE_CALL_OTHER: return call_other(a);
    case ROUTINE_CALL_METAMETHOD: return call_metamethod(a);
    case ROUTINE_OPERATE: return operate(a);
    case ROUTINE_RESUME_OPERATION:
      store_frame(a, CALLED);
      return finish_operation(a, HELPER_OPERATION_RESUME);
    case ROUTINE_EXIT: return take_exit(a);
    case ROUTINE_SAVE_WORDS: save(a, VOLATILE_WORD_REGISTERS); break;
    case ROUTINE_SAVE_ALL: save(a, VOLATILE_REGISTERS); break;
    case ROUTINE_RESTORE_WORDS: restore(a, VOLATILE_WORD_REGISTERS); break;
    case ROUTINE_RESTORE_ALL: restore(a, VOLATILE_REGISTERS); break;
    case ROUTINE_COUNT: break;
  }
  x64_return(a);
}

void generate_routines(Arena *arena, Output *output) {
  _Static_assert(ROUTINE_COUNT * ROUTINE_STRIDE_BYTES <= CODE_ROUTINES_BYTES, "they must fit");
  enum { BREAKPOINT = 0xcc };
  Assembler a = {arena, output};
  for (Routine routine = 0; routine < ROUTINE_COUNT; routine++) {
    assert(x64_position(&a) <= routine_offset(routine));
    while (x64_position(&a) < routine_offset(routine)) x64_data(&a, BREAKPOINT, 1);
    generate_routine(&a, routine);
  }
}
