// Opens `apolune.buffer`, and makes buffers and their metatable.
#include "lib/buffer/library.h"

#include "heap/copies.h"
#include "vm/allocation.h"

// ---- The metatable ----

#define REGISTRY_BUFFER_METATABLE "apolune.buffer"

static const luaL_Reg methods[] = {
    {"put", builtin_buffer_put},
    {"putf", builtin_buffer_putf},
    {"get", builtin_buffer_get},
    {"skip", builtin_buffer_skip},
    {"reset", builtin_buffer_reset},
    {"set", builtin_buffer_set},
    {"tostring", builtin_buffer_tostring},
    {"free", buffer_method_free},
    {"encode", buffer_method_encode},
    {"decode", buffer_method_decode},
    {"reserve", buffer_method_reserve},
    {"commit", buffer_method_commit},
    {"ref", buffer_method_ref},
    {"putcdata", buffer_method_putcdata},
};

static String *try_name(Isolate *isolate, const char *text) {
  String *atom = atom_intern_permanently(text, strlen(text));
  return atom ? atom : string_from_c(isolate, text);
}

static bool try_set(Isolate *isolate, Table *table, const char *text, Value value) {
  String *name = try_name(isolate, text);
  return name && table_set_field(isolate, table, name, value) == STORE_DONE;
}

// It needs no __len, since the VM knows the length of a buffer as it does that of a string.
static Table *try_to_make_metatable(Isolate *isolate) {
  Table *index = table_new(isolate, COUNT_OF(methods), 0), *metatable = table_new(isolate, 5, 0);
  String *name = try_name(isolate, "buffer");
  if (!index || !metatable || !name) return NULL;
  for (const luaL_Reg *method = methods; method < methods + COUNT_OF(methods); method++) {
    if (!try_set(isolate, index, method->name, value_c_function(method->func))) return NULL;
  }
  bool is_made =
      try_set(isolate, metatable, "__index", value_table(index)) &&
      try_set(isolate, metatable, "__name", value_string(name)) &&
      try_set(isolate, metatable, "__metatable", value_string(name)) &&
      try_set(isolate, metatable, "__tostring", value_c_function(builtin_buffer_tostring)) &&
      try_set(isolate, metatable, "__concat", value_c_function(buffer_concatenate)) &&
      try_set(isolate, isolate->registry.as.table, REGISTRY_BUFFER_METATABLE,
              value_table(metatable));
  return is_made ? metatable : NULL;
}

Table *buffer_try_metatable(Isolate *isolate) {
  String *key = string_from_c(isolate, REGISTRY_BUFFER_METATABLE);
  if (!key) return NULL;
  Value known = table_get_string(isolate->registry.as.table, key);
  if (known.tag != TAG_TABLE) return try_to_make_metatable(isolate);
  return !value_is_blank(known) || copies_fill(isolate, known.as.table) ? known.as.table : NULL;
}

static Table *require_metatable(lua_State *L) {
  READING(L->isolate);
  return ALLOCATE_OR_THROW(L, buffer_try_metatable(L->isolate));
}

// ---- buffer.new ----

// Reads one list of the options, which are argument `number`, into that user value. The program's
// own table is left as it is. An entry that is false only keeps its position taken.
static void read_dictionary(lua_State *L, Userdata *userdata, int number, const char *option,
                            Tag entry_tag, int user_value) {
  READING(L->isolate);
  Value list = table_get(check_table(L, number), library_name(L, option));
  if (list.tag == TAG_NIL) return;
  check_argument(L, list.tag == TAG_TABLE, number, "bad options table");
  vm_push(L, list);
  vm_fill(L, list);
  Value dictionary = value_table(vm_new_table(L, 0, 0));
  value_store(&userdata->user_values[user_value], dictionary);
  heap_barrier(L->isolate, &userdata->object, dictionary, NULL);
  for (int64_t position = 1;; position++) {
    Value entry = table_get_integer(list.as.table, position);
    if (entry.tag == TAG_NIL) break;
    check_argument(L, entry.tag == entry_tag || entry.tag == TAG_FALSE, number,
                   "bad options table");
    vm_raw_set_integer(L, dictionary.as.table, position, entry);
    if (entry.tag == entry_tag && table_get(dictionary.as.table, entry).tag == TAG_NIL) {
      vm_raw_set(L, dictionary.as.table, entry, value_integer(position));
    }
  }
  L->top--;
}

static int buffer_create(lua_State *L) {
  keep_arguments(L, 2);
  int options = argument_is(L, 1, TAG_TABLE) ? 1 : 2;
  size_t size_bytes = options == 1 || argument_is_absent_or_nil(L, 1) ? 0 : check_byte_count(L, 1);
  Table *metatable = require_metatable(L);
  Buffer *buffer = ALLOCATE_OR_THROW(L, buffer_new(L->isolate, metatable));
  Userdata *userdata = buffer_userdata(buffer);
  vm_push(L, value_pointer(TAG_USERDATA, userdata));
  if (!argument_is_absent_or_nil(L, options)) {
    read_dictionary(L, userdata, options, "dict", TAG_STRING, BUFFER_STRINGS);
    read_dictionary(L, userdata, options, "metatable", TAG_TABLE, BUFFER_METATABLES);
  }
  buffer_require_room(L, buffer, size_bytes);
  vm_poll(L);
  return 1;
}

// ---- Opening ----

static const luaL_Reg functions[] = {
    {"new", buffer_create}, {"encode", buffer_encode}, {"decode", buffer_decode}};

// An archived heap can refer only to C functions that an opener has left in the state. So the
// metatable is made now.
int buffer_open(lua_State *L) {
  require_metatable(L);
  LIBRARY_OPEN(L, LIBRARY_BUFFER, functions);
  return 1;
}
