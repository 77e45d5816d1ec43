// `apolune`: the stand-alone interpreter of section 7 of the manual.
//
// A run is a series of steps, which stops at the first that fails. A step that returns false has
// left a message on top of the stack.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "apolune.h"
#include "archive/use.h"
#include "cmd/apolune/execute.h"
#include "cmd/apolune/invocation.h"
#include "cmd/apolune/repl.h"
#include "lauxlib.h"
#include "lualib.h"
#include "model/runtime.h"
#include "platform/commands/malloc_tuning.h"

// Tools that probe `lua -v` look for the language's version at the start of this line.
static void print_version(void) {
  printf("%s  Apolune %s (%s), for the language designed at PUC-Rio\n", LUA_RELEASE,
         APOLUNE_VERSION,
         APOLUNE_HAS_JIT ? APOLUNE_PROCESSOR_NAME " JIT" : "no JIT on this processor");
  fflush(stdout);
}

static bool run_text(lua_State *L, const char *text, const char *chunk_name) {
  return luaL_loadbuffer(L, text, strlen(text), chunk_name) == LUA_OK && execute_call(L, 0, 0);
}

static bool run_file(lua_State *L, const char *path) {
  return luaL_loadfile(L, path) == LUA_OK && execute_call(L, 0, 0);
}

// The script, or else the program, is at index 0.
static void publish_arguments(lua_State *L, const Invocation *invocation) {
  lua_newtable(L);
  for (int i = 0; i < invocation->word_count; i++) {
    lua_pushstring(L, invocation->words[i]);
    lua_rawseti(L, -2, i - invocation->script_index);
  }
  lua_setglobal(L, "arg");
}

static bool run_initializer(lua_State *L) {
  // Each is a chunk's name and, past the "=", a variable's.
  static const char *const names[] = {"=LUA_INIT" LUA_VERSUFFIX, "=LUA_INIT"};
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    const char *value = getenv(names[i] + 1);
    if (value) return *value == '@' ? run_file(L, value + 1) : run_text(L, value, names[i]);
  }
  return true;
}

// `operand` is GLOBAL=MODULE, or a MODULE whose name up to any "-" serves as the global's.
static bool require_into_global(lua_State *L, const char *operand) {
  const char *equals = strchr(operand, '=');
  size_t global_length = strcspn(operand, equals ? "=" : LUA_IGMARK);
  const char *global = lua_pushlstring(L, operand, global_length);
  lua_getglobal(L, "require");
  lua_pushstring(L, equals ? equals + 1 : operand);
  if (!execute_call(L, 1, 1)) return false;
  lua_setglobal(L, global);
  lua_pop(L, 1);
  return true;
}

static bool run_action(lua_State *L, Action action) {
  switch (action.letter) {
    case 'e': return run_text(L, action.operand, "=(command line)");
    case 'l': return require_into_global(L, action.operand);
    default: lua_warning(L, "@on", 0); return true;
  }
}

// The arguments come from `arg`, which earlier steps may have edited.
static bool run_script(lua_State *L, const char *path) {
  if (luaL_loadfile(L, path) != LUA_OK) return false;
  archives_note_main_script(L);
  lua_getglobal(L, "arg");
  int table_index = lua_gettop(L);
  if (!lua_istable(L, table_index)) luaL_error(L, "'arg' is not a table");
  int count = (int)MINIMUM(MAXIMUM(luaL_len(L, table_index), 0), STACK_SLOT_LIMIT);
  luaL_checkstack(L, count + 1, "too many arguments to script");
  for (int i = 1; i <= count; i++) lua_rawgeti(L, table_index, i);
  lua_remove(L, table_index);
  return execute_call(L, count, 0);
}

static bool run_steps(lua_State *L, const Invocation *invocation) {
  if (!invocation->ignores_environment && !run_initializer(L)) return false;
  if (DIALECT_STARTS_WITH_WARNINGS) lua_warning(L, "@off", 0);
  for (int i = 0; i < invocation->action_count; i++) {
    if (!run_action(L, invocation->actions[i])) return false;
  }
  if (invocation->script_index && !run_script(L, invocation->script_path)) return false;

  bool was_given_work =
      invocation->script_index || invocation->has_statement || invocation->shows_version;
  if (!was_given_work && !isatty(STDIN_FILENO)) {
    // With no "-", the standard command reports a failure here but exits with success.
    if (!run_file(L, NULL)) execute_report(L, invocation->program);
  } else if (!was_given_work || invocation->is_interactive) {
    if (!invocation->shows_version) print_version();
    repl_run(L);
  }
  return true;
}

// Runs protected, since even opening the libraries can run out of memory.
static int run_invocation(lua_State *L) {
  const Invocation *invocation = lua_touserdata(L, 1);
  if (invocation->ignores_environment) {
    lua_pushboolean(L, true);
    lua_setfield(L, LUA_REGISTRYINDEX, "LUA_NOENV");
  }
  luaL_openlibs(L);
  publish_arguments(L, invocation);
  lua_gc(L, LUA_GCGEN, 0, 0);
  return run_steps(L, invocation) ? 0 : lua_error(L);
}

static bool run(Invocation *invocation) {
  if (invocation->shows_help) {
    invocation_print_help(invocation, stdout);
    return true;
  }
  if (invocation->shows_version) print_version();
  if (!APOLUNE_HAS_JIT && runtime.options.jit == JIT_EAGER) {
    fprintf(stderr, "%s: no JIT on this processor; interpreting\n", invocation->program);
  }
  runtime.command.has_set_options = true;
  runtime.command.name = invocation->program;

  if (runtime.options.archive[0]) {
    malloc_tuning_start_in_huge_pages();
  } else {
    malloc_tuning_keep_some_spare();
  }
  lua_State *L = luaL_newstate();
  if (!L) {
    fprintf(stderr, "%s: cannot create state: not enough memory\n", invocation->program);
    return false;
  }
  lua_pushcfunction(L, run_invocation);
  lua_pushlightuserdata(L, invocation);
  bool succeeded = lua_pcall(L, 1, 0, 0) == LUA_OK;
  if (!succeeded) execute_report(L, invocation->program);
  lua_close(L);
  return succeeded;
}

int main(int word_count, char **words) {
  Invocation invocation;
  bool succeeded = invocation_read(&invocation, word_count, words) && run(&invocation);
  free(invocation.actions);
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
