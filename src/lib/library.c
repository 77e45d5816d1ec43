#include "lib/library.h"

_Static_assert(LIBRARY_COUNT <= COUNT_OF(runtime.library_shapes), "a shape for each library");

__attribute__((constructor)) static void register_builtins(void) {
#define AS_STORE(id, name) runtime.builtins[BUILTIN_##id] = builtin_##name;
  BUILTINS(AS_STORE)
#undef AS_STORE
}

// ---- Errors ----

void argument_error(lua_State *L, int number, const char *reason) {
  luaL_argerror(L, number, reason);
  UNREACHABLE();
}

void argument_type_error(lua_State *L, int number, const char *expected) {
  luaL_typeerror(L, number, expected);
  UNREACHABLE();
}

void library_error(lua_State *L, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  luaL_where(L, 1);
  lua_pushvfstring(L, format, arguments);
  va_end(arguments);
  lua_concat(L, 2);
  vm_throw(L);
}

// ---- Coercions ----

static Value coerce_to_number(lua_State *L, int number) {
  Value value = vm_to_number(argument(L, number));
  if (value.tag == TAG_NIL) argument_type_error(L, number, "number");
  return value;
}

int64_t coerce_to_integer(lua_State *L, int number) {
  int64_t integer;
  if (number_to_integer(coerce_to_number(L, number), &integer)) return integer;
  argument_error(L, number, "number has no integer representation");
}

double coerce_to_float(lua_State *L, int number) {
  return number_to_float(coerce_to_number(L, number));
}

String *coerce_to_string(lua_State *L, int number) {
  Value value = argument(L, number);
  if (!tag_is_number(value.tag)) argument_type_error(L, number, "string");
  String *string = vm_number_to_string(L, value);
  value_store(&L->base[number - 1], value_string(string));
  return string;
}

// ---- Opening ----

void library_set(lua_State *L, Table *table, const char *name, Value value) {
  size_t length = strlen(name);
  String *key = atom_find(name, length, string_hash_bytes(name, length));
  if (!key) key = atom_intern(name, length);
  if (key && table_set_field(L->isolate, table, key, value) == STORE_DONE) return;
  vm_push(L, value);
  vm_raw_set(L, table, string_value(L, name, length), value);
  L->top--;
}

static Value entry_value(const luaL_Reg *entry) {
  return entry->func ? value_c_function(entry->func) : value_nil();
}

static bool make_room_in_slots(Isolate *isolate, Table *table, size_t count) {
  while (table->slot_capacity < count) {
    if (!table_grow_slots(isolate, table)) return false;
  }
  return true;
}

void library_fill(lua_State *L, Table *table, LibraryId id, const luaL_Reg *entries, size_t count) {
  bool was_empty = table->shape->id == SHAPE_ID_EMPTY;
  Shape *shape = LOAD_ACQUIRE(runtime.library_shapes[id]);
  if (was_empty && shape && make_room_in_slots(L->isolate, table, count)) {
    for (size_t i = 0; i < count; i++) cell_store(table->slots, i, entry_value(&entries[i]));
    table->shape = shape;
    return;
  }
  for (size_t i = 0; i < count; i++)
    library_set(L, table, entries[i].name, entry_value(&entries[i]));
  if (was_empty && !shape_is_dictionary(table->shape) && table->shape->count == count) {
    STORE_RELEASE(runtime.library_shapes[id], table->shape);
  }
}

Table *library_open(lua_State *L, LibraryId id, const luaL_Reg *entries, size_t count) {
  Table *table = vm_new_table(L, (uint32_t)count, 0);
  vm_push(L, value_table(table));
  library_fill(L, table, id, entries, count);
  return table;
}
