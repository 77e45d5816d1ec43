#include "archive/heap_clone.h"

#include "base/counters.h"
#include "heap/collector.h"
#include "heap/copies.h"
#include "lib/allowed_modules.h"
#include "lib/library.h"
#include "lib/package_library.h"
#include "lualib.h"
#include "vm/allocation.h"

static Value raw_field(Value table, Value key) {
  return table.tag == TAG_TABLE ? table_get(table.as.table, key) : value_nil();
}

Value package_field(lua_State *L, const char *name) {
  READING(L->isolate);
  Value library = raw_field(registry_get(L, LUA_LOADED_TABLE), library_name(L, LUA_LOADLIBNAME));
  return raw_field(library, library_name(L, name));
}

Value package_search_path(lua_State *L, const char *name) {
  READING(L->isolate);
  if (!L->isolate->libraries.is_sandboxed) return package_field(L, name);
  return raw_field(registry_get(L, REGISTRY_ALLOWED_MODULES), library_name(L, name));
}

// ---- Modules ----

static bool may_take_modules(lua_State *L, const ArchivedHeap *heap) {
  READING(L->isolate);
  Value loaded = registry_get(L, LUA_LOADED_TABLE), preload = registry_get(L, LUA_PRELOAD_TABLE);
  FOR_EACH_SEARCH(search, heap) {
    Value name = image_constant(&heap->image, search->a);
    if (raw_field(loaded, name).tag != TAG_NIL || raw_field(preload, name).tag != TAG_NIL ||
        (search->kind != HEAP_STEP_ABSENT && !module_is_allowed(L, name.as.string->bytes))) {
      return false;
    }
  }
  return true;
}

static Value find_searcher(lua_State *L, int64_t position) {
  READING(L->isolate);
  return raw_field(package_field(L, "searchers"), value_integer(position));
}

// Pushes what the opener returns, and records the module as `require` would. The libraries are new,
// and the heap is fresh or sealed, so their searcher of Lua files has nothing to add.
static bool open_native(lua_State *L, Value name) {
  for (int64_t position = 1;; position++) {
    if (position == SEARCHER_SOURCE) continue;
    Value searcher = find_searcher(L, position);
    if (searcher.tag == TAG_NIL) return false;
    vm_push(L, searcher);
    vm_push(L, name);
    lua_call(L, 1, 2);
    if (lua_isfunction(L, -2)) break;
    lua_pop(L, 2);
  }
  if (!lua_iscfunction(L, -2)) return false;
  vm_push(L, name);
  lua_insert(L, -2);
  lua_call(L, 2, 1);
  if (lua_isnil(L, -1)) return true;
  vm_raw_set(L, registry_table(L, LUA_LOADED_TABLE), name, value_load(L->top - 1));
  return true;
}

static bool push_natives(lua_State *L, const ArchivedHeap *heap) {
  FOR_EACH_SEARCH(search, heap) {
    if (search->kind != HEAP_STEP_NATIVE) continue;
    vm_reserve(L, LUA_MINSTACK);
    if (!open_native(L, image_constant(&heap->image, search->a))) return false;
    if (L->top[-1].tag != reference_tag(search->c)) return false;
  }
  return true;
}

// ---- Copying ----
// Nothing from here on can collect, so the copies need no roots.

static void require_memory(lua_State *L, bool has_memory) {
  if (!has_memory) vm_throw_out_of_memory(L);
}

static Value value_of(lua_State *L, Reference reference) {
  Value value;
  require_memory(L, copies_get(L->isolate, reference, &value));
  return value;
}

static Table *metatable_of(lua_State *L, Reference reference) {
  Value value;
  require_memory(L, copies_get_filled(L->isolate, reference, &value));
  return value.tag == TAG_TABLE ? value.as.table : NULL;
}

static Value table_or_nil(Table *table) { return table ? value_table(table) : value_nil(); }

static Value find_metatable(lua_State *L, Value owner) {
  require_memory(L, !value_has_stand_in(owner) || stand_in_replace(L->isolate, owner.as.table));
  return table_or_nil(vm_metatable(L->isolate, owner));
}

static Value find_external(lua_State *L, const HeapStep *step) {
  switch (step->kind) {
    case HEAP_STEP_REGISTRY: return L->isolate->registry;
    case HEAP_STEP_STRING_METATABLE: return table_or_nil(L->isolate->metatables[LUA_TSTRING]);
    case HEAP_STEP_FIELD: return raw_field(value_of(L, step->a), value_of(L, step->b));
    default: return find_metatable(L, value_of(L, step->a));
  }
}

static bool give_externals(lua_State *L, const ArchivedHeap *heap, const Value *natives) {
  FOR_EACH_SEARCH(search, heap) {
    if (search->kind != HEAP_STEP_NATIVE) continue;
    Value result = value_load(natives++);
    if (reference_is_node(search->c)) require_memory(L, copies_give(L->isolate, search->c, result));
  }
  for (const HeapStep *step = heap->externals; step < heap->changes; step++) {
    Value found = find_external(L, step);
    if (found.tag != reference_tag(step->c)) return false;
    require_memory(L, copies_give(L->isolate, step->c, found));
  }
  return true;
}

// Repeats one change that the init modules made to an external. A string key is stored as a field
// name, so that a library's table keeps a shared shape, as it did when the archive was built.
static StoreStatus apply_change(lua_State *L, const HeapStep *step) {
  Isolate *isolate = L->isolate;
  if (step->kind == HEAP_STEP_SET_TYPE_METATABLE) {
    isolate->metatables[step->a] = metatable_of(L, step->b);
    return STORE_DONE;
  }
  Table *table = value_of(L, step->a).as.table;
  if (step->kind == HEAP_STEP_SET_METATABLE) {
    return table_set_metatable(isolate, table, metatable_of(L, step->b));
  }
  Value key = value_of(L, step->b), value = value_of(L, step->c);
  return key.tag == TAG_STRING ? table_set_field(isolate, table, key.as.string, value)
                               : table_set(isolate, table, key, value);
}

static bool copy(lua_State *L, ArchivedHeap *heap, const Value *natives) {
  READING(L->isolate);
  require_memory(L, copies_open(L->isolate, &heap->image));
  if (!give_externals(L, heap, natives)) return false;
  require_memory(L, copies_make_prompt_nodes(L->isolate));
  copies_watch_finalizers(L->isolate);
  for (uint32_t i = 0; i < heap->header->change_count; i++) {
    require_memory(L, apply_change(L, &heap->changes[i]) == STORE_DONE);
  }
  return true;
}

bool heap_clone(lua_State *L, ArchivedHeap *heap) {
  int top = lua_gettop(L);
  bool is_cloned =
      may_take_modules(L, heap) && push_natives(L, heap) && copy(L, heap, L->base + top);
  lua_settop(L, top);
  if (!is_cloned) return false;
  heap_expect_survival(L->isolate);
  uint64_t module_count = 0;
  FOR_EACH_SEARCH(search, heap) module_count += search->kind == HEAP_STEP_MODULE;
  counter_add(COUNTER_ARCHIVE_LOADED, module_count);
  counter_increment(COUNTER_ARCHIVE_HEAPS);
  return true;
}
