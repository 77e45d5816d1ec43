// Typed C functions. In the mode "eager" every loop here is compiled, and each function counts the
// calls that return straight to machine code.
#include <signal.h>

#include "model/code_space.h"
#include "support/host.h"
#include "support/new_state.h"

static long call_count, direct_count;

static void note_call(const char *return_address) {
  call_count++;
  direct_count += code_space_contains(return_address);
}
#define NOTE_CALL() note_call(__builtin_return_address(0))

static bool compiles(void) { return APOLUNE_HAS_JIT && host_is_eager(); }

// Runs `source`, which makes exactly `expected` calls.
static void run_counting(lua_State *L, const char *source, long expected) {
  call_count = direct_count = 0;
  assert_runs(L, source);
  assert_int_equal(call_count, expected);
}

// The same, and all but the first few come from machine code, if there is any.
static void run_directly(lua_State *L, const char *source, long expected) {
  run_counting(L, source, expected);
  assert_in_range(direct_count, compiles() ? expected * 9 / 10 : 0, compiles() ? expected : 0);
}

#define DEFINE(L, function, signature) \
  (apolune_pushtyped(L, (apolune_Typed)(function), signature), lua_setglobal(L, #function))

static lua_Number add(lua_Number a, lua_Number b) { return NOTE_CALL(), a + b; }
static lua_Number subtract(lua_Number a, lua_Number b) { return NOTE_CALL(), a - b; }
static lua_Integer twice(lua_Integer n) { return NOTE_CALL(), 2 * n; }
static bool negate(bool truth) { return NOTE_CALL(), !truth; }
static void nothing(void) { NOTE_CALL(); }
static const char *rest(const char *text) { return NOTE_CALL(), *text ? text + 1 : NULL; }

static lua_Integer last_byte(const char *text, size_t length) {
  return NOTE_CALL(), text[length - 1];
}

static lua_Integer bump(lua_Integer *counter, lua_Integer step) {
  return NOTE_CALL(), *counter += step;
}

static lua_Integer tenth(apolune_Isolate *isolate, lua_Integer n) {
  NOTE_CALL();
  char message[40];
  snprintf(message, sizeof message, "%d is not 100%% round", (int)n);
  if (n % 10) apolune_fail(isolate, message);
  return n / 10;
}

static lua_Integer tenant(apolune_Isolate *isolate) {
  return NOTE_CALL(), **(int **)apolune_extraspace(isolate);
}

static void define_userdata(lua_State *L, const char *name, const char *type, int user_values) {
  *(lua_Integer *)lua_newuserdatauv(L, sizeof(lua_Integer), user_values) = 0;
  luaL_newmetatable(L, type);
  lua_setmetatable(L, -2);
  lua_setglobal(L, name);
}

static void define_all(lua_State *L) {
  define_userdata(L, "counter", "Counter", 0);
  define_userdata(L, "padded", "Counter", 3);
  define_userdata(L, "stranger", "Other thing", 1);
  DEFINE(L, add, "number(number, number)");
  DEFINE(L, subtract, " number ( number,number ) ");
  DEFINE(L, twice, "integer(integer)");
  DEFINE(L, negate, "boolean(boolean)");
  DEFINE(L, nothing, "void()");
  DEFINE(L, rest, "string(string)");
  DEFINE(L, last_byte, "integer(lstring)");
  DEFINE(L, bump, "integer(Counter, integer)");
  DEFINE(L, tenth, "integer(isolate, integer)");
  DEFINE(L, tenant, "integer(isolate)");
}

static int set_up(void **state) {
  define_all(*state = host_open());
  return 0;
}
#define TYPED_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, host_tear_down)

static void each_type_is_passed_and_returned(void **state) {
  run_directly(*state, "local s = 0 for i = 1, 500 do s = add(s, i) end return s", 500);
  run_directly(*state, "local s = 0 for i = 1, 500 do s = s + twice(i << 32) end return s", 500);
  run_directly(*state, "local b = 0 for i = 1, 501 do b = negate(b) end return b", 501);
  run_directly(*state, "local b for i = 1, 500 do b = negate() end return b", 500);
  run_directly(*state, "local n for i = 1, 500 do n = select('#', nothing(i)) end return n", 500);
  run_directly(*state, "local s for i = 1, 500 do s = last_byte('a\\0b') end return s", 500);
  run_directly(*state,
               "local s = ('x'):rep(499) .. 'yz' for _ = 1, 500 do s = rest(s) end return s", 500);
  run_directly(*state, "local s = 1 for i = 1, 500 do s = rest('') end return s", 500);
  run_directly(*state,
               "for i = 1, 500 do bump(i % 2 == 0 and counter or padded, i) end "
               "return bump(counter, 0), bump(padded, 0)",
               502);
  assert_stack(*state, "125250.0 1075889307648000 false true 0 98 z nil 62750 62500");
}

static void a_steady_loop_never_leaves_machine_code(void **state) {
  const char *source = "local s = 0.0 for i = 1, 5000 do s = add(s, twice(i)) end";
  assert_runs(*state,
              "function loop(n) "
              "  local s = 0.0 for i = 1, n do s = add(s, twice(i)) end return s end "
              "for _ = 1, 20 do loop(20) end");
  uint64_t deopts = host_counter("jit.deopts");
  run_counting(*state, "return loop(5000)", 10000);
  assert_int_equal(direct_count, compiles() ? 10000 : 0);
  assert_int_equal(host_counter("jit.deopts"), deopts);
  run_directly(*state, source, 10000);
  assert_stack(*state, "25005000.0");
}

static void a_method_of_a_userdata_follows_its_metatable(void **state) {
  assert_runs(*state,
              "local methods = {bump = bump} getmetatable(counter).__index = methods "
              "function loop(c, n) local r for i = 1, n do r = c:bump(1) end return r end "
              "for _ = 1, 200 do loop(padded, 20) end");
  uint64_t deopts = host_counter("jit.deopts");
  run_directly(*state, "return loop(counter, 5000)", 5000);
  assert_int_equal(host_counter("jit.deopts"), deopts);
  assert_runs(*state,
              "local meta = getmetatable(counter) "
              "local function try(c) return select(2, pcall(loop, c, 3)) end "
              "meta.__index.bump = function() return 'replaced' end local a = try(counter) "
              "meta.__index = function() return type end local b = try(counter) "
              "meta.__index = nil local c = try(counter):match('index') "
              "return a, b, c, try(debug.setmetatable(padded, nil)):match('index')");
  assert_stack(*state, "5000 replaced userdata index index");
}

static void one_site_calls_many_kinds_of_function(void **state) {
  run_directly(*state,
               "local all, s = {add, subtract, twice, coroutine.wrap(function() "
               "  while true do coroutine.yield(1) end end)}, 0 "
               "local function call(f, i) return f(i, 1) end "
               "for i = 1, 2000 do s = s + call(all[(i - 1) % 4 + 1], i) end return s",
               1500);
  assert_stack(*state, "2001000.0");
}

static void arguments_are_converted_as_the_auxiliary_library_does(void **state) {
  run_counting(*state,
               "local values, s = {1, 2.0, '3'}, 0 "
               "for i = 1, 900 do "
               "  local v = values[i > 300 and i % 3 + 1 or 1] "
               "  s = s + twice(v) + add(v, 0) + last_byte(v) "
               "end return s",
               2700);
  assert_true(!compiles() || direct_count > 1350);
  assert_stack(*state, "48800.0");
}

// Makes `call` hot with `good` for x, and gives the error that it then has with `bad`.
static const char *error_after_warming(lua_State *L, const char *call, const char *good,
                                       const char *bad) {
  lua_settop(L, 0);
  const char *source = lua_pushfstring(L,
                                       "local function f(x) local r = %s return r end "
                                       "for i = 1, 100 do f(%s) end "
                                       "return select(2, pcall(f, %s)):match(':1: (.*)')",
                                       call, good, bad);
  run_directly(L, source, 100);
  return lua_tostring(L, -1);
}

static void wrong_arguments_are_the_usual_errors(void **state) {
  static const char *const cases[][4] = {
      {"twice(x)", "1", "1.5", "#1 to 'twice' (number has no integer representation)"},
      {"add(1, x)", "1", "{}", "#2 to 'add' (number expected, got table)"},
      {"rest(x)", "'a'", "true", "#1 to 'rest' (string expected, got boolean)"},
      {"tenth(x)", "10", "nil", "#1 to 'tenth' (number expected, got nil)"},
      {"bump(x, 1)", "counter", "stranger", "#1 to 'bump' (Counter expected, got Other thing)"},
      {"bump(x, 1)", "counter", "{}", "#1 to 'bump' (Counter expected, got table)"},
      {"bump(x, 1)", "padded", "debug.setmetatable(padded, nil)",
       "#1 to 'bump' (Counter expected, got userdata)"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    const char *error = error_after_warming(*state, cases[i][0], cases[i][1], cases[i][2]);
    assert_non_null(error);
    assert_string_equal(error + strlen("bad argument "), cases[i][3]);
  }
}

static void a_failure_is_raised_once_with_the_same_traceback(void **state) {
  lua_State *L = *state;
  assert_runs(L,
              "local function inner(n) return tenth(n) end\n"
              "local function outer(n) return inner(n) + 1 end\n"
              "function try(n) return select(2, xpcall(outer, debug.traceback, n)) end");
  const char *failing = "return try(7)";
  run_counting(L, failing, 1);
  assert_int_equal(direct_count, 0);
  run_directly(L, "for i = 1, 200 do assert(try(10 * i) == i + 1) end", 200);
  run_counting(L, failing, 1);
  assert_int_equal(direct_count, compiles());
  assert_string_equal(lua_tostring(L, 1), lua_tostring(L, 2));
  assert_non_null(strstr(lua_tostring(L, 2), ":1: 7 is not 100% round\n"));
  assert_non_null(strstr(lua_tostring(L, 2), "[C]: in " DIALECT("function", "global") " 'tenth'"));
  // Failing often is no reason to stop calling directly.
  run_directly(L, "for i = 1, 1000 do assert((i % 10 == 0) == (try(i) == i // 10 + 1)) end", 1000);
}

static void a_failure_keeps_the_objects_that_the_code_had_removed(void **state) {
  run_directly(*state,
               "local function f(n) local t = {x = n} local r = tenth(n) return t.x + r end "
               "for i = 1, 200 do f(10 * i) end "
               "return select(2, xpcall(f, function(e) "
               "  return select(2, debug.getlocal(3, 2)).x .. e:match(': .*') end, 3))",
               201);
  assert_stack(*state, "3: 3 is not 100% round");
}

static void shared_code_calls_each_isolate_its_own_function(void **state) {
  static int numbers[] = {7, 9};
  const char *source = "local s = 0 for i = 1, 500 do s = add(s, tenant()) end return s";
  lua_State *states[] = {*state, host_open()};
  define_all(states[1]);
  apolune_pushtyped(states[1], (apolune_Typed)subtract, "number(number, number)");
  lua_setglobal(states[1], "add");
  for (int i = 0; i < 2; i++) *(int **)lua_getextraspace(states[i]) = &numbers[i];
  for (int i = 0; i < 3; i++) run_directly(states[0], source, 1000);
  uint64_t compiled = host_compiled_count();
  run_directly(states[1], source, 1000);
  assert_int_equal(host_compiled_count(), compiled);
  assert_stack(states[0], "3500.0 3500.0 3500.0");
  assert_stack(states[1], "-4500.0");
  lua_close(states[1]);
}

static void the_debug_library_sees_a_plain_c_function(void **state) {
  assert_runs(*state,
              "local info = debug.getinfo(bump) "
              "return info.what, info.nups, debug.setupvalue(bump, 1, 0)");
  assert_stack(*state, "C 0");
}

// ---- Memory ----

enum { LONG_LENGTH = 100000 };
static int refusals_due;

static void *allocate(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  (void)data, (void)old_bytes;
  if (new_bytes >= LONG_LENGTH && refusals_due > 0) return refusals_due--, NULL;
  if (new_bytes) return realloc(block, new_bytes);
  free(block);
  return NULL;
}

// The more refusals, the longer it is, so that no block of an earlier call will do.
static const char *long_text(lua_Integer refusals) {
  static char text[9 * LONG_LENGTH + 1];
  NOTE_CALL();
  refusals_due = (int)refusals;
  return memset(text, 'x', refusals * LONG_LENGTH);
}

static void a_string_result_survives_one_refusal_of_memory(void **state) {
  (void)state;
  lua_State *L = new_state_with(allocate, NULL);
  luaL_openlibs(L);
  DEFINE(L, long_text, "string(integer)");
  run_directly(L, "function f(n) return #long_text(n) end for i = 1, 100 do f(0) end", 100);
  run_counting(L, "return f(1)", 1);
  assert_int_equal(direct_count, compiles());
  assert_int_equal(refusals_due, 0);
  run_counting(L, "return pcall(f, 9)", 1);
  assert_int_equal(direct_count, compiles());
  assert_stack(L, "100000 false not enough memory");
  refusals_due = 0;
  lua_close(L);
}

// ---- Signatures ----

static int declare(lua_State *L) {
  apolune_pushtyped(L, nothing, lua_tostring(L, 1));
  return 1;
}

static void bad_signatures_are_refused(void **state) {
  static const char *const cases[][2] = {
      {"''", "a type is missing"},
      {"'void(number,)'", "a type is missing"},
      {"'void'", "expected the form"},
      {"'void(number'", "expected the form"},
      {"'void() x'", "expected the form"},
      {"'void(float)'", "no metatable is named 'float'"},
      {"'void(void)'", "no metatable is named 'void'"},
      {"'isolate()'", "no result can have that type"},
      {"'lstring()'", "no result can have that type"},
      {"'Counter(number)'", "no result can have that type"},
      {"'void(number, isolate)'", "the isolate must come first"},
      {"'void(isolate, lstring, lstring, lstring)'", "more than 6 C arguments"},
      {"'void(' .. ('number,'):rep(7) .. 'number)'", "more than 7 parameters"},
      {"'void(' .. ('Counter,'):rep(99) .. 'number)'", "more than 6 C arguments"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    const char *error = host_error_of(*state, declare, cases[i][0]);
    if (!strstr(error, cases[i][1])) fail_msg("%s: %s", cases[i][0], error);
  }
}

static uint64_t words_seen[6];
static double floats_seen[7];

// It sees every register that an argument can be in.
static void record(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, double g,
                   double h, double i, double j, double k, double l, double m) {
  NOTE_CALL();
  memcpy(words_seen, (uint64_t[]){a, b, c, d, e, f}, sizeof words_seen);
  memcpy(floats_seen, (double[]){g, h, i, j, k, l, m}, sizeof floats_seen);
}

static void random_signatures_put_each_argument_in_its_place(void **state) {
  enum { ROUNDS = 40, LAST = 50 };
  enum { INTEGER, BOOLEAN, SIZED_STRING, USERDATA, NUMBER, TYPE_COUNT };
  static const char *const names[] = {"integer", "boolean", "lstring", "Counter", "number"};
  static const char *const forms[] = {"i * %d", "i > %d * 10", "text", "padded", "i / %d"};
  lua_State *L = *state;
  unsigned seed = 1;
  lua_getglobal(L, "padded");
  const char *text = lua_pushstring(L, "seven b");
  lua_setglobal(L, "text");
  for (int round = 0; round < ROUNDS; round++) {
    uint64_t words[6];
    double floats[7];
    int word_count = 0, float_count = 0, count = 1 + rand_r(&seed) % 7;
    const char *signature = "void(", *call = "record(";
    for (int n = 1; n <= count; n++) {
      int type = word_count == 6 || round == 0 ? NUMBER : rand_r(&seed) % TYPE_COUNT;
      if (type == SIZED_STRING && word_count == 5) type = INTEGER;
      if (type == INTEGER) words[word_count++] = (uint64_t)LAST * n;
      if (type == BOOLEAN) words[word_count++] = LAST > n * 10;
      if (type == SIZED_STRING) words[word_count++] = (uintptr_t)text, words[word_count++] = 7;
      if (type == USERDATA) words[word_count++] = (uintptr_t)lua_touserdata(L, 1);
      if (type == NUMBER) floats[float_count++] = (double)LAST / n;
      char end = n < count ? ',' : ')';
      luaL_checkstack(L, LUA_MINSTACK, NULL);
      signature = lua_pushfstring(L, "%s%s%c", signature, names[type], end);
      call = lua_pushfstring(L, "%s%s%c", call, lua_pushfstring(L, forms[type], n), end);
    }
    DEFINE(L, record, signature);
    run_directly(L, lua_pushfstring(L, "for i = 1, %d do %s end -- %d", LAST, call, round), LAST);
    assert_memory_equal(words_seen, words, word_count * sizeof *words);
    assert_memory_equal(floats_seen, floats, float_count * sizeof *floats);
    lua_settop(L, 1);
  }
}

// ---- Re-entry ----

static lua_State *captured_state;

// It goes wrong on its last call, which comes from machine code if there is any.
static void reenter(lua_Integer calls_left) {
  NOTE_CALL();
  if (calls_left > 0) return;
  if (compiles() && direct_count == 0) exit(1);
  (void)luaL_dostring(captured_state, "return");
}

static int run_reentering(void *L) {
  signal(SIGABRT, SIG_DFL);
  captured_state = L;
  direct_count = 0;
  DEFINE(L, reenter, "void(integer)");
  return !host_try(L, "for i = 100, 0, -1 do reenter(i) end");
}

static void using_the_state_from_inside_is_caught(void **state) {
#ifdef NDEBUG
  skip();
#endif
  assert_int_equal(host_in_child(run_reentering, *state), 128 + SIGABRT);
}

// A view is terminated first, which machine code leaves to the VM.
static void long_strings_arrive_terminated(void **state) {
  lua_State *L = *state;
  run_counting(L,
               "local text = ('x'):rep(2000)\n"
               "for i = 1, 300 do\n"
               "  local given = i < 200 and 'short' or text\n"
               "  text = text .. i\n"
               "  text = text .. ','\n"
               "  assert(rest(given) == given:sub(2))\n"
               "end",
               300);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TYPED_TEST(each_type_is_passed_and_returned),
      TYPED_TEST(long_strings_arrive_terminated),
      TYPED_TEST(a_steady_loop_never_leaves_machine_code),
      TYPED_TEST(a_method_of_a_userdata_follows_its_metatable),
      TYPED_TEST(one_site_calls_many_kinds_of_function),
      TYPED_TEST(arguments_are_converted_as_the_auxiliary_library_does),
      TYPED_TEST(wrong_arguments_are_the_usual_errors),
      TYPED_TEST(a_failure_is_raised_once_with_the_same_traceback),
      TYPED_TEST(a_failure_keeps_the_objects_that_the_code_had_removed),
      TYPED_TEST(shared_code_calls_each_isolate_its_own_function),
      TYPED_TEST(the_debug_library_sees_a_plain_c_function),
      cmocka_unit_test(a_string_result_survives_one_refusal_of_memory),
      TYPED_TEST(bad_signatures_are_refused),
      TYPED_TEST(random_signatures_put_each_argument_in_its_place),
      TYPED_TEST(using_the_state_from_inside_is_caught),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
