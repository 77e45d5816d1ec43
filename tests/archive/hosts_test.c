// Archives through the C API. A process keeps those that it opens, so each test is a child.
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "archive/format.h"
#include "support/host.h"
#include "support/new_state.h"

#define CHECK(condition)                                          \
  do {                                                            \
    if (!(condition)) {                                           \
      fprintf(stderr, "line %d: not %s\n", __LINE__, #condition); \
      _exit(1);                                                   \
    }                                                             \
  } while (0)

static void put_file(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void create(const char *arguments) {
  char command[200];
  snprintf(command, sizeof command, "\"$APOLUNE_ARCHIVE\" create -q %s", arguments);
  CHECK(system(command) == 0);
}

static void in_new_state(const char *source) {
  lua_State *L = host_open();
  CHECK(host_try(L, source));
  lua_close(L);
}

static void open_counter(int flags) {
  put_file("counter.lua",
           "local count = 1 return {next = function() count = count + 1 return count end}");
  create("-o a.apa --init counter");
  CHECK(!apolune_openarchive("a.apa", flags));
}

#define FIRST_COUNT_IS(value) "assert(package.loaded.counter.next() == " #value ")"

static void *count_in_many_states(void *unused) {
  for (int i = 0; i < 20; i++) in_new_state(FIRST_COUNT_IS(2) " collectgarbage()");
  return unused;
}

static void states_on_threads_get_their_own_copies(void) {
  open_counter(0);
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) CHECK(!pthread_create(&threads[i], NULL, count_in_many_states, NULL));
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  CHECK(host_counter("archive.heaps") == 60 && host_counter("cache.data_read") == 1);
}

static void changes_between_states_are_noticed(void) {
  open_counter(0);
  sleep(3);  // until the file's time of change can be trusted
  for (int i = 0; i < 3; i++) in_new_state(FIRST_COUNT_IS(2));
  CHECK(host_counter("archive.heaps") == 3 && host_counter("archive.heap_checks") == 1);

  CHECK(mkdir("early", 0777) == 0);
  put_file("early/counter.lua", "return {next = function() return 0 end}");
  in_new_state(FIRST_COUNT_IS(0));
  CHECK(unlink("early/counter.lua") == 0);
  in_new_state(FIRST_COUNT_IS(2));
  CHECK(system("touch -r counter.lua stamp && sed s/=.1/=\\ 5/ counter.lua >edited &&"
               "cat edited >counter.lua && touch -r stamp counter.lua") == 0);
  in_new_state(FIRST_COUNT_IS(6));
  CHECK(host_counter("archive.heaps") == 4 && host_counter("archive.stale_heaps") == 2);
}

static void changes_in_a_package_are_noticed(void) {
  CHECK(system("mkdir p && for m in a b c d e; do echo 'return 1' >p/$m.lua; done") == 0);
  create("-o a.apa --init p.a --init p.b --init p.c --init p.d --init p.e");
  CHECK(!apolune_openarchive("a.apa", 0));
  sleep(3);
  for (int i = 0; i < 3; i++) in_new_state("assert(package.loaded['p.e'] == 1)");
  CHECK(host_counter("archive.heaps") == 3 && host_counter("archive.heap_checks") == 1);

  CHECK(system("mv p old && cp -a old p && echo 'return 2' >p/e.lua") == 0);
  in_new_state("assert(package.loaded['p.e'] == 2)");
  CHECK(system("rm -r p && mv old p") == 0);
  in_new_state("assert(package.loaded['p.e'] == 1)");
  CHECK(host_counter("archive.heaps") == 4 && host_counter("archive.heap_checks") == 2);
}

static void the_names_of_two_archives_meet_those_of_the_process(void) {
  put_file("one.lua", "return {known = 1, built = 2, common = 3, only_one = 4, 'built', 'common'}");
  put_file("two.lua", "return {only_two = 5, common = 6, built = 7, known = 8}");
  create("-o one.apa --init one");
  create("-o two.apa --init two");
  lua_State *early = host_open();
  CHECK(host_try(early, "EARLY = {known = 0, ['bui' .. ('lt'):lower()] = 9}"));
  CHECK(!apolune_openarchive("one.apa", 0) && !apolune_openarchive("two.apa", 0));
  static const char check[] =
      "local one, two = require 'one', require 'two' "
      "assert(one.known + one.built + one.common + one.only_one == 10) "
      "assert(two.only_two + two.common + two.built + two.known == 26) "
      "assert(two[one[1]] == 7 and two[one[2]] == 6 and one[('COMMON'):lower()] == 3) "
      "for key in pairs(EARLY or {}) do assert(one[key] and two[key]) end "
      "assert(not EARLY or EARLY[one[1]] == 9)";
  in_new_state(check);
  CHECK(host_try(early, check));
  lua_close(early);
  CHECK(host_counter("archive.heaps") == 1 && host_counter("archive.loaded") == 4);
}

static void a_module_of_the_host_wins(void) {
  open_counter(APOLUNE_ARCHIVE_SEALED);
  lua_State *L = luaL_newstate();
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  CHECK(luaL_loadstring(L, "return 'host'") == LUA_OK);
  lua_setfield(L, -2, "counter");
  for (int i = 0; i < 2; i++) luaL_openlibs(L);
  CHECK(lua_gettop(L) == 1 && host_try(L, "assert(package.loaded.counter == 'host')"));
  lua_close(L);
  CHECK(host_counter("archive.heaps") == 0);
}

static void another_build_uses_the_sources(void) {
  put_file("counter.lua", "return {next = function() return 2 end}");
  create("-o a.apa --init counter");
  FILE *file = fopen("a.apa", "r+");
  ArchiveHeader header;
  CHECK(file && fread(&header, sizeof header, 1, file) == 1);
  header.build++;
  header.version++;
  header.checksum = archive_header_checksum(&header);
  CHECK(fseek(file, 0, SEEK_SET) == 0 && fwrite(&header, sizeof header, 1, file) == 1);
  CHECK(fclose(file) == 0);
  CHECK(strcmp(apolune_openarchive("counter.lua", 0), "not an archive") == 0);
  CHECK(unlink("counter.lua") == 0);
  CHECK(!apolune_openarchive("a.apa", APOLUNE_ARCHIVE_SEALED | APOLUNE_ARCHIVE_STRICT));
  in_new_state(FIRST_COUNT_IS(2));
  CHECK(host_counter("archive.loaded") == 1 && host_counter("archive.heaps") == 0);
  CHECK(host_counter("cache.data_read") == 0);
}

static void *allocate_within_budget(void *data, void *block, size_t old_bytes, size_t new_bytes) {
  int *budget = data;
  if (new_bytes == 0) {
    free(block);
    return NULL;
  }
  return (!block || new_bytes > old_bytes) && (*budget)-- <= 0 ? NULL : realloc(block, new_bytes);
}

static int open_libraries(lua_State *L) {
  luaL_openlibs(L);
  return 0;
}

static void any_allocation_may_fail(void) {
  put_file("big.lua", "BIG = {} for i = 1, 200 do BIG['k' .. i] = {function() return i end} end");
  create("-o a.apa --init big");
  CHECK(!apolune_openarchive("a.apa", APOLUNE_ARCHIVE_SEALED));
  for (int allowed = 0, status = LUA_ERRMEM; status != LUA_OK; allowed++) {
    int budget = allowed;
    lua_State *L = new_state_with(allocate_within_budget, &budget);
    if (!L) continue;
    lua_pushcfunction(L, open_libraries);
    status = lua_pcall(L, 0, 0, 0);
    CHECK(status == LUA_OK || status == LUA_ERRMEM);
    budget = INT32_MAX;
    lua_gc(L, LUA_GCCOLLECT);
    CHECK(status != LUA_OK || host_try(L, "assert(BIG.k200[1]() == 200)"));
    lua_close(L);
  }
  CHECK(host_counter("archive.heaps") == 1);
}

typedef struct Scenario {
  void (*play)(void);
} Scenario;

static int play_in_folder(void *scenario) {
  char folder[] = "/tmp/apolune-archive-XXXXXX";
  CHECK(mkdtemp(folder) && chdir(folder) == 0 && setenv("FOLDER", folder, true) == 0);
  CHECK(setenv("LUA_PATH", "early/?.lua;?.lua", true) == 0);
  ((Scenario *)scenario)->play();
  return system("rm -r \"$FOLDER\"") != 0;
}

static void play_in_child(void **state) {
  assert_int_equal(host_in_child(play_in_folder, *state), 0);
}

#define SCENARIO(function)                                                                   \
  {                                                                                          \
    .name = #function, .test_func = play_in_child, .initial_state = &(Scenario) { function } \
  }

int main(void) {
  const struct CMUnitTest tests[] = {
      SCENARIO(states_on_threads_get_their_own_copies),
      SCENARIO(changes_between_states_are_noticed),
      SCENARIO(changes_in_a_package_are_noticed),
      SCENARIO(the_names_of_two_archives_meet_those_of_the_process),
      SCENARIO(a_module_of_the_host_wins),
      SCENARIO(another_build_uses_the_sources),
      SCENARIO(any_allocation_may_fail),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
