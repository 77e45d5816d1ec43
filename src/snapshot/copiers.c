// The copiers are in the registry, where a sandbox cannot reach them and a snapshot keeps them.
#include "snapshot/copiers.h"

#include "lib/io_library.h"
#include "lib/library.h"
#include "model/buffer.h"
#include "vm/foreign/addresses.h"
#include "vm/foreign/types.h"

// From each metatable to a list of its two functions, as light userdata.
#define REGISTRY_COPIERS "apolune.copiers"
enum { COPIER_COPY = 1, COPIER_RELEASE };

void apolune_setcopier(lua_State *L, int index, apolune_Copy copy, apolune_Release release) {
  index = lua_absindex(L, index);
  luaL_checkstack(L, 4, NULL);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, REGISTRY_COPIERS);
  lua_pushvalue(L, index);
  lua_createtable(L, COPIER_RELEASE, 0);
  lua_pushlightuserdata(L, (void *)copy);
  lua_rawseti(L, -2, COPIER_COPY);
  lua_pushlightuserdata(L, (void *)release);
  lua_rawseti(L, -2, COPIER_RELEASE);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

static Table *find_in_registry(lua_State *L, const char *name) {
  Value value = registry_get(L, name);
  return value.tag == TAG_TABLE ? vm_filled(L, value.as.table) : NULL;
}

CopierTables copier_tables(lua_State *L) {
  READING(L->isolate);
  CopierTables tables = {find_in_registry(L, REGISTRY_COPIERS), NULL};
  tables.file_metatable = find_in_registry(L, LUA_FILEHANDLE);
  Value pair[2];
  for (TablePosition at = 0; tables.copiers && (at = table_next(tables.copiers, at, pair));) {
    vm_fill(L, pair[1]);
  }
  return tables;
}

static void *function_in(const Table *list, int position) {
  Value function = table_get_integer(list, position);
  return function.tag == TAG_LIGHT_USERDATA ? function.as.pointer : NULL;
}

// A function comes from a namespace, whose library the snapshot holds.
static const char *why_c_data_is_unfit(Userdata *data) {
  if (foreign_kind(data->foreign_type) == FOREIGN_KIND_FUNCTION) return NULL;
  return foreign_holds_address(data) ? "is C data that holds a pointer" : NULL;
}

const char *copier_find(CopierTables tables, Userdata *userdata, Copier *copier) {
  *copier = (Copier){0};
  if (userdata_is_buffer(userdata)) {
    return buffer_borrows_c_data(buffer_of(userdata)) ? "is a buffer that refers to C data" : NULL;
  }
  if (userdata->foreign_form) return why_c_data_is_unfit(userdata);
  Table *metatable = userdata->metatable;
  if (!metatable) return "is a userdata with no metatable";
  Value list = tables.copiers ? table_get(tables.copiers, value_table(metatable)) : value_nil();
  if (list.tag == TAG_TABLE) {
    copier->copy = (apolune_Copy)function_in(list.as.table, COPIER_COPY);
    copier->release = (apolune_Release)function_in(list.as.table, COPIER_RELEASE);
    return NULL;
  }
  if (metatable != tables.file_metatable || userdata->size_bytes < sizeof(luaL_Stream)) {
    return "is a userdata with no copier";
  }
  return io_handle_is_inert(userdata_bytes(userdata)) ? NULL : "is an open file";
}
