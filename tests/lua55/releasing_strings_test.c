// When the host is told that an external string has died: with limits, snapshots and failures.
#include "support/host.h"

typedef struct Loan {
  char *bytes;
  size_t length;
  int release_count;
} Loan;

static const size_t lengths[] = {0, 1, 40, 41, 5000};
enum { LENGTH_COUNT = sizeof lengths / sizeof *lengths };

static Loan new_loan(size_t length) {
  return (Loan){memset(calloc(length + 1, 1), 'x', length), length, 0};
}

static void *release(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  Loan *loan = data;
  assert_ptr_equal(block, loan->bytes);
  assert_int_equal(old_bytes, loan->length + 1);
  assert_int_equal(new_bytes, 0);
  loan->release_count++;
  free(block);
  return NULL;
}

static void push_loan(lua_State *L, Loan *loan) {
  const char *bytes = loan->bytes;
  assert_ptr_equal(lua_pushexternalstring(L, bytes, loan->length, release, loan), bytes);
}

static int push_given_loan(lua_State *L) {
  push_loan(L, lua_touserdata(L, 1));
  return 1;
}

static int try_to_push(lua_State *L, Loan *loan) {
  lua_pushcfunction(L, push_given_loan);
  lua_pushlightuserdata(L, loan);
  return lua_pcall(L, 1, 1, 0);
}

static void c_sees_the_same_bytes_until_the_string_dies(void **state) {
  lua_State *L = *state;
  for (int i = 0; i < LENGTH_COUNT; i++) {
    Loan loan = new_loan(lengths[i]);
    const char *ordinary = lua_pushstring(L, loan.bytes);
    push_loan(L, &loan);
    lua_gc(L, LUA_GCCOLLECT);
    assert_true(lua_rawequal(L, 1, 2));
    assert_ptr_equal(luaL_checkstring(L, 2), loan.bytes);
    assert_ptr_equal(lua_tostring(L, 1), ordinary);
    assert_int_equal(loan.release_count, 0);
    lua_settop(L, 1);
    lua_gc(L, LUA_GCCOLLECT);
    assert_int_equal(loan.release_count, 1);
    lua_settop(L, 0);
  }
}

static void a_snapshot_outlives_the_loans(void **state) {
  (void)state;
  lua_State *L = host_open();
  Loan loans[LENGTH_COUNT];
  lua_newtable(L);
  for (int i = 0; i < LENGTH_COUNT; i++) {
    loans[i] = new_loan(lengths[i]);
    push_loan(L, &loans[i]);
    lua_pushvalue(L, -1);
    lua_rawset(L, 1);
  }
  lua_setglobal(L, "texts");
  apolune_Snapshot *snapshot = apolune_snapshot(L);
  assert_non_null(snapshot);
  lua_close(L);
  for (int i = 0; i < LENGTH_COUNT; i++) assert_int_equal(loans[i].release_count, 1);
  L = apolune_newstatefrom(snapshot, NULL, NULL);
  assert_runs(L,
              "for _, length in ipairs { 0, 1, 40, 41, 5000 } do\n"
              "  assert(texts[('x'):rep(length)] == ('x'):rep(length))\n"
              "end");
  lua_close(L);
  apolune_freesnapshot(snapshot);
}

static void only_bytes_to_release_count_toward_the_limit(void **state) {
  lua_State *L = *state;
  apolune_setmemorylimit(L, 1 << 20);
  Loan loan = new_loan(2 << 20);
  lua_pushexternalstring(L, loan.bytes, loan.length, NULL, NULL);
  lua_settop(L, 0);
  assert_int_equal(try_to_push(L, &loan), LUA_ERRMEM);
  assert_int_equal(loan.release_count, 1);
  // Each makes room by collecting the one before.
  for (int i = 0; i < 5; i++) {
    static Loan loans[5];
    loans[i] = new_loan(600 << 10);
    lua_settop(L, 0);
    assert_int_equal(try_to_push(L, &loans[i]), LUA_OK);
  }
}

// Grants so many more requests, and then refuses all.
static void *allocate(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  int *grants_left = data;
  if (new_bytes > 0 && (*grants_left)-- <= 0) return NULL;
  return luaL_alloc(NULL, block, old_bytes, new_bytes);
}

static void a_failure_releases_the_bytes_once(void **state) {
  (void)state;
  for (int i = 0; i < LENGTH_COUNT; i++) {
    int failure_count = 0;
    for (int status = LUA_ERRMEM; status != LUA_OK; failure_count += status != LUA_OK) {
      int grants_left = INT32_MAX;
      lua_State *L = lua_newstate(allocate, &grants_left, 0);
      Loan loan = new_loan(lengths[i]);
      grants_left = failure_count;
      status = try_to_push(L, &loan);
      assert_true(status == LUA_OK || status == LUA_ERRMEM);
      assert_int_equal(loan.release_count, status != LUA_OK);
      lua_close(L);
      assert_int_equal(loan.release_count, 1);
    }
    assert_true(failure_count > 0);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(c_sees_the_same_bytes_until_the_string_dies),
      cmocka_unit_test(a_snapshot_outlives_the_loans),
      HOST_TEST(only_bytes_to_release_count_toward_the_limit),
      cmocka_unit_test(a_failure_releases_the_bytes_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
