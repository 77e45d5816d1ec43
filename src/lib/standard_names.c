#include "lib/standard_names.h"

static_assert(STANDARD_NAME_COUNT <= COUNT_OF(runtime.libraries.names), "a place for each name");
static_assert(RECORD_KIND_COUNT <= COUNT_OF(runtime.libraries.record_shapes), "and for each shape");

const char *standard_name_text(StandardName name) {
#define AS_TEXT(name) #name,
  static const char *const texts[] = {STANDARD_NAMES(AS_TEXT)};
#undef AS_TEXT
  return texts[name];
}

Value standard_name_make(lua_State *L, StandardName name) {
  const char *text = standard_name_text(name);
  String *atom = atom_intern_permanently(text, strlen(text));
  if (!atom) return string_value(L, text, strlen(text));
  STORE_RELEASE(runtime.libraries.names[name], atom);
  return value_string(atom);
}

void standard_set(lua_State *L, Table *table, StandardName name, Value value) {
  String *atom = LOAD_ACQUIRE(runtime.libraries.names[name]);
  if (LIKELY(atom && table_set_field(L->isolate, table, atom, value) == STORE_DONE)) return;
  vm_push(L, value);
  standard_name_make(L, name);
  L->top--;
  library_set(L, table, standard_name_text(name), value);
}

static COLD void fill_record(lua_State *L, Table *table, int kind, const uint8_t *names,
                             int count) {
  vm_push(L, value_table(table));
  for (int i = 0; i < count; i++)
    standard_set(L, table, names[i], value_load(L->top - 1 - count + i));
  L->top--;
  if (shape_is_dictionary(table->shape) || table->shape->count != (uint32_t)count || !count) return;
  interned_make_permanent(shape_handle(table->shape));
  STORE_RELEASE(runtime.libraries.record_shapes[kind], table->shape);
}

void standard_record(lua_State *L, int kind, const uint8_t *names, int count) {
  Table *table = vm_new_table(L, (uint32_t)count, 0);
  Shape *shape = LOAD_ACQUIRE(runtime.libraries.record_shapes[kind]);
  if (LIKELY(shape != NULL)) {
    assert(table->slot_capacity >= count);
    const Value *values = L->top - count;
    for (int i = 0; i < count; i++) cell_store(table->slots, (size_t)i, value_load(&values[i]));
    table->shape = shape;
  } else {
    fill_record(L, table, kind, names, count);
  }
  L->top -= count;
  vm_push(L, value_table(table));
}
