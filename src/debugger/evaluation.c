// The code is a chunk whose _ENV is an empty table. That table's metamethods look for each name
// among the frame's locals, then its upvalues, and then its globals. So nothing is copied, and a
// function that the code calls sees each assignment at once.
#include "debugger/evaluation.h"

#include "debugger/descriptions.h"
#include "lauxlib.h"

static const double TIME_LIMIT_SECONDS = 3;

// ---- Names ----

// The number of the innermost local with this name, or 0.
static int find_local(lua_State *L, const lua_Debug *frame, const char *wanted) {
  int found = 0;
  const char *name;
  for (int number = 1; (name = lua_getlocal(L, frame, number)); number++) {
    if (strcmp(name, wanted) == 0) found = number;
    lua_pop(L, 1);
  }
  return found;
}

// The same for an upvalue of the function on top of the stack.
static int find_upvalue(lua_State *L, const char *wanted) {
  const char *name;
  for (int number = 1; (name = lua_getupvalue(L, -1, number)); number++) {
    lua_pop(L, 1);
    if (strcmp(name, wanted) == 0) return number;
  }
  return 0;
}

// False, with nothing pushed, if the frame has no such variable.
static bool push_variable(lua_State *L, lua_Debug *frame, const char *name) {
  int number = find_local(L, frame, name);
  if (number) return lua_getlocal(L, frame, number);
  lua_getinfo(L, "f", frame);
  number = find_upvalue(L, name);
  if (number) lua_getupvalue(L, -1, number);
  lua_remove(L, number ? -2 : -1);
  return number;
}

static bool assign_variable(lua_State *L, lua_Debug *frame, const char *name, int value) {
  int number = find_local(L, frame, name);
  if (number) {
    lua_pushvalue(L, value);
    return lua_setlocal(L, frame, number);
  }
  lua_getinfo(L, "f", frame);
  number = find_upvalue(L, name);
  lua_pushvalue(L, value);
  return number && lua_setupvalue(L, -2, number);
}

void evaluation_push_globals(lua_State *L, lua_Debug *frame) {
  if (!push_variable(L, frame, "_ENV")) lua_pushglobaltable(L);
}

// ---- The environment ----

// A function that the code makes may outlive the frame, and then sees only the globals.
typedef struct Scope {
  bool is_open;
  lua_Debug frame;
} Scope;

#define SCOPE_INDEX lua_upvalueindex(1)
#define GLOBALS_INDEX lua_upvalueindex(2)

// The frame in which to look for the key of a metamethod's call, or NULL.
static lua_Debug *frame_for_key(lua_State *L) {
  Scope *scope = lua_touserdata(L, SCOPE_INDEX);
  return scope->is_open && lua_type(L, 2) == LUA_TSTRING ? &scope->frame : NULL;
}

static int read_name(lua_State *L) {
  lua_Debug *frame = frame_for_key(L);
  if (!frame || !push_variable(L, frame, lua_tostring(L, 2))) lua_gettable(L, GLOBALS_INDEX);
  return 1;
}

static int write_name(lua_State *L) {
  lua_Debug *frame = frame_for_key(L);
  if (frame && assign_variable(L, frame, lua_tostring(L, 2), 3)) return 0;
  lua_settop(L, 3);
  lua_settable(L, GLOBALS_INDEX);
  return 0;
}

// For the Scope at `scope_index`.
static void push_environment(lua_State *L, int scope_index) {
  static const luaL_Reg metamethods[] = {{"__index", read_name}, {"__newindex", write_name}, {0}};
  lua_newtable(L);
  lua_newtable(L);
  lua_pushvalue(L, scope_index);
  evaluation_push_globals(L, &((Scope *)lua_touserdata(L, scope_index))->frame);
  luaL_setfuncs(L, metamethods, 2);
  lua_setmetatable(L, -2);
}

// ---- Running ----

static bool try_load(lua_State *L, const char *prefix, PacketText code) {
  lua_pushstring(L, prefix);
  lua_pushlstring(L, code.bytes, code.length);
  lua_concat(L, 2);
  size_t length;
  const char *text = lua_tolstring(L, -1, &length);
  bool is_loaded = luaL_loadbufferx(L, text, length, "=(debugger)", "t") == LUA_OK;
  lua_remove(L, -2);
  return is_loaded;
}

// Of the two errors, that of the expression is the likelier to help.
static void push_chunk(lua_State *L, PacketText code) {
  if (try_load(L, "return ", code)) return;
  if (try_load(L, "", code)) return lua_remove(L, -2);
  lua_pop(L, 1);
  lua_error(L);
}

static int push_varargs(lua_State *L, const lua_Debug *frame) {
  int count = 0;
  for (; lua_getlocal(L, frame, -count - 1); count++) luaL_checkstack(L, LUA_MINSTACK, NULL);
  return count;
}

// The collector, which a stop holds back, must run meanwhile: the code may allocate any amount.
static int call_within_limit(lua_State *L, Visit *visit, int argument_count) {
  Isolate *isolate = L->isolate;
  bool is_finalizing = isolate->is_finalizing;
  isolate->is_finalizing = visit->was_finalizing;
  limits_set_time(isolate, TIME_LIMIT_SECONDS);
  int status = lua_pcall(L, argument_count, LUA_MULTRET, 0);
  visit->has_run_out_of_time = L->call_start == CALL_IS_OUT_OF_TIME;
  limits_set_time(isolate, 0);
  isolate->is_finalizing = is_finalizing;
  return status;
}

int evaluate(lua_State *L, Visit *visit, uint32_t frame_number, PacketText code) {
  Scope *scope = lua_newuserdatauv(L, sizeof *scope, 0);
  int scope_index = lua_gettop(L);
  scope->is_open = false;
  visit_find_frame(L, visit->visited, frame_number, &scope->frame);
  push_chunk(L, code);
  push_environment(L, scope_index);
  lua_setupvalue(L, -2, 1);
  int argument_count = push_varargs(L, &scope->frame);
  scope->is_open = true;
  int status = call_within_limit(L, visit, argument_count);
  scope->is_open = false;
  lua_remove(L, scope_index);
  luaL_checkstack(L, 2 * LUA_MINSTACK, "too many results");
  if (status == LUA_OK) return lua_gettop(L) - scope_index + 1;
  describe_plainly(L, -1);
  return lua_error(L);
}

// ---- Messages ----

// The brace that closes the one at `open`, or NULL.
static const char *find_closing_brace(const char *open, const char *end) {
  for (int depth = 0; open < end; open++) {
    depth += (*open == '{') - (*open == '}');
    if (!depth) return open;
  }
  return NULL;
}

void evaluate_message(lua_State *L, Visit *visit, PacketText message) {
  const char *at = message.bytes, *end = at + message.length;
  lua_pushliteral(L, "");
  int text = lua_gettop(L);
  for (const char *open, *close;
       (open = memchr(at, '{', (size_t)(end - at))) && (close = find_closing_brace(open, end));
       at = close + 1) {
    lua_pushlstring(L, at, (size_t)(open - at));
    evaluate(L, visit, 0, (PacketText){open + 1, (size_t)(close - open - 1)});
    lua_settop(L, text + 2);
    describe_plainly(L, -1);
    lua_remove(L, -2);
    lua_concat(L, 3);
  }
  lua_pushlstring(L, at, (size_t)(end - at));
  lua_concat(L, 2);
}
