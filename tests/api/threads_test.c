// Isolates and their code on many threads.
#include <pthread.h>

#include "support/host.h"

enum { THREAD_COUNT = 4 };

typedef struct Errand {
  lua_State *L;
  lua_Integer input, output;
} Errand;

static void *resume_once(void *data) {
  Errand *errand = data;
  int count;
  if (lua_resume(errand->L, NULL, 0, &count) != LUA_YIELD) return NULL;
  errand->output = lua_tointeger(errand->L, -1);
  lua_pop(errand->L, count);
  return NULL;
}

static void a_coroutine_moves_between_threads(void **state) {
  Errand errand = {.L = lua_newthread(*state)};
  luaL_loadstring(errand.L,
                  "local sum = 0 "
                  "local function work() "
                  "  for _ = 1, 1000 do sum = sum + #{ 1 } end "
                  "  coroutine.yield(sum) "
                  "  error 'caught on the next thread' "
                  "end "
                  "while true do pcall(work) end");
  for (int turn = 1; turn <= 20; turn++) {
    pthread_t thread;
    pthread_create(&thread, NULL, resume_once, &errand);
    pthread_join(thread, NULL);
    assert_int_equal(errand.output, turn * 1000);
  }
}

static void *open_use_and_close(void *data) {
  Errand *errand = data;
  for (int i = 0; i < 10; i++) {
    lua_State *L = host_open();
    lua_pushinteger(L, errand->input);
    lua_setglobal(L, "input");
    errand->output +=
        host_try(L,
                 "local record = load(('return { name%d = %d }'):format(input, input))() "
                 "for _ = 1, 300 do assert(next(record):match '%d+' + 0 == input) end");
    lua_close(L);
  }
  return NULL;
}

static void isolates_start_side_by_side(void **state) {
  (void)state;
  pthread_t threads[THREAD_COUNT];
  Errand errands[THREAD_COUNT];
  for (int i = 0; i < THREAD_COUNT; i++) {
    errands[i] = (Errand){.input = i};
    pthread_create(&threads[i], NULL, open_use_and_close, &errands[i]);
  }
  for (int i = 0; i < THREAD_COUNT; i++) {
    pthread_join(threads[i], NULL);
    assert_int_equal(errands[i].output, 10);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      // First, so that the threads also race to start the runtime.
      cmocka_unit_test(isolates_start_side_by_side),
      HOT_TEST(a_coroutine_moves_between_threads),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
