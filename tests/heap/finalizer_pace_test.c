// Objects with finalizers do not pile up in a small heap, and none is lost for lack of memory.
#include <stdio.h>

#include "heap/private.h"
#include "heap/verify.h"
#include "support/host.h"
#include "support/new_state.h"

static int open_count, most_open_count;

static int close_handle(lua_State *L) {
  (void)L;
  open_count--;
  return 0;
}

static int open_handle(lua_State *L) {
  lua_newuserdatauv(L, sizeof(void *), 0);
  luaL_setmetatable(L, "handle");
  open_count++;
  most_open_count = MAXIMUM(most_open_count, open_count);
  return 1;
}

static void declare_handles(lua_State *L) {
  luaL_newmetatable(L, "handle");
  lua_pushcfunction(L, close_handle);
  lua_setfield(L, -2, "__gc");
  lua_pop(L, 1);
  lua_register(L, "open", open_handle);
  open_count = most_open_count = 0;
}

static void few_wait_at_any_time(void **state) {
  (void)state;
  static const struct {
    const char *body;
    int most_open_count;
  } loops[] = {
      {"open()", 400},
      {"open() garbage = ('x'):rep(1000) .. i", 40},
      {"window[i % 100 + 1] = open()", 700},
  };
  static const char *const modes[] = {"incremental", "generational"};
  for (size_t i = 0; i < COUNT_OF(modes) * COUNT_OF(loops); i++) {
    char source[200];
    snprintf(source, sizeof source,
             "collectgarbage '%s' local window = {} for i = 1, 20000 do %s end", modes[i % 2],
             loops[i / 2].body);
    lua_State *L = host_open();
    declare_handles(L);
    uint64_t flushed = host_counter("cache.flushed");
    assert_runs(L, "function seldom() end seldom()");
    assert_runs(L, source);
    assert_in_range(most_open_count, 1, loops[i / 2].most_open_count);
    // All those collections have not aged the code.
    assert_int_equal(host_counter("cache.flushed"), flushed);
    lua_close(L);
  }
}

static void *allocate_unless_refusing(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  if (new_bytes > (block ? old_bytes : 0) && *(bool *)data) return NULL;
  if (new_bytes) return realloc(block, new_bytes);
  free(block);
  return NULL;
}

// Leaves them on the stack, and memory refused.
static lua_State *open_with_unlisted_handles(bool *refuses) {
  enum { COUNT = 100 };
  *refuses = false;
  lua_State *L = new_state_with(allocate_unless_refusing, refuses);
  declare_handles(L);
  lua_checkstack(L, COUNT + LUA_MINSTACK);
  for (int i = 0; i < COUNT; i++) lua_newuserdatauv(L, 8, 0);
  luaL_getmetatable(L, "handle");
  *refuses = true;
  for (open_count = 0; open_count < COUNT; open_count++) {
    lua_pushvalue(L, -1);
    lua_setmetatable(L, open_count + 1);
  }
  assert_true(L->isolate->heap->unlisted_count > 0);
  return L;
}

static void unlisted_objects_wait_for_room(void **state) {
  (void)state;
  bool refuses;
  lua_State *L = open_with_unlisted_handles(&refuses);
  lua_settop(L, 40);
  lua_gc(L, LUA_GCCOLLECT);
  assert_null(heap_verify(L->isolate));
  refuses = false;
  lua_gc(L, LUA_GCCOLLECT);
  assert_int_equal(open_count, 40);
  lua_close(L);
  assert_int_equal(open_count, 0);
}

static void closing_finalizes_them_with_no_memory(void **state) {
  (void)state;
  bool refuses;
  lua_close(open_with_unlisted_handles(&refuses));
  assert_int_equal(open_count, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(few_wait_at_any_time),
      cmocka_unit_test(unlisted_objects_wait_for_room),
      cmocka_unit_test(closing_finalizes_them_with_no_memory),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
