// The C API: shared tables.
#include "api/index.h"
#include "apolune.h"
#include "share/names.h"
#include "share/patch.h"

// Hosts hand these what scripts gave them, so types are checked here, unlike in the standard API.
static Table *table_at(lua_State *L, int index, const char *role) {
  Value value = api_value(L, index);
  if (value.tag != TAG_TABLE) vm_error(L, "%s must be a table", role);
  return vm_filled(L, value.as.table);
}

void apolune_publish(lua_State *L, const char *name) {
  if (L->top[-1].tag == TAG_NIL) return names_withdraw(name);
  READING(L->isolate);
  names_publish(L, name, table_at(L, -1, "what is published"));
  value_copy(L->top - 2, L->top - 1);
  L->top--;
  vm_poll(L);
}

int apolune_shared(lua_State *L, const char *name) {
  READING(L->isolate);
  names_find(L, name);
  vm_poll(L);
  return tag_public_type(L->top[-1].tag);
}

void apolune_patch(lua_State *L, int index, int changes, int removals) {
  READING(L->isolate);
  Table *table = table_at(L, index, "what is patched");
  if (!(table->object.marks & MARK_SHARED)) vm_error(L, "cannot patch a table that is not shared");
  patch_apply(L, table, table_at(L, changes, "the changes"),
              removals ? table_at(L, removals, "the removals") : NULL);
  vm_poll(L);
}
