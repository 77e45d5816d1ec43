#include "cmd/apolune/repl.h"

#include <stdlib.h>
#include <string.h>

#include "apolune.h"
#include "base/dialect.h"
#include "cmd/apolune/execute.h"
#include "cmd/apolune/line_reader.h"
#include "lauxlib.h"
#include "model/runtime.h"

// While an entry is read, the stack holds its text and then what that compiled to.
enum { ENTRY_TEXT = 1, ENTRY_COMPILED };

typedef enum { ENTRY_READY, ENTRY_UNFINISHED, ENTRY_INVALID } EntryState;

// Pushes a line. The prompt is the value of a global, if that is set.
static bool push_line(lua_State *L, const LineReader *reader, const char *global,
                      const char *default_prompt) {
  int top = lua_gettop(L);
  bool is_set = lua_getglobal(L, global) != LUA_TNIL;
  char *line = line_reader_read(reader, is_set ? luaL_tolstring(L, -1, NULL) : default_prompt);
  lua_settop(L, top);
  if (!line) return false;
  lua_pushstring(L, line);
  free(line);
  return true;
}

// Compiles the entry's text as `format` wraps it. Leaves a function or a message.
static EntryState compile_as(lua_State *L, const char *format, size_t skipped_length) {
  lua_settop(L, ENTRY_TEXT);
  const char *source = lua_pushfstring(L, format, lua_tostring(L, ENTRY_TEXT) + skipped_length);
  int status = luaL_loadbuffer(L, source, strlen(source), "=stdin");
  lua_replace(L, ENTRY_COMPILED);
  if (status == LUA_OK) return ENTRY_READY;

  // More text can only help if the parser stopped at the end.
  const char *mark = strrchr(lua_tostring(L, ENTRY_COMPILED), '<');
  return mark && strcmp(mark, "<eof>") == 0 ? ENTRY_UNFINISHED : ENTRY_INVALID;
}

static bool begins_with_local(const char *line) {
  const char *word = line + strspn(line, " \t");
  return strcspn(word, " \t") == strlen("local") && strncmp(word, "local", strlen("local")) == 0;
}

// One line may be an expression. So may what follows "=", as in Lua 5.2. All else is a statement.
static EntryState compile_entry(lua_State *L) {
  const char *text = lua_tostring(L, ENTRY_TEXT);
  if (DIALECT_PROMPT_TAKES_EQUALS && *text == '=') return compile_as(L, "return %s", 1);
  bool is_one_line = !strchr(text, '\n');
  if (is_one_line && compile_as(L, "return %s;", 0) == ENTRY_READY) return ENTRY_READY;
  if (DIALECT_PROMPT_WARNS_OF_LOCALS && is_one_line && begins_with_local(text)) {
    fputs("warning: locals do not survive across lines in interactive mode\n", stderr);
  }
  return compile_as(L, "%s", 0);
}

// Extends the first line until it is a chunk or cannot become one, or the input ends. Leaves a
// function alone on the stack, or a message and returns false.
static bool finish_entry(lua_State *L, const LineReader *reader) {
  EntryState state = compile_entry(L);
  while (state == ENTRY_UNFINISHED && push_line(L, reader, "_PROMPT2", ">> ")) {
    lua_pushfstring(L, "%s\n%s", lua_tostring(L, ENTRY_TEXT), lua_tostring(L, -1));
    lua_replace(L, ENTRY_TEXT);
    state = compile_entry(L);
  }
  line_reader_remember(reader, lua_tostring(L, ENTRY_TEXT));
  lua_remove(L, ENTRY_TEXT);
  return state == ENTRY_READY;
}

// Passes the whole stack to the global `print`, which the user may have replaced.
static bool print_results(lua_State *L) {
  int count = lua_gettop(L);
  if (count == 0) return true;
  luaL_checkstack(L, 2, "too many results to print");
  lua_getglobal(L, "print");
  lua_insert(L, 1);
  if (lua_pcall(L, count, 0, 0) == LUA_OK) return true;
  lua_pushfstring(L, "error calling 'print' (%s)", lua_tostring(L, -1));
  return false;
}

static void set_limits(lua_State *L, bool are_on) {
  apolune_settimelimit(L, are_on ? runtime.options.time_limit_seconds : 0);
  apolune_setcpulimit(L, are_on ? runtime.options.cpu_limit_seconds : 0);
}

// Each entry has the whole of each limit, and typing takes none of it.
static bool run_entry(lua_State *L) {
  set_limits(L, true);
  bool succeeded = execute_call(L, 0, LUA_MULTRET) && print_results(L);
  set_limits(L, false);
  return succeeded;
}

void repl_run(lua_State *L) {
  LineReader reader = line_reader_open();
  set_limits(L, false);
  for (lua_settop(L, 0); push_line(L, &reader, "_PROMPT", "> "); lua_settop(L, 0)) {
    if (!finish_entry(L, &reader) || !run_entry(L)) execute_report(L, NULL);
  }
  puts("");
  line_reader_close(&reader);
  set_limits(L, true);
}
