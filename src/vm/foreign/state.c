#include "vm/foreign/state.h"

#include "vm/allocation.h"

static const char registry_name[] = "apolune.ffi.state";

static NOINLINE Table *find_or_make_state(lua_State *L) {
  READING(L->isolate);
  Table *registry = L->isolate->registry.as.table;
  Value name = value_string(vm_new_string(L, registry_name, sizeof registry_name - 1));
  Value state = table_get(registry, name);
  if (state.tag != TAG_TABLE) {
    if (L->isolate->libraries.is_sandboxed) foreign_error(L, "the sandbox has no FFI");
    vm_push(L, name);
    state = value_table(vm_new_table(L, 0, STATE_FIRST_BASIC_TYPE));
    table_expect_items(state.as.table);
    L->top--;
    vm_raw_set(L, registry, name, state);
  }
  return L->isolate->foreign_state = vm_filled(L, state.as.table);
}

static Table *state_of(lua_State *L) {
  return LIKELY(L->isolate->foreign_state != NULL) ? L->isolate->foreign_state
                                                   : find_or_make_state(L);
}

void foreign_state_require(lua_State *L) { state_of(L); }

Value foreign_state_get(lua_State *L, int key) {
  READING(L->isolate);
  return table_get_integer(state_of(L), key);
}

void foreign_state_set(lua_State *L, int key, Value value) {
  vm_push(L, value);
  Table *state = state_of(L);
  L->top--;
  vm_raw_set_integer(L, state, key, value);
}

// The table must be reachable. `mode` is 'k' or 'v'.
static void make_weak(lua_State *L, Table *table, char mode) {
  Table *metatable = vm_new_table(L, 1, 0);
  vm_raw_set(L, metatable, value_string(runtime.strings.events[EVENT_MODE]),
             value_string(runtime.strings.single_bytes[(uint8_t)mode]));
  vm_set_metatable(L, value_table(table), metatable);
}

Table *foreign_state_table(lua_State *L, int key) {
  Value existing = foreign_state_get(L, key);
  if (LIKELY(existing.tag == TAG_TABLE)) return vm_filled(L, existing.as.table);
  Table *table = vm_new_table(L, 0, 0);
  vm_push(L, value_table(table));
  if (key == STATE_PASSING_TYPES) make_weak(L, table, 'v');
  if (key == STATE_NAMESPACE_CACHES || key == STATE_FINALIZERS) make_weak(L, table, 'k');
  L->top--;
  foreign_state_set(L, key, value_table(table));
  return table;
}

Value foreign_state_find(lua_State *L, int table_key, Value key) {
  vm_push(L, key);
  Value table = foreign_state_get(L, table_key);
  L->top--;
  if (table.tag != TAG_TABLE) return value_nil();
  READING(L->isolate);
  return table_get(vm_filled(L, table.as.table), key);
}
