#include "module/origins.h"

#include <sys/stat.h>

#include "apolune.h"
#include "heap/collector.h"
#include "lib/ffi/ffi_library.h"
#include "lib/library.h"
#include "lib/own_modules.h"
#include "lualib.h"
#include "model/script.h"
#include "module/channels.h"
#include "share/identity.h"
#include "vm/frames.h"

static bool is_among(const char *name, const char *const *names) {
  while (*names && strcmp(name, *names) != 0) names++;
  return *names != NULL;
}

bool origins_is_standard(const char *module) {
#define AS_TEXT(name) #name,
  static const char *const names[] = {LUA_GNAME, NAMED_LIBRARIES(AS_TEXT) NULL};
#undef AS_TEXT
  return is_among(module, names) || own_module_exists(module);
}

// ---- Whether another isolate can load a module ----

// Pushes the registry's table of that name, and then its entry.
static int push_registry_entry(lua_State *L, const char *table, const char *name) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, table);
  lua_pushstring(L, name);
  return lua_rawget(L, -2);
}

lua_CFunction origins_opener(lua_State *L, const char *module) {
  push_registry_entry(L, LUA_PRELOAD_TABLE, module);
  L->top -= 2;
  return L->top[1].tag == TAG_C_FUNCTION ? L->top[1].as.c_function : NULL;
}

// `package` is the index of that library. Only the first `length` bytes of the name are used. It
// leaves the file's name on top of the stack, if there is one.
static bool is_on_path(lua_State *L, int package, const char *field, const char *module,
                       size_t length) {
  if (lua_getfield(L, package, "searchpath") != LUA_TFUNCTION) return false;
  lua_pushlstring(L, module, length);
  if (lua_getfield(L, package, field) != LUA_TSTRING) return false;
  lua_call(L, 2, 1);
  return lua_type(L, -1) == LUA_TSTRING;
}

// A script may be run by one path, and found by `require` under another.
static bool is_same_file(const char *path, const char *other_path) {
  struct stat file, other;
  return stat(path, &file) == 0 && stat(other_path, &other) == 0 && file.st_dev == other.st_dev &&
         file.st_ino == other.st_ino;
}

static bool runs_top_level(const lua_State *thread, const char *path) {
  for (Frame frame = frame_innermost(thread); frame_skip_placeholders(thread, &frame);
       frame_step_out(thread, &frame)) {
    Value function = value_load(frame.base - 1);
    if (function.tag != TAG_CLOSURE || function.as.closure->info->first_line != 0) continue;
    const String *name = function.as.closure->info->script->chunk_name;
    if (name && name->bytes[0] == '@' && is_same_file(name->bytes + 1, path)) return true;
  }
  return false;
}

// A file may enter itself in `package.loaded`, and go on to spawn, perhaps from a coroutine. If the
// new isolate then required it, that would spawn another, without end.
static bool is_top_level_running(lua_State *L, const char *path) {
  const lua_State *first;
  {
    READING(L->isolate);
    first = heap_threads(L);
  }
  for (const lua_State *thread = first; thread; thread = thread->next_thread) {
    if (thread->c_depth && runs_top_level(thread, path)) return true;
  }
  return false;
}

// These are the steps of the standard searchers. It leaves values on the stack.
static bool search(lua_State *L, const char *module, bool is_for_sandbox) {
  if (push_registry_entry(L, LUA_PRELOAD_TABLE, module) != LUA_TNIL) {
    return !is_for_sandbox && origins_opener(L, module);
  }
  if (push_registry_entry(L, LUA_LOADED_TABLE, LUA_LOADLIBNAME) != LUA_TTABLE) return false;
  int package = lua_gettop(L);
  size_t length = strlen(module), root_length = strcspn(module, ".");
  if (is_on_path(L, package, "path", module, length)) {
    return !is_for_sandbox && !is_top_level_running(L, lua_tostring(L, -1));
  }
  if (is_on_path(L, package, "cpath", module, length)) return true;
  if (root_length < length && is_on_path(L, package, "cpath", module, root_length)) return true;
  // Only a sealed archive has modules that have no file.
  return !is_for_sandbox &&
         upper_layers.archives.load_module(L, module, NULL) != MODULE_NOT_ARCHIVED;
}

bool origins_can_require(lua_State *L, const char *module, bool is_for_sandbox) {
  int top = lua_gettop(L);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  bool is_found = search(L, module, is_for_sandbox);
  lua_settop(L, top);
  return is_found;
}

// ---- Listing modules and their members. This runs no Lua code. ----

typedef struct Survey {
  lua_State *L;
  Origins origins;
  const Table *verdicts;
  const Table *preloaded;
  const Table *handle_metatable;
  bool is_for_sandbox;
} Survey;

// A channel is the same everywhere, so it is sent as it is.
static bool is_plain_userdata(const Survey *survey, Value value) {
  return value.tag == TAG_USERDATA && !handle_owner(value, survey->handle_metatable);
}

static bool is_name(Value key) { return key.tag == TAG_STRING && !string_is_view(key.as.string); }

// A value may have several origins. A standard one is best, and then the shortest name: "socket"
// adds to the very table that "socket.core" returns.
static bool is_better(const String *module, const String *other) {
  return !origins_is_standard(other->bytes) &&
         (origins_is_standard(module->bytes) || module->length < other->length);
}

// `member` is nil for the module itself. Modules are noted first, and stay modules.
static void note(const Survey *survey, Value value, Value module, Value member) {
  Value known = table_get(survey->origins.modules, value);
  if (known.tag != TAG_NIL) {
    bool is_module = table_get(survey->origins.members, value).tag == TAG_NIL;
    if (is_module != (member.tag == TAG_NIL) || !is_better(module.as.string, known.as.string))
      return;
  }
  vm_raw_set(survey->L, survey->origins.modules, value, module);
  if (member.tag != TAG_NIL) vm_raw_set(survey->L, survey->origins.members, value, member);
}

// A plain C function of the libraries has one address in all isolates, and so needs no import, but
// for the sandbox's `load`. One that the sandbox lacks is the starter's gift, as an argument is.
// The table of globals has the program's own functions too, so only two of its names are looked at.
static bool is_standard_member(const Survey *survey, const char *module, const char *name,
                               Value value) {
  if (strcmp(module, LUA_GNAME) == 0) {
    return (value.tag == TAG_C_CLOSURE && strcmp(name, "require") == 0) ||
           (value.tag == TAG_C_FUNCTION && survey->is_for_sandbox && strcmp(name, "load") == 0);
  }
  // A function that has captured any part of the FFI must not carry that into a sandbox.
  if (strcmp(module, FFI_MODULE_NAME) == 0)
    return tag_is_function(value.tag) || value.tag == TAG_TABLE;
  return value.tag == TAG_C_CLOSURE || is_plain_userdata(survey, value) ||
         (value.tag == TAG_TABLE && strcmp(module, LUA_LOADLIBNAME) == 0);
}

// Whether the name of a chunk, such as "@/usr/lua/pl/List.lua", has that of a module, "pl.List".
static bool comes_from(const String *chunk_name, const String *module) {
  for (const char *start = chunk_name ? chunk_name->bytes : ""; *start; start++) {
    if (*start != '@' && *start != *LUA_DIRSEP) continue;
    const char *at = start + 1, *wanted = module->bytes;
    while (*wanted && (*at == *wanted || (*at == *LUA_DIRSEP && *wanted == '.'))) at++, wanted++;
    if (!*wanted && (*at == '.' || *at == *LUA_DIRSEP)) return true;
  }
  return false;
}

// A Lua function that the program has stored in a module would not be in the other isolate's. A C
// function in our own image is a standard one that the module passes on, unless the host has linked
// the module in with us.
static bool is_own_member(const Survey *survey, Value module, Value value) {
  if (value.tag == TAG_CLOSURE) {
    return comes_from(value.as.closure->info->script->chunk_name, module.as.string);
  }
  if (value.tag == TAG_C_FUNCTION) {
    return !loaded_image_has(&runtime.unloading.image, (uintptr_t)value.as.c_function) ||
           table_get(survey->preloaded, module).tag == TAG_C_FUNCTION;
  }
  return value.tag == TAG_C_CLOSURE || is_plain_userdata(survey, value);
}

static void note_members(const Survey *survey, Value module, Value value) {
  if (value.tag != TAG_TABLE) return;
  vm_fill(survey->L, value);
  const char *name = module.as.string->bytes;
  bool is_library = origins_is_standard(name);
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(value.as.table, at, pair));) {
    if (!is_name(pair[0])) continue;
    bool is_member = is_library
                         ? is_standard_member(survey, name, pair[0].as.string->bytes, pair[1])
                         : is_own_member(survey, module, pair[1]);
    if (is_member) note(survey, pair[1], module, pair[0]);
  }
}

static void note_module(const Survey *survey, Value module, Value value) {
  bool has_identity =
      value.tag == TAG_TABLE || tag_is_function(value.tag) || is_plain_userdata(survey, value);
  if (has_identity) note(survey, value, module, value_nil());
}

static void visit_modules(const Survey *survey, const Table *loaded,
                          void (*visit)(const Survey *survey, Value module, Value value)) {
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(loaded, at, pair));) {
    bool is_wanted = is_name(pair[0]) && !zone_of(pair[1]) &&
                     table_get(survey->verdicts, pair[0]).tag != TAG_FALSE;
    if (is_wanted) visit(survey, pair[0], pair[1]);
  }
}

static Table *push_table(lua_State *L) {
  Table *table = vm_new_table(L, 0, 0);
  vm_push(L, value_table(table));
  return table;
}

Origins origins_push(lua_State *L, const Table *verdicts, bool is_for_sandbox) {
  Survey survey = {.L = L,
                   .verdicts = verdicts,
                   .handle_metatable = channels_metatable(L),
                   .is_for_sandbox = is_for_sandbox};
  READING(L->isolate);
  survey.origins.modules = push_table(L);
  survey.origins.members = push_table(L);
  survey.preloaded = registry_table(L, LUA_PRELOAD_TABLE);
  const Table *loaded = registry_table(L, LUA_LOADED_TABLE);
  visit_modules(&survey, loaded, note_module);
  visit_modules(&survey, loaded, note_members);
  return survey.origins;
}
