// A plug-in whose constructor and destructor each wait for a thread that runs a hot loop. The
// dynamic linker's lock is held meanwhile, so that thread must not want it.
#include <lauxlib.h>
#include <pthread.h>

static void *run(void *script) {
  lua_State *L = luaL_newstate();
  if (luaL_dostring(L, script) == LUA_OK) printf("%s ", lua_tostring(L, -1));
  lua_close(L);
  return NULL;
}

static void run_on_another_thread(char *script) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, run, script) == 0) pthread_join(thread, NULL);
}

__attribute__((constructor)) static void start(void) {
  run_on_another_thread("local x = 0 for i = 1, 1e5 do x = x + 1 end return x");
}

__attribute__((destructor)) static void stop(void) {
  run_on_another_thread("local x = 0 for i = 1, 1e5 do x = x - 1 end return x");
}
