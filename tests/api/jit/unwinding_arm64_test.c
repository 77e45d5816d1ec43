// Unwinding must reach the host, and find the host's registers, from wherever machine code has got
// to: a C function that it calls, or the instruction at which a profiler's signal comes.
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unwind.h>

#include "model/code_space.h"
#include "support/host.h"
#include "vm/jit/routines.h"

// Calls the function on top of the stack. Each register that C preserves holds its own number plus
// MARK meanwhile.
void marked_call(lua_State *L);
extern const char marked_call_return[];

enum { MARK = 0x5a00, FIRST_PRESERVED = 19, LAST_PRESERVED = 29 };

__asm__(
    ".pushsection .text\n"
    "marked_call:\n"
    "  .cfi_startproc\n"
    "  sub sp, sp, 96\n"
    "  .cfi_def_cfa_offset 96\n"
    "  .irp number, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30\n"
    "    str x\\number, [sp, 8 * (\\number - 19)]\n"
    "    .cfi_rel_offset x\\number, 8 * (\\number - 19)\n"
    "    mov x\\number, 0x5a00 + \\number\n"
    "  .endr\n"
    "  .irp number, 1, 2, 3, 4\n"
    "    mov x\\number, 0\n"
    "  .endr\n"
    "  bl lua_callk\n"
    ".globl marked_call_return\n"
    "marked_call_return:\n"
    "  .irp number, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30\n"
    "    ldr x\\number, [sp, 8 * (\\number - 19)]\n"
    "  .endr\n"
    "  add sp, sp, 96\n"
    "  .cfi_def_cfa_offset 0\n"
    "  ret\n"
    "  .cfi_endproc\n"
    ".popsection\n");

static _Unwind_Reason_Code look_for_host(struct _Unwind_Context *frame, void *is_intact) {
  if (_Unwind_GetIP(frame) != (uintptr_t)marked_call_return) return _URC_NO_REASON;
  bool has_all = true;
  for (int which = FIRST_PRESERVED; which <= LAST_PRESERVED; which++) {
    has_all &= _Unwind_GetGR(frame, which) == (unsigned)(MARK + which);
  }
  *(bool *)is_intact = has_all;
  return _URC_END_OF_STACK;
}

static bool unwinds_to_host(void) {
  bool is_intact = false;
  _Unwind_Backtrace(look_for_host, &is_intact);
  return is_intact;
}

// ---- From C functions ----

static int compiled_count, intact_count;

static int unwind(lua_State *L) {
  compiled_count += host_caller_is_compiled(L);
  intact_count += unwinds_to_host();
  return 0;
}

// Compiled code calls this with no routine between, so it needs the code space's description.
static void unwind_typed(void) {
  compiled_count += code_space_contains(__builtin_return_address(0));
  intact_count += unwinds_to_host();
}

static void from_each_kind_of_call(void **state) {
  enum { CALL_COUNT = 50 };
  static const char *const calls[] = {"unwind()", "pcall(unwind)", "local _ = joined .. joined",
                                      "typed()"};
  lua_State *L = *state;
  lua_register(L, "unwind", unwind);
  apolune_pushtyped(L, (apolune_Typed)unwind_typed, "void()");
  lua_setglobal(L, "typed");
  assert_runs(L, "joined = setmetatable({}, {__concat = function() unwind() end})");
  for (size_t i = 0; i < COUNT_OF(calls); i++) {
    compiled_count = intact_count = 0;
    luaL_loadstring(L, lua_pushfstring(L, "for _ = 1, %d do %s end", CALL_COUNT, calls[i]));
    marked_call(L);
    assert_int_equal(intact_count, CALL_COUNT);
    if (!strstr(calls[i], "pcall")) assert_true(compiled_count > CALL_COUNT / 2);
  }
}

// ---- From signals ----

enum { WANTED_SAMPLE_COUNT = 20 };
static volatile sig_atomic_t compiled_sample_count, routine_sample_count, wrong_count;

static bool is_routine(const void *start) {
#define AS_TEST(id, name, description) || start == (const void *)routine_##name
  return start == (const void *)routine_enter ROUTINES(AS_TEST);
#undef AS_TEST
}

static void on_sample(int number, siginfo_t *details, void *context) {
  (void)number, (void)details;
  char *pc = (char *)((ucontext_t *)context)->uc_mcontext.pc;
  bool is_compiled = code_space_contains(pc);
  if (!is_compiled && !is_routine(_Unwind_FindEnclosingFunction(pc + 1))) return;
  compiled_sample_count += is_compiled;
  routine_sample_count += !is_compiled;
  wrong_count += !unwinds_to_host();
}

static int wants_more(lua_State *L) {
  lua_pushboolean(L, MINIMUM(compiled_sample_count, routine_sample_count) < WANTED_SAMPLE_COUNT);
  return 1;
}

static void from_signals(void **state) {
  lua_State *L = *state;
  lua_register(L, "wants_more", wants_more);
  luaL_loadstring(L, "while wants_more() do end");
  sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = on_sample, .sa_flags = SA_SIGINFO}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
  marked_call(L);
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  assert_int_equal(wrong_count, 0);
}

int main(void) {
  setenv("APOLUNE_OPTIONS", "--jit=eager", true);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup_teardown(from_each_kind_of_call, host_set_up, host_tear_down),
      cmocka_unit_test_setup_teardown(from_signals, host_set_up, host_tear_down)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
