#include "cmd/bundle/running.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "apolune.h"
#include "archive/use.h"
#include "archiver/bundle_format.h"
#include "base/dialect.h"
#include "cmd/apolune/execute.h"
#include "cmd/bundle/libraries.h"
#include "lauxlib.h"
#include "lualib.h"
#include "model/runtime.h"
#include "platform/commands/malloc_tuning.h"

// ---- Before there is a state ----

static bool refuse(const char *reason) {
  fprintf(stderr, "%s: %s\n", runtime.command.name, reason);
  return false;
}

// Nothing else has run yet, so the C library is not in the middle of anything.
static void on_missing_page(int signal_number) {
  (void)signal_number;
  refuse("this bundle is truncated");  // NOLINT(bugprone-signal-handler)
  _exit(EXIT_FAILURE);
}

// An archive checks each part when that is wanted. But a bundle has no files to fall back on, and
// must not fail halfway through its work, or in a `pcall` that hides the reason.
static bool check_whole(Bytes attachment) {
  struct sigaction before;
  sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_missing_page}, &before);
  bool is_intact = bundle_is_intact(attachment);
  sigaction(SIGBUS, &before, NULL);
  return is_intact || refuse("this bundle is damaged");
}

static bool set_options(const BundleHeader *header) {
  runtime.options.luajit_modules = header->has_luajit_modules;
  OptionFault fault = options_apply_environment(&runtime.options);
  runtime.command.has_set_options = true;
  if (fault.status == OPTION_ACCEPTED) return true;
  fprintf(stderr, "%s: %s option '%.*s' in APOLUNE_OPTIONS\n", runtime.command.name,
          fault.status == OPTION_UNKNOWN ? "unrecognized" : "bad value in", (int)fault.length,
          fault.word);
  return false;
}

static bool use_archive(Bytes bytes) {
  Archive *archive = runtime_start() ? archive_borrow(runtime.command.name, bytes) : NULL;
  if (!archive) return refuse("not enough memory");
  if (archive->fault) return refuse(archive->fault);
  archives_add(archive, APOLUNE_ARCHIVE_SEALED | APOLUNE_ARCHIVE_STRICT);
  return libraries_offer(archive) || refuse("not enough memory");
}

// ---- The script ----

// It runs protected, and its argument is the words, which end in NULL.
static int run_script(lua_State *L) {
  char *const *words = lua_touserdata(L, 1);
  luaL_openlibs(L);
  lua_newtable(L);
  int table_index = lua_gettop(L);
  lua_pushstring(L, runtime.command.name);
  lua_rawseti(L, table_index, 0);
  lua_pushvalue(L, table_index);
  lua_setglobal(L, "arg");
  lua_gc(L, LUA_GCGEN, 0, 0);
  if (DIALECT_STARTS_WITH_WARNINGS) lua_warning(L, "@off", 0);

  if (archives_load_module(L, ARCHIVE_MAIN_SCRIPT, NULL) != LUA_OK) return lua_error(L);
  int count = 0;
  while (words[0] && words[count + 1]) {
    luaL_checkstack(L, 3, "too many arguments to script");
    lua_pushstring(L, words[++count]);
    lua_pushvalue(L, -1);
    lua_rawseti(L, table_index, count);
  }
  return execute_call(L, count, 0) ? 0 : lua_error(L);
}

static bool run(char **words) {
  lua_State *L = luaL_newstate();
  if (!L) return refuse("cannot create state: not enough memory");
  lua_pushcfunction(L, run_script);
  lua_pushlightuserdata(L, (void *)words);
  bool succeeded = lua_pcall(L, 1, 0, 0) == LUA_OK;
  if (!succeeded) execute_report(L, runtime.command.name);
  lua_close(L);
  return succeeded;
}

int bundle_main(Bytes attachment, int word_count, char **words) {
  runtime.command.name = word_count > 0 && *words[0] ? words[0] : "bundle";
  malloc_tuning_start_in_huge_pages();
  bool succeeded = check_whole(attachment) && set_options((const BundleHeader *)attachment.start) &&
                   use_archive(bundle_archive(attachment)) && run(words);
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
