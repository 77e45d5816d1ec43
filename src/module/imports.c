#include "module/imports.h"

#include "lib/allowed_modules.h"
#include "lib/library.h"
#include "module/channel_search.h"
#include "module/channels.h"
#include "module/origins.h"

// The items of an import's record. The last three may be nil.
enum {
  RECORD_PATH = 1,
  RECORD_TYPE,
  RECORD_MODULE,
  RECORD_MEMBER,
  RECORD_OPENER,
  RECORD_FUNCTION,  // the import's value, once its module is open
};

// ---- In the starter ----

typedef struct ModuleImporter {
  Importer importer;
  Origins origins;
  Destination destination;
} ModuleImporter;

// Whether the value is one of the function's arguments, or lies among their fields.
static bool is_argument_data(const PathStep *place) {
  while (place->kind == AT_FIELD || place->kind == AT_KEY) place = place->holder;
  return place->kind == AT_ROOT && place->key.as.integer > 1;
}

// An argument is copied even if it is a module, which is how to pass one that has been changed. Its
// C functions still need their module opened, except in the sandbox, where they are a gift.
static bool takes(const Importer *importer, Value value, const PathStep *place) {
  const ModuleImporter *self = CONTAINER_OF(importer, ModuleImporter, importer);
  if (table_get(self->origins.modules, value).tag == TAG_NIL) return false;
  bool is_c_function = value.tag == TAG_C_FUNCTION || value.tag == TAG_C_CLOSURE;
  return !is_argument_data(place) || (is_c_function && !self->destination.is_sandboxed);
}

static void push_raw(lua_State *L, const Table *table, Value key) {
  READING(L->isolate);
  vm_push(L, table_get(table, key));
}

// Whether the new isolate can and should load the module whose name is on top of the stack.
static bool judge(lua_State *L, const ModuleImporter *self, int verdicts) {
  lua_pushvalue(L, -1);
  bool is_known = lua_rawget(L, verdicts) != LUA_TNIL, verdict = lua_toboolean(L, -1);
  lua_pop(L, 1);
  if (is_known) return verdict;
  const char *module = lua_tostring(L, -1);
  verdict = origins_is_standard(module) || module_list_has(self->destination.modules, module) ||
            (origins_can_require(L, module, self->destination.is_sandboxed) &&
             !channel_search_module(L, self->origins, module));
  lua_pushvalue(L, -1);
  lua_pushboolean(L, verdict);
  lua_rawset(L, verdicts);
  return verdict;
}

// A plain C function is the same in every isolate, and needs only its module to be opened. The
// field of that name there could be another, if the program has stored it. The sandbox's `load` is
// meant to be another.
static bool stays_itself(Value value, bool is_member, const char *module) {
  return value.tag == TAG_C_FUNCTION && is_member && !origins_is_standard(module);
}

// Pushes the import's record, and returns whether its module can be loaded. The table of origins
// keeps the original alive.
static bool push_record(lua_State *L, const ModuleImporter *self, const FrozenReference *import,
                        int verdicts) {
  lua_createtable(L, RECORD_FUNCTION, 0);
  lua_pushstring(L, import->path);
  lua_rawseti(L, -2, RECORD_PATH);
  lua_pushinteger(L, tag_public_type(import->original.tag));
  lua_rawseti(L, -2, RECORD_TYPE);
  push_raw(L, self->origins.members, import->original);
  bool is_member = !lua_isnil(L, -1);
  lua_rawseti(L, -2, RECORD_MEMBER);
  push_raw(L, self->origins.modules, import->original);
  bool can_be_loaded = judge(L, self, verdicts);
  const char *module = lua_tostring(L, -1);
  lua_CFunction opener = origins_opener(L, module);
  lua_rawseti(L, -2, RECORD_MODULE);
  if (stays_itself(import->original, is_member, module)) {
    vm_push(L, import->original);
    lua_rawseti(L, -2, RECORD_FUNCTION);
  }
  if (opener && !self->destination.is_sandboxed) {
    lua_pushcfunction(L, opener);
    lua_rawseti(L, -2, RECORD_OPENER);
  }
  return can_be_loaded;
}

// False if an import is of a module that cannot be loaded. `verdicts` then says so.
static bool try_packing(lua_State *L, int first, int verdicts, Destination destination,
                        PackedCall *call) {
  int count = verdicts - first;
  ModuleImporter self = {{takes},
                         origins_push(L, argument(L, verdicts).as.table, destination.is_sandboxed),
                         destination};
  for (int i = 0; i < count; i++) lua_pushvalue(L, first + i);
  call->values = message_pack(L, count, "argument", channels_metatable(L), &self.importer);
  lua_newtable(L);
  bool can_be_loaded = true, has_imports = false;
  for (int i = 0; i < call->values->object_count; i++) {
    const FrozenReference *reference = frozen_reference(call->values->objects[i]);
    if (!reference || !reference->import_number) continue;
    has_imports = true;
    can_be_loaded &= push_record(L, &self, reference, verdicts);
    lua_rawseti(L, -2, reference->import_number);
  }
  if (can_be_loaded && has_imports) call->imports = channels_pack(L, 1, "import");
  lua_settop(L, verdicts);
  return can_be_loaded;
}

// Looking for a module's file takes system calls, so it is done only for those that turn out to be
// used. If one is to be copied after all, the values are packed again, and that module is copied
// like any table.
void imports_pack_call(lua_State *L, int count, Destination destination, PackedCall *call) {
  luaL_checkstack(L, count + LUA_MINSTACK, "too many arguments");
  lua_newtable(L);
  int verdicts = lua_gettop(L);
  while (!try_packing(L, verdicts - count, verdicts, destination, call)) {
    message_free(call->values);
    call->values = NULL;
  }
  lua_pop(L, 1);
}

// ---- In the new isolate ----

// The text lasts as long as the record. NULL if there is none.
static const char *text_of(lua_State *L, int record, int item) {
  lua_rawgeti(L, record, item);
  const char *text = lua_tostring(L, -1);
  lua_pop(L, 1);
  return text;
}

// Its arguments are the module's name and its opener, or nil.
static int require_module(lua_State *L) {
  const char *module = lua_tostring(L, 1);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  if (lua_getfield(L, -1, module) != LUA_TNIL) return 1;
  if (!lua_isnil(L, 2)) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushvalue(L, 2);
    lua_setfield(L, -2, module);
  }
  lua_getglobal(L, "require");
  lua_pushvalue(L, 1);
  lua_call(L, 1, 1);
  return 1;
}

// Pushes this isolate's own value for the record.
static void push_import(lua_State *L, int record) {
  const char *path = text_of(L, record, RECORD_PATH), *module = text_of(L, record, RECORD_MODULE);
  const char *member = text_of(L, record, RECORD_MEMBER);
  lua_pushcfunction(L, require_module);
  lua_rawgeti(L, record, RECORD_MODULE);
  lua_rawgeti(L, record, RECORD_OPENER);
  int status = lua_pcall(L, 2, 1, 0);
  limits_check(L);
  if (status == LUA_ERRMEM) lua_error(L);
  if (status != LUA_OK) {
    vm_error(L, "cannot send: %s needs the module '%s', which the new isolate cannot load: %s",
             path, module, luaL_tolstring(L, -1, NULL));
  }
  if (lua_rawgeti(L, record, RECORD_FUNCTION) != LUA_TNIL) return;
  lua_pop(L, 1);
  if (member && lua_istable(L, -1)) {
    lua_getfield(L, -1, member);
  } else if (member) {
    lua_pushnil(L);
  }
  lua_rawgeti(L, record, RECORD_TYPE);
  int type = (int)(--L->top)->as.integer;
  if (lua_type(L, -1) == type) return;
  vm_error(L, "cannot send: %s is %s%s%s, which is not a %s in the new isolate", path, module,
           member ? "." : "", member ? member : "", lua_typename(L, type));
}

// Pushes the list of records, and replaces each by its value.
static const Table *push_imports(lua_State *L, PackedCall *call) {
  channels_unpack(L, &call->imports);
  int list = lua_gettop(L);
  for (lua_Integer number = 1; lua_rawgeti(L, list, number) != LUA_TNIL; number++) {
    push_import(L, list + 1);
    // It may be the metatable of something in the message.
    vm_fill(L, value_load(L->top - 1));
    lua_rawseti(L, list, number);
    lua_settop(L, list);
  }
  lua_settop(L, list);
  return argument(L, list).as.table;
}

void imports_unpack_call(lua_State *L, PackedCall *call) {
  const Table *imports = call->imports ? push_imports(L, call) : NULL;
  Table *metatable = channels_metatable(L);
  Message *values = call->values;
  call->values = NULL;
  int count = message_unpack(L, values, metatable, imports);
  if (imports) lua_remove(L, -1 - count);
}
