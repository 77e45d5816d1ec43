// Error messages, tracebacks, and the results by which a library function reports a failed
// system call.
#include <errno.h>
#include <sys/wait.h>

#include "api/auxiliary.h"

void luaL_where(lua_State *L, int level) {
  lua_Debug frame = {.currentline = -1};
  if (lua_getstack(L, level, &frame)) lua_getinfo(L, "Sl", &frame);
  lua_pushfstring(L, frame.currentline > 0 ? "%s:%d: " : "", frame.short_src, frame.currentline);
}

int luaL_error(lua_State *L, const char *format, ...) {
  luaL_where(L, 1);
  va_list arguments;
  va_start(arguments, format);
  lua_pushvfstring(L, format, arguments);
  va_end(arguments);
  lua_concat(L, 2);
  return lua_error(L);
}

// ---- Names of functions ----

// The first string key of `table` that holds `wanted`, or NULL.
static String *key_holding(const Table *table, Value wanted) {
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(table, at, pair));) {
    if (pair[0].tag == TAG_STRING && vm_raw_equal(pair[1], wanted)) return pair[0].as.string;
  }
  return NULL;
}

static const char *push_name_among(lua_State *L, const Table *modules, Value function) {
  READING(L->isolate);
  Value module[2];
  for (TablePosition at = 0; (at = table_next(modules, at, module));) {
    if (module[0].tag != TAG_STRING) continue;
    const char *module_name = vm_string_text(L, module[0].as.string);
    if (vm_raw_equal(module[1], function)) return lua_pushstring(L, module_name);

    String *key = module[1].tag == TAG_TABLE ? key_holding(module[1].as.table, function) : NULL;
    if (!key) continue;
    if (strcmp(module_name, LUA_GNAME) == 0) return lua_pushstring(L, vm_string_text(L, key));
    return lua_pushfstring(L, "%s.%s", module_name, vm_string_text(L, key));
  }
  return NULL;
}

const char *auxiliary_push_exported_name(lua_State *L, lua_Debug *frame) {
  if (!lua_checkstack(L, 3)) return NULL;
  lua_getinfo(L, "f", frame);
  Value function = value_load(--L->top);  // its frame keeps it alive

  bool has_modules = lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE) == LUA_TTABLE;
  const char *name = has_modules ? push_name_among(L, L->top[-1].as.table, function) : NULL;
  lua_remove(L, name ? -2 : -1);
  return name;
}

// ---- Tracebacks ----

// A long traceback shows only its two ends.
enum { INNERMOST_SHOWN = 10, OUTERMOST_SHOWN = 11 };

// Reaching a level takes time in proportion to it, so the answer is found bit by bit.
static int outermost_level(lua_State *thread) {
  lua_Debug frame;
  int level = 0;
  for (int bit = LINK_DISTANCE_LIMIT; bit > 0; bit /= 2) {
    if (lua_getstack(thread, level + bit, &frame)) level += bit;
  }
  return level;
}

static void add_formatted(luaL_Buffer *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  lua_pushvfstring(text->L, format, arguments);
  va_end(arguments);
  luaL_addvalue(text);
}

static void add_function(luaL_Buffer *text, lua_Debug *frame) {
  if (auxiliary_push_exported_name(text->L, frame)) {
    lua_pushfstring(text->L, "function '%s'", lua_tostring(text->L, -1));
    lua_replace(text->L, -2);
    luaL_addvalue(text);
  } else if (frame->namewhat[0]) {
    add_formatted(text, "%s '%s'", frame->namewhat, frame->name);
  } else if (strcmp(frame->what, "Lua") == 0) {
    add_formatted(text, "function <%s:%d>", frame->short_src, frame->linedefined);
  } else {
    luaL_addstring(text, strcmp(frame->what, "main") == 0 ? "main chunk" : "?");
  }
}

static void add_levels(luaL_Buffer *text, lua_State *thread, int first, int last) {
  lua_Debug frame;
  for (int level = first; level <= last && lua_getstack(thread, level, &frame); level++) {
    lua_getinfo(text->L, "Slnt", &frame);
    add_formatted(text, frame.currentline > 0 ? "\n\t%s:%d: in " : "\n\t%s: in ", frame.short_src,
                  frame.currentline);
    add_function(text, &frame);
    if (frame.istailcall) luaL_addstring(text, "\n\t(...tail calls...)");
  }
}

void luaL_traceback(lua_State *L, lua_State *thread, const char *message, int level) {
  int last = outermost_level(thread);
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  if (message) add_formatted(&text, "%s\n", message);
  luaL_addstring(&text, "stack traceback:");

  // Levels are skipped only if there are at least two, since the line that says so takes the place
  // of one. As in PUC Lua, its count leaves that one out.
  int skipped = level < 0 ? 0 : last - level - INNERMOST_SHOWN - OUTERMOST_SHOWN;
  if (skipped > 0) {
    add_levels(&text, thread, level, level + INNERMOST_SHOWN - 1);
    add_formatted(&text, "\n\t...\t(skipping %d levels)", skipped);
    level = last - OUTERMOST_SHOWN + 1;
  }
  add_levels(&text, thread, level, last);
  luaL_pushresult(&text);
}

// ---- Results of system calls ----

int luaL_fileresult(lua_State *L, int succeeded, const char *path) {
  int error = errno;
  if (succeeded) {
    vm_push(L, value_boolean(true));
    return 1;
  }
  vm_push(L, value_nil());
  lua_pushfstring(L, "%s%s%s", path ? path : "", path ? ": " : "",
                  error ? strerror(error) : "(no extra info)");
  vm_push(L, value_integer(error));
  return 3;
}

int luaL_execresult(lua_State *L, int status) {
  if (status != 0 && errno != 0) return luaL_fileresult(L, false, NULL);

  bool was_killed = !WIFEXITED(status) && WIFSIGNALED(status);
  int code = WIFEXITED(status) ? WEXITSTATUS(status) : was_killed ? WTERMSIG(status) : status;
  vm_push(L, !was_killed && code == 0 ? value_boolean(true) : value_nil());
  lua_pushstring(L, was_killed ? "signal" : "exit");
  vm_push(L, value_integer(code));
  return 3;
}
