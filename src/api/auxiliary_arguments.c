// Checking the arguments of a C function.
#include "api/auxiliary.h"
#include "api/debug.h"
#include "heap/strings.h"

int luaL_argerror(lua_State *L, int position, const char *problem) {
  lua_Debug frame;
  if (!lua_getstack(L, 0, &frame)) return luaL_error(L, "bad argument #%d (%s)", position, problem);

  lua_getinfo(L, DIALECT_COUNTS_EXTRA_ARGUMENTS ? "nt" : "n", &frame);
  const char *name = frame.name ? frame.name : auxiliary_push_exported_name(L, &frame);
  int extra_count = debug_extra_argument_count(&frame);
  if (DIALECT_COUNTS_EXTRA_ARGUMENTS && position <= extra_count) {
    return luaL_error(L, "bad extra argument #%d to '%s' (%s)", position, name ? name : "?",
                      problem);
  }
  position -= extra_count;
  // The programmer of `object:method(x)` counts x as the first argument.
  int hidden_count = strcmp(frame.namewhat, "method") == 0;
  if (hidden_count && position == 1)
    return luaL_error(L, "calling '%s' on bad self (%s)", name, problem);
  return luaL_error(L, "bad argument #%d to '%s' (%s)", position - hidden_count, name ? name : "?",
                    problem);
}

int luaL_typeerror(lua_State *L, int position, const char *expected) {
  int type = lua_type(L, position);
  const char *actual = type == LUA_TLIGHTUSERDATA ? "light userdata" : lua_typename(L, type);
  if (value_is_foreign(api_value(L, position))) actual = runtime.strings.results[TEXT_CDATA]->bytes;
  if (luaL_getmetafield(L, position, "__name") == LUA_TSTRING) actual = lua_tostring(L, -1);
  return luaL_argerror(L, position, lua_pushfstring(L, "%s expected, got %s", expected, actual));
}

static ALWAYS_INLINE int type_at(lua_State *L, int position) {
  const Value *slot = api_slot(L, position);
  return LIKELY(slot != NULL) ? tag_public_type(slot->tag) : LUA_TNONE;
}

static ALWAYS_INLINE bool is_omitted(lua_State *L, int position) {
  return api_value(L, position).tag == TAG_NIL;
}

void luaL_checktype(lua_State *L, int position, int type) {
  if (UNLIKELY(type_at(L, position) != type)) luaL_typeerror(L, position, lua_typename(L, type));
}

void luaL_checkany(lua_State *L, int position) {
  if (UNLIKELY(type_at(L, position) == LUA_TNONE)) luaL_argerror(L, position, "value expected");
}

void luaL_checkstack(lua_State *L, int count, const char *purpose) {
  if (LIKELY(lua_checkstack(L, count))) return;
  luaL_error(L, purpose ? "stack overflow (%s)" : "stack overflow", purpose);
}

// ---- Numbers and strings ----

static NOINLINE lua_Integer coerce_to_integer(lua_State *L, int position) {
  int converted;
  lua_Integer integer = lua_tointegerx(L, position, &converted);
  if (converted) return integer;
  return lua_isnumber(L, position)
             ? luaL_argerror(L, position, "number has no integer representation")
             : luaL_typeerror(L, position, "number");
}

lua_Integer luaL_checkinteger(lua_State *L, int position) {
  const Value *slot = api_slot(L, position);
  if (LIKELY(slot && slot->tag == TAG_INTEGER)) return slot->as.integer;
  return coerce_to_integer(L, position);
}

lua_Integer luaL_optinteger(lua_State *L, int position, lua_Integer fallback) {
  return is_omitted(L, position) ? fallback : luaL_checkinteger(L, position);
}

static NOINLINE lua_Number coerce_to_float(lua_State *L, int position) {
  int converted;
  lua_Number number = lua_tonumberx(L, position, &converted);
  return converted ? number : luaL_typeerror(L, position, "number");
}

lua_Number luaL_checknumber(lua_State *L, int position) {
  const Value *slot = api_slot(L, position);
  if (LIKELY(slot && slot->tag == TAG_FLOAT)) return slot->as.number;
  if (LIKELY(slot && slot->tag == TAG_INTEGER)) return (lua_Number)slot->as.integer;
  return coerce_to_float(L, position);
}

lua_Number luaL_optnumber(lua_State *L, int position, lua_Number fallback) {
  return is_omitted(L, position) ? fallback : luaL_checknumber(L, position);
}

static NOINLINE const char *coerce_to_string(lua_State *L, int position, size_t *length) {
  if (!lua_isstring(L, position)) luaL_typeerror(L, position, "string");
  return lua_tolstring(L, position, length);
}

const char *luaL_checklstring(lua_State *L, int position, size_t *length) {
  const Value *slot = api_slot(L, position);
  if (UNLIKELY(!slot || slot->tag != TAG_STRING)) return coerce_to_string(L, position, length);
  if (length) *length = slot->as.string->length;
  return api_text(L, slot->as.string);
}

const char *luaL_optlstring(lua_State *L, int position, const char *fallback, size_t *length) {
  if (!is_omitted(L, position)) return luaL_checklstring(L, position, length);
  if (length) *length = fallback ? strlen(fallback) : 0;
  return fallback;
}

int luaL_checkoption(lua_State *L, int position, const char *fallback,
                     const char *const choices[]) {
  const char *word = fallback && is_omitted(L, position) ? fallback : luaL_checkstring(L, position);
  const char *const *choice = choices;
  while (*choice && strcmp(*choice, word) != 0) choice++;
  if (!*choice) luaL_argerror(L, position, lua_pushfstring(L, "invalid option '%s'", word));
  return (int)(choice - choices);
}

// ---- Userdata ----

// Where the registry was last found to have this metatable.
static ALWAYS_INLINE uint8_t *slot_hint(Isolate *isolate, const Table *metatable) {
  uint8_t *hints = isolate->metatable_slots;
  return &hints[key_hash_bits((uintptr_t)metatable) % COUNT_OF(isolate->metatable_slots)];
}

// The length tells a string that has a zero inside.
static ALWAYS_INLINE bool short_string_spells(const String *string, const char *text) {
  return strcmp(string->bytes, text) == 0 && strlen(text) == string->length;
}

// True proves that the registry has `metatable` under `type_name`. Every method of a C module asks,
// and this needs no string for the name and no probe.
static ALWAYS_INLINE bool is_registered_at_hint(Isolate *isolate, const Table *metatable,
                                                const char *type_name) {
  const Table *registry = isolate->registry.as.table;
  size_t slot = *slot_hint(isolate, metatable);
  if (slot >= registry->shape->count || *cell_tag(registry->slots, slot) != TAG_TABLE ||
      registry->slots[slot].table != metatable) {
    return false;
  }
  const Key *key = &registry->shape->keys[slot];
  return key_tag(key) == TAG_STRING && string_is_short(key->as.string) &&
         short_string_spells(key->as.string, type_name);
}

static NOINLINE void *compare_metatables(lua_State *L, int index, const char *type_name) {
  if (!lua_isuserdata(L, index) || !lua_getmetatable(L, index)) return NULL;
  luaL_getmetatable(L, type_name);
  bool matches = lua_rawequal(L, -2, -1);
  lua_pop(L, 2);
  return matches ? lua_touserdata(L, index) : NULL;
}

static NOINLINE void *test_by_name(lua_State *L, int position, const char *type_name) {
  Value value = api_value(L, position);
  const Table *registry = L->isolate->registry.as.table;
  String *key = value.tag == TAG_USERDATA ? string_from_c(L->isolate, type_name) : NULL;
  if (key) string_hash(key);
  int32_t slot = key ? shape_find_string(registry->shape, key) : SLOT_ABSENT;
  if (slot == SLOT_ABSENT || *cell_tag(registry->slots, (size_t)slot) != TAG_TABLE)
    return compare_metatables(L, position, type_name);
  const Table *wanted = registry->slots[slot].table;
  if (slot <= UINT8_MAX) *slot_hint(L->isolate, wanted) = (uint8_t)slot;
  return value.as.userdata->metatable == wanted ? userdata_bytes(value.as.userdata) : NULL;
}

static ALWAYS_INLINE void *test_userdata(lua_State *L, int position, const char *type_name) {
  const Value *slot = api_slot(L, position);
  if (!slot || slot->tag != TAG_USERDATA)
    return slot && slot->tag == TAG_LIGHT_USERDATA ? test_by_name(L, position, type_name) : NULL;
  Userdata *userdata = slot->as.userdata;
  if (LIKELY(is_registered_at_hint(L->isolate, userdata->metatable, type_name)))
    return userdata_bytes(userdata);
  return test_by_name(L, position, type_name);
}

void *luaL_testudata(lua_State *L, int position, const char *type_name) {
  return test_userdata(L, position, type_name);
}

void *luaL_checkudata(lua_State *L, int position, const char *type_name) {
  void *bytes = test_userdata(L, position, type_name);
  if (UNLIKELY(!bytes)) luaL_typeerror(L, position, type_name);
  return bytes;
}
