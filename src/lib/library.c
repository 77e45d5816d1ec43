#include "lib/library.h"

#include "api/index.h"
#include "base/counters.h"
#include "heap/string_views.h"
#include "lib/direct.h"
#include "vm/allocation.h"
#include "vm/stack.h"

_Static_assert(LIBRARY_COUNT <= COUNT_OF(runtime.libraries.shapes), "a shape for each library");

LIBRARY_HELPERS(AS_HELPER_CHECK)

__attribute__((constructor(OUTERMOST_PRIORITY))) static void register_builtins(void) {
#define AS_STORE(id, function, result, parameters, effects, name, ...) \
  callee_id_register(BUILTIN_##id, builtin_##name);
  BUILTINS(AS_STORE)
#undef AS_STORE
#define AS_STORE(id, function, ...) \
  runtime.libraries.helpers[HELPER_##id] = (void (*)(void))(function);
  LIBRARY_HELPERS(AS_STORE)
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
  api_push(L, value_string(vm_format(L, format, arguments)));
  va_end(arguments);
  lua_concat(L, 2);
  vm_throw(L);
}

// ---- Coercions ----

static Value coerce_to_number(lua_State *L, int number) {
  Value value = direct_tonumber(argument(L, number));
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
  if (!tag_is_text(value.tag)) argument_type_error(L, number, "string");
  String *string = value.tag == TAG_STRING
                       ? vm_new_string(L, string_bytes(value.as.string), value.as.string->length)
                       : vm_number_to_string(L, value);
  value_store(&L->base[number - 1], value_string(string));
  return string;
}

const char *terminate_view(lua_State *L, StringView *view) {
  return ALLOCATE_OR_THROW(L, string_view_terminate(L->isolate, view));
}

// ---- Results ----

int return_failure(lua_State *L) {
  stack_insert(L, L->top - 1, value_nil());
  return 2;
}

static int count_results(lua_State *L, int status, lua_KContext slots_below) {
  (void)status;
  return argument_count(L) - (int)slots_below;
}

int return_call(lua_State *L, int count, int result_count) {
  lua_KContext slots_below = argument_count(L) - count - 1;
  lua_callk(L, count, result_count, slots_below, count_results);
  return count_results(L, LUA_OK, slots_below);
}

// ---- Standard names ----

Value library_name(lua_State *L, const char *name) {
  size_t length = strlen(name);
  String *atom = atom_intern_permanently(name, length);
  return atom ? value_string(atom) : string_value(L, name, length);
}

Value registry_get(lua_State *L, const char *name) {
  String *key = ALLOCATE_OR_THROW(L, string_from_c(L->isolate, name));
  return table_get_string(L->isolate->registry.as.table, key);
}

Table *registry_table(lua_State *L, const char *name) {
  Value existing = registry_get(L, name);
  if (existing.tag == TAG_TABLE) return vm_filled(L, existing.as.table);
  Table *table = vm_new_table(L, 0, 0);
  library_set(L, L->isolate->registry.as.table, name, value_table(table));
  return table;
}

// ---- Opening ----

void library_set(lua_State *L, Table *table, const char *name, Value value) {
  vm_push(L, value);
  Value key = library_name(L, name);
  if (table_set_field(L->isolate, table, key.as.string, value) != STORE_DONE) {
    vm_raw_set(L, table, key, value);
  }
  L->top--;
}

static Value entry_value(const luaL_Reg *entry) {
  return entry->func ? value_c_function(entry->func) : value_nil();
}

void library_reserve(lua_State *L, Table *table, size_t count) {
  ALLOCATE_OR_THROW(L, table_reserve_slots(L->isolate, vm_filled(L, table), count));
}

void library_fill(lua_State *L, Table *table, LibraryId id, const luaL_Reg *entries, size_t count) {
  library_reserve(L, table, count);
  bool was_empty = table->shape->id == SHAPE_ID_EMPTY;
  Shape *shape = LOAD_ACQUIRE(runtime.libraries.shapes[id]);
  if (was_empty && shape) {
    for (size_t i = 0; i < count; i++) cell_store(table->slots, i, entry_value(&entries[i]));
    table->shape = shape;
    return;
  }
  for (size_t i = 0; i < count; i++) {
    // A reserved name may have a value already, as when the base library is opened last.
    if (entries[i].func || was_empty)
      library_set(L, table, entries[i].name, entry_value(&entries[i]));
  }
  if (was_empty && !shape_is_dictionary(table->shape) && table->shape->count == count) {
    interned_make_permanent(shape_handle(table->shape));
    STORE_RELEASE(runtime.libraries.shapes[id], table->shape);
  }
  counter_increment(COUNTER_LIBRARIES_BUILT);
}

Table *library_open(lua_State *L, LibraryId id, const luaL_Reg *entries, size_t count) {
  Table *table = vm_new_table(L, 0, 0);
  vm_push(L, value_table(table));
  library_fill(L, table, id, entries, count);
  return table;
}
