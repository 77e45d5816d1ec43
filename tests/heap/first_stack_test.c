// The memory of a coroutine's stack.
#include "heap/blocks.h"
#include "support/host.h"

static size_t stack_bytes(const lua_State *L) {
  return stack_allocated_slots((size_t)(L->stack_limit - L->stack)) * sizeof(Value);
}

static void the_first_stack_fills_its_cell(void **state) {
  size_t size_bytes = stack_bytes(lua_newthread(*state));
  assert_int_not_equal(block_class(size_bytes), block_class(size_bytes + sizeof(Value)));
}

static void yielding_from_a_few_calls_deep_does_not_grow_it(void **state) {
  lua_State *coroutine = lua_newthread(*state);
  size_t size_bytes = stack_bytes(coroutine);
  assert_int_equal(luaL_loadstring(coroutine,
                                   "local function wait(n) return coroutine.yield(n) end\n"
                                   "local function step(n) return wait(n) + 1 end\n"
                                   "for i = 1, 3 do step(i) end"),
                   LUA_OK);
  int count;
  assert_int_equal(lua_resume(coroutine, NULL, 0, &count), LUA_YIELD);
  assert_int_equal(stack_bytes(coroutine), size_bytes);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(the_first_stack_fills_its_cell),
      HOST_TEST(yielding_from_a_few_calls_deep_does_not_grow_it),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
