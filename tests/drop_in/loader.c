// loader LIBRARY...: opens each library privately, in order, and says whether they are one runtime.
// It then closes them all while hot code may still be compiling.
#include <dlfcn.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

enum { LIBRARY_LIMIT = 2 };

#define API(library, name) ((__typeof__(&name))dlsym(library, #name))

static void run_hot_code(void *library) {
  lua_State *L = API(library, luaL_newstate)();
  API(library, luaL_loadstring)(L, "local sum = 0 for i = 1, 200000 do sum = sum + i end");
  if (API(library, lua_pcallk)(L, 0, 0, 0, 0, NULL) != LUA_OK) exit(1);
  API(library, lua_close)(L);
}

int main(int word_count, char **words) {
  int count = word_count - 1;
  if (count < 1 || count > LIBRARY_LIMIT) return 2;
  void *libraries[LIBRARY_LIMIT];
  for (int i = 0; i < count; i++) {
    libraries[i] = dlopen(words[i + 1], RTLD_NOW | RTLD_LOCAL);
    if (!libraries[i]) return puts(dlerror()), 1;
    run_hot_code(libraries[i]);
  }
  bool is_one = API(libraries[0], lua_newstate) == API(libraries[count - 1], lua_newstate);
  puts(is_one ? "one runtime" : "two runtimes");
  for (int i = 0; i < count; i++) dlclose(libraries[i]);
  usleep(50000);
  return dlopen(words[1], RTLD_NOW | RTLD_NOLOAD) ? 0 : 1;
}
