// What the interpreter records for the compiler; see model/feedback.h.
#include "model/bytecode.h"
#include "model/script.h"
#include "support/host.h"
#include "vm/vm.h"

// Defines `f(a, b)` with this body, runs `calls`, and returns the feedback of the body's first
// instruction with this opcode. The number keeps two bodies from being one script.
static Feedback observe(Opcode opcode, const char *body, const char *calls) {
  static int number;
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  const char *source =
      lua_pushfstring(L, "local function f(a, b) %s end %s return f -- %d", body, calls, number++);
  if (luaL_dostring(L, source)) fail_msg("%s", lua_tostring(L, -1));
  const Bytecode *bytecode = L->top[-1].as.closure->info->bytecode;
  uint32_t pc = 0;
  while (bytecode->code[pc].opcode != opcode) assert_true(++pc < bytecode->length);
  Feedback site = bytecode->feedback[pc];
  lua_close(L);
  return site;
}

#if APOLUNE_HAS_JIT
static void flags_and_types_describe_what_ran(void **state) {
  (void)state;
  enum { INTEGER = TAG_BIT(TAG_INTEGER), STRING = TAG_BIT(TAG_STRING), NIL = TAG_BIT(TAG_NIL) };
  static const struct {
    Opcode opcode;
    const char *body, *calls;
    uint16_t flags;
    TagSet types;
  } cases[] = {
      {OP_ADD, "return a and a + b", "f()", 0, 0},
      {OP_ADD, "return a + b", "f(1, 2) f(1, .5)", SEEN_INTEGERS | SEEN_INTEGER_FLOAT, 0},
      {OP_ADD, "return a + b", "f(.5, .5) f(.5, 1)", SEEN_FLOATS | SEEN_FLOAT_INTEGER, 0},
      {OP_ADD, "return a + b", "f('1', 2)", SEEN_GENERIC, 0},
      {OP_ADD, "return a * a + b", "f(.5, .5)", SEEN_FLOATS, 0},
      {OP_GET_TABLE, "return a[b]", "f({[0] = 1, 2}, 0)", SEEN_ARRAY | SEEN_ZERO_CELL | SEEN_OWN,
       INTEGER},
      {OP_SET_TABLE, "a[b] = 1", "f({x = 0}, 'x')", SEEN_STRING_KEY | SEEN_OWN, 0},
      {OP_MODULO, "return a % b", "pcall(f, 1, 0)", SEEN_GENERIC, 0},
      {OP_AND, "return a & b", "f(1.0, 1)", SEEN_FLOAT_INTEGER, 0},
      {OP_LESS, "return a < b", "f('a', 'b') f(1, .5)", SEEN_STRINGS | SEEN_INTEGER_FLOAT, 0},
      {OP_EQUAL, "return a == b", "f({}, {}) f(1.0, 1)", SEEN_IDENTITY | SEEN_FLOAT_INTEGER, 0},
      {OP_FOR_PREPARE, "for _ = a, b do end", "f(1, 2.5)", SEEN_INTEGER_FLOAT, 0},
      {OP_CONCAT, "return a .. b", "f('a', 1)", 0, STRING | INTEGER},
      {OP_LENGTH, "return #a", "f('a')", 0, STRING},
      {OP_GET_TABLE, "return a[b]", "f({1}, 1)", SEEN_ARRAY | SEEN_OWN, INTEGER},
      {OP_GET_TABLE, "return a[b]", "f({}, 1)", SEEN_INTEGER_KEY | SEEN_NO_VALUE, NIL},
      {OP_GET_TABLE, "return a[b]", "f({x = ''}, 'x')", SEEN_STRING_KEY | SEEN_OWN, STRING},
      {OP_GET_FIELD, "return a.x", "f(setmetatable({}, {__index = {x = 1}}))", SEEN_METATABLE,
       INTEGER},
      {OP_GET_FIELD, "return a.x", "f(setmetatable({}, {__index = type}))", SEEN_GENERIC, STRING},
      {OP_GET_FIELD, "return a.x", "f({[true] = 0, x = 1})", SEEN_DICTIONARY | SEEN_OWN, INTEGER},
      {OP_GET_METHOD, "a:flush()", "f(io.stdout)", SEEN_USERDATA, TAG_BIT(TAG_C_FUNCTION)},
      {OP_GET_METHOD, "a:len()", "f('')", SEEN_STRING, TAG_BIT(TAG_C_FUNCTION)},
      {OP_SET_TABLE, "a[b] = 1", "f({}, 1)", SEEN_APPEND | SEEN_NO_VALUE, 0},
      {OP_SET_TABLE, "a[b] = 1", "f({0}, 1)", SEEN_ARRAY | SEEN_OWN, 0},
      {OP_SET_TABLE, "a[b] = 1", "f({0}, 1.0)", SEEN_FLOAT_KEY | SEEN_ARRAY | SEEN_OWN, 0},
      {OP_SET_TABLE, "a[b] = 1", "f({x = nil}, 'x')",
       SEEN_STRING_KEY | SEEN_VACANT_SLOT | SEEN_NO_VALUE, 0},
      {OP_GET_FIELD, "return a.x", "f({x = 1}) f({x = 1, y = 2})", SEEN_SAME_SLOT | SEEN_OWN,
       INTEGER},
      {OP_CALL, "return (a(b))", "f(type, 1) f(function() end)", SEEN_CALL, STRING | NIL},
      {OP_CALL, "a(b)", "f(setmetatable({}, {__call = type}))", SEEN_GENERIC, 0},
      {OP_CALL, "a(b)", "for _, g in ipairs{type, next, rawlen, pairs} do f(g, {}) end",
       SEEN_CALL | SEEN_MANY_CALLEES, 0},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    Feedback site = observe(cases[i].opcode, cases[i].body, cases[i].calls);
    if (site.flags != cases[i].flags || site.types != cases[i].types) {
      fail_msg("%s: flags %#x, types %#x", cases[i].calls, site.flags, site.types);
    }
  }
}
#endif

static uint32_t key_count_of(uint32_t shape_id) {
  const Shape *shape = interned_item(interned_handle(INTERNED_SHAPE, shape_id));
  return shape->count;
}

static void fields_remember_shapes_slots_and_transitions(void **state) {
  (void)state;
  Feedback site = observe(OP_GET_FIELD, "return a.y", "f({x = 1, y = 2}) f({y = 2}) f({y = 3})");
  assert_int_equal(site.field.first >> 16, 1);
  assert_int_equal(key_count_of((uint16_t)site.field.first), 2);
  assert_int_equal(key_count_of(site.field.other_shapes[0]), 1);
  assert_int_equal(site.field.other_shapes[1], 0);

  site = observe(OP_GET_FIELD, "return a.y", "f({}) f({a = 1}) f({b = 1}) f({c = 1}) f({d = 1})");
  assert_int_equal(site.field.first, SHAPE_ID_EMPTY | FIELD_ABSENT << 16);
  assert_true(site.flags & SEEN_MANY_SHAPES);

  site = observe(OP_SET_FIELD, "a.x = 1", "f({})");
  assert_int_equal((uint16_t)site.field.first, SHAPE_ID_EMPTY);
  assert_int_equal(key_count_of(site.field.first >> 16), 1);

  site = observe(OP_GET_FIELD, "return a.y", "f({[true] = 0, x = 1, y = 2})");
  assert_int_equal(site.field.dictionary_slot, 2);
}

#if APOLUNE_HAS_JIT
static void calls_name_their_callees(void **state) {
  (void)state;
  Feedback site = observe(OP_TAIL_CALL, "return a(1)", "f(math.abs) f(function() end) f(math.abs)");
  assert_int_equal(site.callees[0], CALLEE_FIRST_BUILTIN + BUILTIN_MATH_ABS);
  assert_true(site.callees[1] >= CALLEE_FIRST_FUNCTION);
  assert_int_equal(site.callees[2], 0);

  site = observe(OP_ITERATE_CALL, "for _ in pairs(a) do end", "f({})");
  assert_int_equal(site.callees[0], CALLEE_FIRST_BUILTIN + BUILTIN_NEXT);
}

static void keyed_sites_remember_a_shape_while_it_is_the_only_one(void **state) {
  (void)state;
  Feedback site = observe(OP_GET_TABLE, "return a[b]", "f({}, 'x') f({}, 'y') f({x = 1}, 1)");
  assert_int_equal(site.key.shape, SHAPE_ID_EMPTY);
  assert_false(site.key.has_other_shapes);
  assert_true(
      observe(OP_GET_TABLE, "return a[b]", "f({}, 'x') f({x = 1}, 'x')").key.has_other_shapes);
  assert_true(
      observe(OP_SET_TABLE, "a[b] = 1", "f({x = 0}, 'x') f({y = 0}, 'y')").key.has_other_shapes);
  assert_true(
      observe(OP_SET_TABLE, "a[b] = 1", "f({[true] = 0, x = 0}, 'x')").key.has_other_shapes);
}
#endif

static void constructors_learn_the_room_that_their_tables_need(void **state) {
  (void)state;
  Feedback site = observe(OP_NEW_TABLE, "local t = {} t.x, t.y, t[1] = 1, 2, 3", "f() f() f()");
  assert_int_equal(site.constructor.slot_count, 2);
  assert_int_equal(site.constructor.array_count, 1);

  // A rare long list is not worth its room, and a common one is, exactly.
  const char *filling = "local t = {} for i = 1, a do t[i] = i end";
  site = observe(OP_NEW_TABLE, filling, "f(20) for _ = 1, 200 do f(2) end");
  assert_int_equal(site.constructor.array_count, 4);
  site = observe(OP_NEW_TABLE, filling, "for i = 1, 200 do f(i % 3 == 0 and 10 or 2) end");
  assert_int_equal(site.constructor.array_count, 10);
  // It follows a program that changes its habits.
  site = observe(OP_NEW_TABLE, filling, "for i = 1, 5000 do f(i > 1000 and 7 or 0) end");
  assert_int_equal(site.constructor.array_count, 7);
}

static void with_no_compiler_only_the_caches_are_kept(void **state) {
  (void)state;
  *runtime.options.archive_record_code = 0;
  assert_int_equal(observe(OP_ADD, "return a + b", "f(1, 2) f(.5, .5)").flags, 0);
  assert_int_equal(observe(OP_CALL, "a(b)", "f(type, 1)").callees[0], 0);
  assert_int_not_equal(observe(OP_CALL, "a(b)", "local function g() end g() f(g)").callee_guess, 0);
  Feedback site = observe(OP_GET_FIELD, "return a.y", "f({x = 1, y = 2}) f({x = 1, y = ''})");
  assert_int_equal(site.field.first >> 16, 1);
  assert_false(site.types & TAG_BIT(TAG_STRING));
  site = observe(OP_GET_FIELD, "return a.y", "f(setmetatable({}, {__index = function() end}))");
  assert_true(site.flags & SEEN_GENERIC);
}

int main(void) {
  // Machine code records only some of this, so it is a training run with the JIT off.
  if (!runtime_start()) return 1;
  runtime.options.jit = JIT_OFF;
  strcpy(runtime.options.archive_record_code, "/dev/null");
  const struct CMUnitTest tests[] = {
#if APOLUNE_HAS_JIT
      cmocka_unit_test(flags_and_types_describe_what_ran),
      cmocka_unit_test(calls_name_their_callees),
      cmocka_unit_test(keyed_sites_remember_a_shape_while_it_is_the_only_one),
#endif
      cmocka_unit_test(fields_remember_shapes_slots_and_transitions),
      cmocka_unit_test(constructors_learn_the_room_that_their_tables_need),
      cmocka_unit_test(with_no_compiler_only_the_caches_are_kept),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
