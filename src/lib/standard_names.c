#include "lib/standard_names.h"

static_assert(STANDARD_NAME_COUNT <= COUNT_OF(runtime.libraries.names), "a place for each name");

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
