// Machine code belongs to the process: it outlives the isolate that had it compiled, and runs in
// others, on other threads, against their own globals.
#include <pthread.h>

#include "model/script.h"
#include "model/thread.h"
#include "support/host.h"

enum { GUEST_COUNT = 4, CALL_COUNT = 200, ROUND_COUNT = 100 };

static const char shared_source[] =
    "return function(rounds) "
    "  local sum = 0 "
    "  for i = 1, rounds do "
    "    local point = { x = i, y = settings.offset } "
    "    sum = sum + math.abs(point.x * scale + point.y) "
    "  end "
    "  witness() "
    "  return sum "
    "end";

typedef struct Guest {
  lua_State *L;  // with the function on its stack
  int scale;
  int right_count, machine_count;
} Guest;

static int witness(lua_State *L) {
  Guest *guest = *(Guest **)lua_getextraspace(L);
  guest->machine_count += host_caller_is_compiled(L);
  return 0;
}

static void open_guest(Guest *guest, int scale) {
  lua_State *L = host_open();
  *guest = (Guest){.L = L, .scale = scale};
  *(Guest **)lua_getextraspace(L) = guest;
  lua_register(L, "witness", witness);
  assert_runs(L, lua_pushfstring(L, "scale, settings = %d, { offset = %d }", scale, scale * 7));
  assert_runs(L, shared_source);
}

static void *call_many_times(void *data) {
  Guest *guest = data;
  for (int i = 0; i < CALL_COUNT; i++, lua_pop(guest->L, 1)) {
    lua_pushvalue(guest->L, -1);
    lua_pushinteger(guest->L, ROUND_COUNT);
    lua_call(guest->L, 1, 1);
    int expected = guest->scale * (ROUND_COUNT * (ROUND_COUNT + 1) / 2 + ROUND_COUNT * 7);
    guest->right_count += lua_tointeger(guest->L, -1) == expected;
  }
  return NULL;
}

static uint32_t entry_of(const Guest *guest) {
  return LOAD_ACQUIRE(guest->L->top[-1].as.closure->info->tiering.entries[VARIANT_PLAIN]);
}

static void code_outlives_its_first_isolate(void **state) {
  (void)state;
  Guest first, guests[GUEST_COUNT];
  open_guest(&first, 1);
  for (int i = 0; i < GUEST_COUNT; i++) open_guest(&guests[i], i + 2);
  call_many_times(&first);
  uint32_t entry = entry_of(&first);
  assert_int_not_equal(entry, 0);
  lua_close(first.L);

  uint64_t compiled = host_compiled_count(), deopts = host_counter("jit.deopts");
  pthread_t threads[GUEST_COUNT];
  for (int i = 0; i < GUEST_COUNT; i++)
    pthread_create(&threads[i], NULL, call_many_times, &guests[i]);
  for (int i = 0; i < GUEST_COUNT; i++) {
    pthread_join(threads[i], NULL);
    assert_int_equal(guests[i].right_count, CALL_COUNT);
    assert_int_equal(guests[i].machine_count, CALL_COUNT);
    assert_int_equal(entry_of(&guests[i]), entry);
    lua_close(guests[i].L);
  }
  assert_int_equal(host_compiled_count(), compiled);
  assert_int_equal(host_counter("jit.deopts"), deopts);
}

int main(void) {
  setenv("APOLUNE_OPTIONS", "--jit=eager", true);
  const struct CMUnitTest tests[] = {cmocka_unit_test(code_outlives_its_first_isolate)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
