// The C API: tables, metatables and user values.
#include "api/index.h"
#include "heap/strings.h"
#include "model/buffer.h"
#include "vm/allocation.h"
#include "vm/operators.h"

static Value globals(const lua_State *L) {
  return table_get_integer(L->isolate->registry.as.table, LUA_RIDX_GLOBALS);
}

static ALWAYS_INLINE Table *table_at(lua_State *L, int index) {
  return api_slot(L, index)->as.table;
}

// The caller is reading.
static ALWAYS_INLINE Table *filled_table_at(lua_State *L, int index) {
  Table *table = table_at(L, index);
  if (table_is_blank(table)) vm_fill_blank(L, table);
  return table;
}

// Finds the string for `name` when there is no memory to make one. PUC Lua needs none for a name
// that is already a key, and so the manual can promise that luaL_setmetatable() never throws. To
// keep that promise, this searches the table's keys.
static COLD String *name_without_memory(lua_State *L, Value receiver, const char *name) {
  vm_fill(L, receiver);
  Value pair[2];
  for (TablePosition at = 0;
       receiver.tag == TAG_TABLE && (at = table_next(receiver.as.table, at, pair));) {
    String *key = pair[0].tag == TAG_STRING ? pair[0].as.string : NULL;
    if (key && key->length == strlen(name) && memcmp(string_bytes(key), name, key->length) == 0)
      return key;
  }
  vm_collect_in_emergency(L);
  String *string = string_from_c(L->isolate, name);
  if (!string) vm_throw_out_of_memory(L);
  return string;
}

static ALWAYS_INLINE String *name_from_c(lua_State *L, Value receiver, const char *name) {
  String *string = string_from_c(L->isolate, name);
  return LIKELY(string != NULL) ? string : name_without_memory(L, receiver, name);
}

static Value pointer_key(const void *pointer) {
  return value_pointer(TAG_LIGHT_USERDATA, (void *)pointer);
}

// ---- Reading ----

static ALWAYS_INLINE int get_field(lua_State *L, Value receiver, const char *name) {
  READING(L->isolate);
  String *key = name_from_c(L, receiver, name);
  if (LIKELY(receiver.tag == TAG_TABLE)) {
    Value own = table_get_string(receiver.as.table, key);
    if (LIKELY(own.tag != TAG_NIL || !receiver.as.table->metatable)) return api_push(L, own);
  }
  return api_push(L, vm_index(L, receiver, value_string(key)));
}

int lua_getglobal(lua_State *L, const char *name) { return get_field(L, globals(L), name); }

int lua_getfield(lua_State *L, int index, const char *name) {
  return get_field(L, api_value(L, index), name);
}

int lua_gettable(lua_State *L, int index) {
  READING(L->isolate);
  Value receiver = api_value(L, index), key = value_load(L->top - 1);
  Value found = LIKELY(receiver.tag == TAG_TABLE) ? table_get(receiver.as.table, key) : value_nil();
  if (UNLIKELY(found.tag == TAG_NIL)) found = vm_index(L, receiver, key);
  L->top--;
  return api_push(L, found);
}

int lua_geti(lua_State *L, int index, lua_Integer key) {
  READING(L->isolate);
  Value receiver = api_value(L, index);
  if (LIKELY(receiver.tag == TAG_TABLE)) {
    Value own = table_get_integer(receiver.as.table, key);
    if (LIKELY(own.tag != TAG_NIL)) return api_push(L, own);
  }
  return api_push(L, vm_index(L, receiver, value_integer(key)));
}

int lua_rawget(lua_State *L, int index) {
  READING(L->isolate);
  const Table *table = filled_table_at(L, index);
  return api_push(L, table_get(table, api_pop(L)));
}

int lua_rawgeti(lua_State *L, int index, lua_Integer key) {
  READING(L->isolate);
  return api_push(L, table_get_integer(filled_table_at(L, index), key));
}

int lua_rawgetp(lua_State *L, int index, const void *pointer) {
  READING(L->isolate);
  return api_push(L, table_get(filled_table_at(L, index), pointer_key(pointer)));
}

int lua_next(lua_State *L, int index) {
  READING(L->isolate);
  NextStatus status = table_traverse_from_key(filled_table_at(L, index), L->top - 1);
  if (UNLIKELY(status == NEXT_INVALID_KEY)) vm_error(L, "invalid key to 'next'");
  bool has_more = status == NEXT_FOUND;
  L->top += has_more ? 1 : -1;
  heap_touch_thread(L);
  return has_more;
}

// ---- Writing ----

static ALWAYS_INLINE bool stores_raw(Value receiver) {
  return receiver.tag == TAG_TABLE &&
         !metatable_may_have(receiver.as.table->metatable, EVENT_NEW_INDEX);
}

static ALWAYS_INLINE void set_field(lua_State *L, Value receiver, const char *name) {
  READING(L->isolate);
  Value key = value_string(name_from_c(L, receiver, name));
  Value value = value_load(L->top - 1);
  if (LIKELY(stores_raw(receiver))) {
    Table *table = receiver.as.table;
    STORE_OR_THROW(L, table_set_string(L->isolate, table, key.as.string, value), table, key, value);
  } else {
    vm_set_index(L, receiver, key, value);
  }
  L->top--;
}

void lua_setglobal(lua_State *L, const char *name) { set_field(L, globals(L), name); }

void lua_setfield(lua_State *L, int index, const char *name) {
  set_field(L, api_value(L, index), name);
}

// A store that fails has changed nothing, and vm_raw_set() knows what to do about it.
static ALWAYS_INLINE void set_top_pair(lua_State *L, Table *table) {
  const Value *pair = L->top - 2;
  if (LIKELY(pair->tag == TAG_STRING && table_set_string(L->isolate, table, pair->as.string,
                                                         value_load(pair + 1)) == STORE_DONE))
    return;
  vm_raw_set(L, table, value_load(L->top - 2), value_load(L->top - 1));
}

void lua_settable(lua_State *L, int index) {
  READING(L->isolate);
  Value receiver = api_value(L, index);
  if (LIKELY(stores_raw(receiver))) {
    set_top_pair(L, receiver.as.table);
  } else {
    vm_set_index(L, receiver, value_load(L->top - 2), value_load(L->top - 1));
  }
  L->top -= 2;
}

static NOINLINE void set_any_item(lua_State *L, Table *table, lua_Integer key, Value value) {
  vm_raw_set_integer(L, table, key, value);
}

static ALWAYS_INLINE void set_item(lua_State *L, Table *table, lua_Integer key) {
  Value value = api_pop(L);
  if (!table_try_set_item(L->isolate, table, key, value)) set_any_item(L, table, key, value);
}

void lua_seti(lua_State *L, int index, lua_Integer key) {
  READING(L->isolate);
  Value receiver = api_value(L, index);
  if (LIKELY(stores_raw(receiver))) {
    set_item(L, receiver.as.table, key);
  } else {
    vm_set_index(L, receiver, value_integer(key), value_load(L->top - 1));
    L->top--;
  }
}

void lua_rawset(lua_State *L, int index) {
  READING(L->isolate);
  set_top_pair(L, table_at(L, index));
  L->top -= 2;
}

void lua_rawseti(lua_State *L, int index, lua_Integer key) {
  READING(L->isolate);
  set_item(L, table_at(L, index), key);
}

void lua_rawsetp(lua_State *L, int index, const void *pointer) {
  vm_raw_set(L, table_at(L, index), pointer_key(pointer), value_load(L->top - 1));
  L->top--;
}

// ---- Metatables and user values ----

// This may not throw, so a table that cannot have a metatable of its own lends its stand-in.
int lua_getmetatable(lua_State *L, int index) {
  Value value = api_value(L, index);
  vm_fill(L, value);
  if (UNLIKELY(value_has_stand_in(value))) vm_try_to_replace_stand_in(L, value.as.table);
  Table *metatable = vm_metatable(L->isolate, value);
  if (metatable) api_push(L, value_table(metatable));
  return metatable != NULL;
}

int lua_setmetatable(lua_State *L, int index) {
  const Value *metatable = L->top - 1;
  vm_set_metatable(L, api_value(L, index), metatable->tag == TAG_NIL ? NULL : metatable->as.table);
  L->top--;
  return true;
}

// Those of a C type or a buffer are the VM's own.
static Value *user_value(Userdata *userdata, int number) {
  bool exists = number >= 1 && number <= userdata->user_value_count && !userdata->foreign_form &&
                !userdata_is_buffer(userdata);
  return exists ? &userdata->user_values[number - 1] : NULL;
}

int lua_getiuservalue(lua_State *L, int index, int number) {
  const Value *slot = user_value(api_slot(L, index)->as.userdata, number);
  if (slot) return api_push(L, value_load(slot));
  lua_pushnil(L);
  return LUA_TNONE;
}

int lua_setiuservalue(lua_State *L, int index, int number) {
  Userdata *userdata = api_slot(L, index)->as.userdata;
  Value *slot = user_value(userdata, number);
  Value value = api_pop(L);
  if (!slot) return false;
  value_store(slot, value);
  heap_barrier(L->isolate, &userdata->object, value, NULL);
  return true;
}
