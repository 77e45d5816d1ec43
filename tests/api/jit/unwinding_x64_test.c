// Unwinding is right at every instruction. The trap flag raises a signal after each one, and the
// handler unwinds as a profiler's would. It must reach the host, and find the host's registers.
// The same walks show how much of the C stack machine code holds while it waits for Lua.
#include <capstone/capstone.h>
#include <signal.h>
#include <ucontext.h>
#include <unwind.h>

#include "api/jit/refusing.h"
#include "jit/link.h"
#include "model/code_space.h"
#include "model/isolate.h"
#include "support/host.h"
#include "vm/jit/routines.h"

// A sanitizer's own code cannot take a signal at any instruction, and run the handler's checks.
#if defined(APOLUNE_HAS_ASAN) || defined(__SANITIZE_THREAD__)
enum { CAN_STEP = false };
#else
enum { CAN_STEP = true };
#endif

// ---- The host ----

// Calls the function on top of the stack. Each register that C preserves holds its own DWARF
// number plus MARK meanwhile, and `flags` are set in the processor.
void marked_call(lua_State *L, uint64_t flags);
extern const char marked_call_return[];

enum { MARK = 0x5a5a00, TRAP_FLAG = 0x100 };
static const int preserved_registers[] = {3, 6, 12, 13, 14, 15};

__asm__(
    ".pushsection .text\n"
    "marked_call:\n"
    "  .cfi_startproc\n"
    "  .irp which, rbx, rbp, r12, r13, r14, r15, rsi\n"
    "    push %\\which\n"
    "    .cfi_adjust_cfa_offset 8\n"
    "    .cfi_rel_offset %\\which, 0\n"
    "  .endr\n"
    "  mov $0x5a5a03, %ebx\n"
    "  mov $0x5a5a06, %ebp\n"
    "  .irp number, 12, 13, 14, 15\n"
    "    mov $0x5a5a00 + \\number, %r\\number\n"
    "  .endr\n"
    "  mov %rsi, %rax\n"
    "  .irp which, esi, edx, ecx, r8d\n"
    "    xor %\\which, %\\which\n"
    "  .endr\n"
    "  push %rax\n"
    "  popf\n"  // the first trap comes after the next instruction
    "  call lua_callk\n"
    "marked_call_return:\n"
    "  .irp which, rsi, r15, r14, r13, r12, rbp, rbx\n"
    "    pop %\\which\n"
    "    .cfi_adjust_cfa_offset -8\n"
    "  .endr\n"
    "  ret\n"
    "  .cfi_endproc\n"
    ".popsection\n");

static _Unwind_Reason_Code look_for_host(struct _Unwind_Context *frame, void *is_intact) {
  if (_Unwind_GetIP(frame) != (uintptr_t)marked_call_return) return _URC_NO_REASON;
  size_t count = 0;
  for (size_t i = 0; i < COUNT_OF(preserved_registers); i++) {
    count +=
        _Unwind_GetGR(frame, preserved_registers[i]) == MARK + (unsigned)preserved_registers[i];
  }
  *(bool *)is_intact = count == COUNT_OF(preserved_registers);
  return _URC_END_OF_STACK;
}

static bool unwinds_to_host(void) {
  bool is_intact = false;
  _Unwind_Backtrace(look_for_host, &is_intact);
  return is_intact;
}

// ---- Stepping ----

enum { ROUTINE_BYTES_LIMIT = 1024, STEPS_BETWEEN_INTERRUPTS = 701 };

#define AS_ROW(id, name, description) {#name, (const uint8_t *)routine_##name},
static struct {
  const char *name;
  const uint8_t *start;
  bool was_stepped[ROUTINE_BYTES_LIMIT];
} routines[] = {{"enter", (const uint8_t *)routine_enter}, ROUTINES(AS_ROW)};
#undef AS_ROW

static struct {
  Isolate *isolate;
  long count, compiled_count, wrong_count, resumed_exit_count, waiting_count;
  size_t most_waiting_bytes;
  const uint8_t *last, *first_wrong, *highest_compiled;
} steps;

static bool is_in_routine(uintptr_t return_address) {
  const void *start = _Unwind_FindEnclosingFunction((void *)return_address);
  for (size_t i = 1; i < COUNT_OF(routines); i++) {
    if (start == routines[i].start) return true;
  }
  return false;
}

// For when machine code is entered, so any that is on the stack already is waiting for Lua.
static _Unwind_Reason_Code measure_waiting_code(struct _Unwind_Context *frame, void *state) {
  uintptr_t *routine_stack = state, stack = _Unwind_GetCFA(frame), pc = _Unwind_GetIP(frame);
  if (*routine_stack) {
    steps.waiting_count++;
    steps.most_waiting_bytes = MAXIMUM(steps.most_waiting_bytes, stack - *routine_stack);
  }
  *routine_stack = is_in_routine(pc) || code_space_contains((const void *)pc) ? stack : 0;
  return _URC_NO_REASON;
}

static void on_step(int number, siginfo_t *details, void *context) {
  (void)number, (void)details;
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  const uint8_t *pc = (const uint8_t *)registers[REG_RIP];
  if (pc == (const uint8_t *)marked_call_return) {
    registers[REG_EFL] &= ~TRAP_FLAG;
    return;
  }
  steps.count++;
  steps.resumed_exit_count +=
      pc == (const uint8_t *)routine_restore_all && !code_space_contains(steps.last);
  steps.last = pc;
  if (!unwinds_to_host() && !steps.wrong_count++) steps.first_wrong = pc;
  for (size_t i = 0; i < COUNT_OF(routines); i++) {
    uintptr_t at = (uintptr_t)pc - (uintptr_t)routines[i].start;
    if (at < ROUTINE_BYTES_LIMIT) routines[i].was_stepped[at] = true;
  }
  if (pc == routines[0].start) _Unwind_Backtrace(measure_waiting_code, &(uintptr_t){0});
  if (!code_space_contains(pc)) return;
  steps.highest_compiled = MAXIMUM(steps.highest_compiled, pc);
  // This interrupt is served in passing, so polls leave and come back.
  if (++steps.compiled_count % STEPS_BETWEEN_INTERRUPTS == 0) {
    isolate_interrupt(steps.isolate, INTERRUPT_LIMITS);
  }
}

// Runs `source`, and steps through the function that it returns.
static void step_through(lua_State *L, const char *source) {
  assert_runs(L, source);
  steps.isolate = L->isolate;
  long before = steps.compiled_count;
  struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, NULL);
  marked_call(L, TRAP_FLAG);
  if (steps.wrong_count) {
    fail_msg("%ld of %ld steps were wrong, from %p; routine_enter is at %p", steps.wrong_count,
             steps.count, (const void *)steps.first_wrong, (const void *)routines[0].start);
  }
  assert_true(steps.compiled_count > before);
  assert_in_range(steps.most_waiting_bytes, 0, 64);
}

// The C compiler may add to the end of a routine: gcc an instruction that traps, and clang a wait
// for floating-point exceptions.
static int count_instructions_missed(size_t index, csh decoder) {
  const uint8_t *start = routines[index].start;
  cs_insn *instructions;
  size_t count = cs_disasm(decoder, start, ROUTINE_BYTES_LIMIT, 0, 0, &instructions);
  assert_true(count > 0);
  int missed_count = 0;
  for (const cs_insn *each = instructions; each < instructions + count; each++) {
    if (_Unwind_FindEnclosingFunction((void *)(start + each->address + 1)) != start) break;
    bool is_added = each->id == X86_INS_UD2 || each->id == X86_INS_WAIT;
    if (is_added || routines[index].was_stepped[each->address]) continue;
    print_error("%s never ran %s %s\n", routines[index].name, each->mnemonic, each->op_str);
    missed_count++;
  }
  cs_free(instructions, count);
  return missed_count;
}

// ---- Programs ----

static int identity(lua_State *L) { return lua_gettop(L); }
static int negative(lua_State *L) { return (void)L, -1; }

static int interrupt(lua_State *L) {
  isolate_interrupt(L->isolate, INTERRUPT_LIMITS);
  return 0;
}

static int call_back(lua_State *L) {
  lua_call(L, 0, 0);
  return 0;
}

static lua_Integer checked(apolune_Isolate *isolate, lua_Integer n) {
  if (n < 0) apolune_fail(isolate, "negative");
  return n;
}

// `hot` has a function compiled, and returns it. The calls come from C, so that none is inlined.
static lua_State *open_host(void) {
  lua_State *L = host_open();
  lua_register(L, "identity", identity);
  lua_register(L, "negative", negative);
  lua_register(L, "interrupt", interrupt);
  lua_register(L, "call_back", call_back);
  lua_pushboolean(L, true);
  lua_pushcclosure(L, identity, 1);
  lua_setglobal(L, "closure");
  apolune_pushtyped(L, (apolune_Typed)checked, "integer(isolate, integer)");
  lua_setglobal(L, "checked");
  assert_runs(L,
              "collectgarbage 'stop' "
              "function hot(f) for _ = 1, 40 do call_back(f) end return f end");
  return L;
}

static const char *const programs[] = {
    // Loops with helpers and polls.
    "return hot(function() local x = 0 for i = 1, 300 do x = x + i % 7 end return math.sin(x) end)",
    // C functions, with each number of results and each way back.
    "return hot(function() "
    "  identity() identity(1) identity(1, 2, 3) negative() interrupt() pcall(identity) "
    "  call_back(function() identity() end) "
    "end)",
    // Any value as the callee.
    "local callees = { identity, closure, negative, function() end, interrupt, "
    "                  setmetatable({}, { __call = identity }) } "
    "return hot(function() for i = 1, #callees do callees[i](i) end end)",
    // Metamethods in Lua and in C.
    "local a = setmetatable({}, { __concat = function() return 1 end }) "
    "local b = setmetatable({}, { __concat = identity }) "
    "return hot(function() local _, _ = a .. a, b .. b end)",
    // An operation that fails, and so runs a handler.
    "local handler, t = hot(function() end), {} "
    "local function fail() return t .. t end "
    "return hot(function() xpcall(fail, handler) end)",
    // A write barrier, with and without floats in registers.
    "local old = { v = {} } "
    "local once = hot(function() old.v = {} end) "
    "collectgarbage() collectgarbage() "
    "return once",
    "local old = { v = {}, x = 0.5 } "
    "local once = hot(function() local x = old.x * 1.5 old.v = {} old.x = x + x end) "
    "collectgarbage() collectgarbage() "
    "return once",
    // A new coroutine's stack grows, for Lua functions and for C ones.
    "local function down(n) if n > 0 then down(n - 1) end end "
    "return hot(function() coroutine.wrap(function() down(30) coroutine.yield() end)() end)",
    "local function down(n) identity() if n > 0 then down(n - 1) end end "
    "return hot(function() coroutine.wrap(down)(30) end)",
    // A call of a function that has no code yet.
    "local function call(f) f() end "
    "for i = 1, 40 do call(load('return ' .. i)) end "
    "local cold = load 'return 0' "
    "return function() call(cold) end",
    // A failed guard.
    "local t = { n = 1 } "
    "local once = hot(function() t.n = t.n + 1 end) "
    "t.n = 0.5 "
    "return once",
    // A typed call, and then its error, whose handler is machine code too.
    "local n = 1 "
    "local function call() return checked(n) + 1 end "
    "local handler = hot(function() end) "
    "local once = hot(function() xpcall(call, handler) end) "
    "n = -1 "
    "return once",
    // Events, after the last of which the code cannot go on.
    "local seen_count = 0 "
    "local function hook() seen_count = seen_count + 1 if seen_count == 2 then debug.sethook() end "
    "end "
    "local function two_lines() identity()\n return 1 end "
    "return hot(function() seen_count = 0 debug.sethook(hook, 'l') two_lines() end)",
    // A C function and a metamethod under a count hook. This comes last, since the hook stays.
    "debug.sethook(function() end, '', 1 << 30) "
    "local a = setmetatable({}, { __concat = function() return 1 end }) "
    "return hot(function() for _ = 1, 3 do identity() local _ = a .. a end end)",
};

static void every_instruction_of_every_routine(void **state) {
  (void)state;
  if (!CAN_STEP) skip();
  lua_State *L = open_host();
  for (size_t i = 0; i < COUNT_OF(programs); i++) step_through(L, programs[i]);
  lua_close(L);

  csh decoder;
  assert_int_equal(cs_open(CS_ARCH_X86, CS_MODE_64, &decoder), CS_ERR_OK);
  int missed_count = 0;
  for (size_t i = 0; i < COUNT_OF(routines); i++) {
    missed_count += count_instructions_missed(i, decoder);
  }
  cs_close(&decoder);
  print_message("%ld steps, %ld of them in compiled code\n", steps.count, steps.compiled_count);
  assert_int_equal(missed_count, 0);
  assert_true(steps.resumed_exit_count > 0 && steps.waiting_count >= 2);
}

// Takes all the room below `offset`, in place of the code that would fill it.
static void fill_up_to(uint32_t offset) {
  const Veneers *head = &runtime.jit.machine->veneers;
  for (size_t size_bytes = CODE_BLOCK_BYTES; size_bytes >= CODE_UNIT_BYTES; size_bytes /= 2) {
    CodePlace place;
    do {
      place = code_space_allocate(size_bytes, head, sizeof *head);
      assert_int_not_equal(place.offset, 0);
    } while (place.offset < offset);
  }
}

static void code_anywhere_in_the_window(void **state) {
  (void)state;
  if (!CAN_STEP) skip();
  lua_State *L = open_host();
  assert_runs(L, "hot(function() end)");
  for (uint32_t offset = 1 << 20; offset < CODE_SPACE_BYTES; offset += offset / 2) {
    fill_up_to(offset);
    step_through(L, lua_pushfstring(L, "return hot(function() identity(%d) end)", (int)offset));
    assert_true(steps.highest_compiled >= (const uint8_t *)code_space_start() + offset);
  }
  assert_true(runtime.jit.code_space->descriptions.count > 1);
  lua_close(L);
}

// ---- With no description ----

static int compiled_call_count, intact_count;

static int unwind(lua_State *L) {
  compiled_call_count += host_caller_is_compiled(L);
  intact_count += unwinds_to_host();
  return 0;
}

static int unwind_from_callbacks(void *unused) {
  (void)unused;
  enum { CALL_COUNT = 2 * 20 };
  if (!refuse_system_call(SYS_memfd_create)) return 1;
  lua_State *L = open_host();
  lua_register(L, "unwind", unwind);
  luaL_loadstring(L,
                  "local function inner() unwind() end "
                  "for _ = 1, 20 do unwind() call_back(inner) end");
  marked_call(L, 0);
  lua_close(L);
  if (runtime.jit.code_space->descriptions.count) return 2;
  return intact_count == CALL_COUNT && compiled_call_count > CALL_COUNT / 2 ? 0 : 3;
}

// This is the way that an exception takes.
static void callbacks_need_no_description(void **state) {
  (void)state;
  assert_int_equal(host_in_child(unwind_from_callbacks, NULL), 0);
}

int main(void) {
  setenv("APOLUNE_OPTIONS", "--jit=eager", true);
  // The first needs a process that has compiled nothing.
  const struct CMUnitTest tests[] = {cmocka_unit_test(callbacks_need_no_description),
                                     cmocka_unit_test(every_instruction_of_every_routine),
                                     cmocka_unit_test(code_anywhere_in_the_window)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
