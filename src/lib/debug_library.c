// The debug library: the debug interface of the C API, for Lua.
#include "lib/debug_information.h"
#include "lib/standard_names.h"
#include "lib/string_builder.h"
#include "lualib.h"
#include "vm/allocation.h"

// Many of these functions take a thread as an optional first argument. They only look into it, and
// use the stack of `L`, so that any error is the caller's.
typedef struct Subject {
  lua_State *thread;
  int first;  // the number of the first argument after it
} Subject;

static Subject subject_of(lua_State *L) {
  return argument_is(L, 1, TAG_THREAD) ? (Subject){lua_tothread(L, 1), 2} : (Subject){L, 1};
}

static int check_int(lua_State *L, int number) { return (int)check_integer(L, number); }

// For a variable whose value is on top of the stack.
static int return_name_and_value(lua_State *L, const char *name) {
  lua_pushstring(L, name);
  lua_insert(L, -2);
  return 2;
}

static int return_name(lua_State *L, const char *name_or_null) {
  lua_pushstring(L, name_or_null);
  return 1;
}

// ---- Functions and frames ----

static int debug_getinfo(lua_State *L) {
  Subject subject = subject_of(L);
  const char *options = optional_text(L, subject.first + 1, "Slnrutf");
  check_argument(L, options[0] != '>', subject.first + 1, "invalid option '>'");
  Value function = argument(L, subject.first);
  lua_Debug record;
  if (!tag_is_function(function.tag) &&
      !lua_getstack(subject.thread, check_int(L, subject.first), &record)) {
    return return_nil(L);
  }
  check_argument(L, debug_push_information(L, function, &record, options), subject.first + 1,
                 "invalid option");
  vm_poll(L);
  return 1;
}

static int debug_traceback(lua_State *L) {
  Subject subject = subject_of(L);
  Value message = argument(L, subject.first);
  if (message.tag != TAG_NIL && !lua_isstring(L, subject.first)) return return_value(L, message);
  int level = (int)optional_integer(L, subject.first + 1, subject.thread == L);
  luaL_traceback(L, subject.thread, optional_text(L, subject.first, NULL), level);
  return 1;
}

// ---- Locals ----

static void check_level(lua_State *L, Subject subject, lua_Debug *record) {
  bool exists = lua_getstack(subject.thread, check_int(L, subject.first), record);
  check_argument(L, exists, subject.first, "level out of range");
}

static int debug_getlocal(lua_State *L) {
  Subject subject = subject_of(L);
  int number = check_int(L, subject.first + 1);
  if (lua_isfunction(L, subject.first)) {
    vm_push(L, argument(L, subject.first));
    return return_name(L, lua_getlocal(L, NULL, number));
  }
  lua_Debug record;
  check_level(L, subject, &record);
  const char *name = lua_getlocal(L, &record, number);
  return name ? return_name_and_value(L, name) : return_nil(L);
}

static int debug_setlocal(lua_State *L) {
  Subject subject = subject_of(L);
  check_int(L, subject.first);
  int number = check_int(L, subject.first + 1);
  lua_Debug record;
  check_level(L, subject, &record);
  check_any(L, subject.first + 2);
  keep_arguments(L, subject.first + 2);
  return return_name(L, lua_setlocal(L, &record, number));
}

// ---- Upvalues ----

// Checks a function and the number after it, and returns the number.
static int check_upvalue(lua_State *L, int function) {
  int number = check_int(L, function + 1);
  check_function(L, function);
  return number;
}

static int debug_getupvalue(lua_State *L) {
  const char *name = lua_getupvalue(L, 1, check_upvalue(L, 1));
  return name ? return_name_and_value(L, name) : 0;
}

static int debug_setupvalue(lua_State *L) {
  check_any(L, 3);
  const char *name = lua_setupvalue(L, 1, check_upvalue(L, 1));
  return name ? return_name(L, name) : 0;
}

static int debug_upvalueid(lua_State *L) {
  void *identity = lua_upvalueid(L, 1, check_upvalue(L, 1));
  return identity ? return_value(L, value_pointer(TAG_LIGHT_USERDATA, identity)) : return_nil(L);
}

static int check_existing_upvalue(lua_State *L, int function) {
  int number = check_upvalue(L, function);
  check_argument(L, lua_upvalueid(L, function, number), function + 1, "invalid upvalue index");
  return number;
}

static int debug_upvaluejoin(lua_State *L) {
  int joining = check_existing_upvalue(L, 1), joined = check_existing_upvalue(L, 3);
  check_argument(L, argument_is(L, 1, TAG_CLOSURE), 1, "Lua function expected");
  check_argument(L, argument_is(L, 3, TAG_CLOSURE), 3, "Lua function expected");
  lua_upvaluejoin(L, 1, joining, 3, joined);
  return 0;
}

// ---- What only C can otherwise reach ----

static int debug_getregistry(lua_State *L) { return return_value(L, L->isolate->registry); }

static int debug_getmetatable(lua_State *L) {
  Table *metatable = vm_visible_metatable(L, check_any(L, 1));
  return metatable ? return_value(L, value_table(metatable)) : return_nil(L);
}

static int debug_setmetatable(lua_State *L) {
  vm_set_metatable(L, argument(L, 1), check_table_or_nil(L, 2));
  return return_value(L, argument(L, 1));
}

static int debug_getuservalue(lua_State *L) {
  int number = (int)optional_integer(L, 2, 1);
  if (!argument_is(L, 1, TAG_USERDATA)) return return_nil(L);
  return lua_getiuservalue(L, 1, number) == LUA_TNONE ? 1 : 1 + return_boolean(L, true);
}

static int debug_setuservalue(lua_State *L) {
  int number = (int)optional_integer(L, 3, 1);
  luaL_checktype(L, 1, LUA_TUSERDATA);
  vm_push(L, check_any(L, 2));
  return lua_setiuservalue(L, 1, number) ? return_value(L, argument(L, 1)) : return_nil(L);
}

#if DIALECT_HAS_DEPRECATED_API
static int debug_setcstacklimit(lua_State *L) {
  return return_integer(L, lua_setcstacklimit(L, (unsigned)check_int(L, 1)));
}
#endif

// ---- Hooks ----

// The registry has a weak table under this name, from each thread to its hook function.
static const StandardName HOOK_TABLE = NAME__HOOKKEY;

// In the order of the LUA_MASK bits.
static const char event_letters[] = "crl";

static Value hook_of(lua_State *L, lua_State *thread) {
  Value name = standard_name(L, HOOK_TABLE);
  READING(L->isolate);
  Value hooks = table_get_string(L->isolate->registry.as.table, name.as.string);
  if (hooks.tag != TAG_TABLE) return value_nil();
  return table_get(vm_filled(L, hooks.as.table), value_pointer(TAG_THREAD, thread_of(thread)));
}

static Value event_name(lua_State *L, int event) {
  static const StandardName names[] = {[LUA_HOOKCALL] = NAME_call,
                                       [LUA_HOOKRET] = NAME_return,
                                       [LUA_HOOKLINE] = NAME_line,
                                       [LUA_HOOKCOUNT] = NAME_count};
  if (event != LUA_HOOKTAILCALL) return standard_name(L, names[event]);
  return value_string(ALLOCATE_OR_THROW(L, string_from_c(L->isolate, "tail call")));
}

static void call_lua_hook(lua_State *L, lua_Debug *record) {
  Value hook = hook_of(L, L);
  if (!tag_is_function(hook.tag)) return;
  vm_push(L, hook);
  vm_push(L, event_name(L, record->event));
  vm_push(L, record->currentline < 0 ? value_nil() : value_integer(record->currentline));
  vm_call(L, L->top - 3, 0);
}

static Table *hook_table(lua_State *L) {
  Table *hooks = registry_table(L, standard_name_text(HOOK_TABLE));
  if (!hooks->metatable) {
    library_set(L, hooks, "__mode", library_name(L, "k"));
    vm_set_metatable(L, value_table(hooks), hooks);
  }
  return hooks;
}

static int debug_sethook(lua_State *L) {
  Subject subject = subject_of(L);
  int mask = 0, count = 0;
  if (!argument_is_absent_or_nil(L, subject.first)) {
    const char *letters = check_string(L, subject.first + 1)->bytes;
    check_function(L, subject.first);
    count = (int)optional_integer(L, subject.first + 2, 0);
    mask = count > 0 ? LUA_MASKCOUNT : 0;
    for (int bit = 0; event_letters[bit]; bit++) {
      if (strchr(letters, event_letters[bit])) mask |= 1 << bit;
    }
  }
  Value hook = argument(L, subject.first);
  vm_raw_set(L, hook_table(L), value_pointer(TAG_THREAD, thread_of(subject.thread)), hook);
  lua_sethook(subject.thread, call_lua_hook, mask, count);
  return 0;
}

static int debug_gethook(lua_State *L) {
  lua_State *thread = subject_of(L).thread;
  lua_Hook hook = lua_gethook(thread);
  if (!hook) return return_nil(L);
  vm_push(L, hook == call_lua_hook ? hook_of(L, thread) : library_name(L, "external hook"));
  char letters[sizeof event_letters];
  size_t length = 0;
  for (int bit = 0; event_letters[bit]; bit++) {
    if (lua_gethookmask(thread) & 1 << bit) letters[length++] = event_letters[bit];
  }
  vm_push(L, string_value(L, letters, length));
  return 2 + return_integer(L, lua_gethookcount(thread));
}

// ---- The prompt ----

static void write_to_user(const char *text, const char *ending) {
  fprintf(stderr, "%s%s", text, ending);
  fflush(stderr);
}

static int debug_debug(lua_State *L) {
  for (;; L->top = L->base) {
    write_to_user("lua_debug> ", "");
    StringBuilder builder;
    builder_start(&builder, L);
    if (!builder_append_line(&builder, stdin) && builder_length(&builder) == 0) return 0;
    builder_finish(&builder);
    const String *line = L->top[-1].as.string;
    if (strcmp(line->bytes, "cont\n") == 0) return 0;
    int status = luaL_loadbuffer(L, line->bytes, line->length, "=(debug command)");
    if (status == LUA_OK) status = lua_pcall(L, 0, 0, 0);
    if (status != LUA_OK) write_to_user(luaL_tolstring(L, -1, NULL), "\n");
  }
}

static const luaL_Reg entries[] = {
    {"debug", debug_debug},
    {"gethook", debug_gethook},
    {"getinfo", debug_getinfo},
    {"getlocal", debug_getlocal},
    {"getmetatable", debug_getmetatable},
    {"getregistry", debug_getregistry},
    {"getupvalue", debug_getupvalue},
    {"getuservalue", debug_getuservalue},
#if DIALECT_HAS_DEPRECATED_API
    {"setcstacklimit", debug_setcstacklimit},
#endif
    {"sethook", debug_sethook},
    {"setlocal", debug_setlocal},
    {"setmetatable", debug_setmetatable},
    {"setupvalue", debug_setupvalue},
    {"setuservalue", debug_setuservalue},
    {"traceback", debug_traceback},
    {"upvalueid", debug_upvalueid},
    {"upvaluejoin", debug_upvaluejoin},
};

int luaopen_debug(lua_State *L) {
  LIBRARY_OPEN(L, LIBRARY_DEBUG, entries);
  return 1;
}
