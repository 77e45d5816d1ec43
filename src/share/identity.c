#include "share/identity.h"

#include "heap/copies.h"
#include "heap/strings.h"
#include "heap/table.h"
#include "model/foreign.h"

#define REGISTRY_HANDLES "apolune.handles"

// The table is its own metatable. Nothing here collects, so nothing needs a root meanwhile.
static Table *handles_by_owner(Isolate *isolate) {
  Table *registry = isolate->registry.as.table;
  String *name = string_from_c(isolate, REGISTRY_HANDLES);
  if (!name) return NULL;
  Value existing = table_get_string(registry, name);
  if (value_is_blank(existing) && !copies_fill(isolate, existing.as.table)) return NULL;
  if (existing.tag == TAG_TABLE) return existing.as.table;
  Table *handles = table_new(isolate, 0, 0);
  Value weak_values = value_string(runtime.strings.single_bytes['v']);
  bool is_made = handles &&
                 table_set_string(isolate, handles, runtime.strings.events[EVENT_MODE],
                                  weak_values) == STORE_DONE &&
                 table_set_metatable(isolate, handles, handles) == STORE_DONE &&
                 table_set_string(isolate, registry, name, value_table(handles)) == STORE_DONE;
  return is_made ? handles : NULL;
}

// An entry may be for an earlier owner at the same address, but then its handle is empty.
Userdata *identity_handle(Isolate *isolate, Owner *owner, Table *metatable) {
  Table *handles = handles_by_owner(isolate);
  if (!handles) return NULL;
  Value key = value_pointer(TAG_LIGHT_USERDATA, owner), known = table_get(handles, key);
  if (handle_owner(known, metatable) == owner) return known.as.userdata;
  Userdata *handle = heap_allocate(isolate, TAG_USERDATA, sizeof *handle + sizeof(Owner *));
  if (!handle) return NULL;
  handle->user_value_count = 0;
  handle->foreign_form = FOREIGN_NONE;
  handle->is_buffer = false;
  handle->metatable = metatable;
  handle->size_bytes = sizeof(Owner *);
  *handle_slot(handle) = NULL;
  StoreStatus status = table_set(isolate, handles, key, value_pointer(TAG_USERDATA, handle));
  return status == STORE_DONE ? handle : NULL;
}
