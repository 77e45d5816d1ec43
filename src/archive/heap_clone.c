#include "archive/heap_clone.h"

#include "base/counters.h"
#include "heap/collector.h"
#include "heap/storage.h"
#include "lib/library.h"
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

// ---- C modules ----

static bool has_any_module(lua_State *L, const HeapImage *image) {
  READING(L->isolate);
  Value loaded = registry_get(L, LUA_LOADED_TABLE), preload = registry_get(L, LUA_PRELOAD_TABLE);
  FOR_EACH_NODE(index, image, GROUP_SEARCHES) {
    Value name = reference_value(image->payloads, image->nodes[index].a);
    if (raw_field(loaded, name).tag != TAG_NIL || raw_field(preload, name).tag != TAG_NIL) {
      return true;
    }
  }
  return false;
}

static Value find_searcher(lua_State *L, int64_t position) {
  READING(L->isolate);
  return raw_field(package_field(L, "searchers"), value_integer(position));
}

// Pushes what the opener returns, and records the module as `require` would. The libraries are new,
// and the heap is fresh or sealed, so their searcher of Lua files has nothing to add.
static bool open_native(lua_State *L, Value name) {
  enum { SEARCHER_OF_LUA_FILES = 2 };
  for (int64_t position = 1;; position++) {
    if (position == SEARCHER_OF_LUA_FILES) continue;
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

static bool push_natives(lua_State *L, const HeapImage *image) {
  FOR_EACH_NODE(index, image, GROUP_SEARCHES) {
    const HeapNode *node = &image->nodes[index];
    if (node->kind != NODE_NATIVE) continue;
    vm_reserve(L, LUA_MINSTACK);
    if (!open_native(L, reference_value(image->payloads, node->a))) return false;
    if (L->top[-1].tag != node->c) return false;
  }
  return true;
}

// ---- Copying ----
// Nothing from here on can collect, so the objects need no roots and, being new, no barriers. Out
// of memory they are garbage, and the collector never looks inside those.

typedef struct Clone {
  Isolate *isolate;
  const HeapImage *image;
  Payload *payloads;
} Clone;

static Value value_of(const Clone *clone, Reference reference) {
  return reference_value(clone->payloads, reference);
}

static Table *table_or_null(Value value) { return value.tag == TAG_TABLE ? value.as.table : NULL; }
static Value table_or_nil(Table *table) { return table ? value_table(table) : value_nil(); }

// Out of memory it gives nil, so the external counts as missing.
static Value find_metatable(Isolate *isolate, Value owner) {
  if (metatable_is_stand_in(vm_metatable(isolate, owner)) &&
      !stand_in_replace(isolate, owner.as.table)) {
    return value_nil();
  }
  return table_or_nil(vm_metatable(isolate, owner));
}

static Value find_external(const Clone *clone, const HeapNode *node) {
  switch (node->kind) {
    case NODE_REGISTRY: return clone->isolate->registry;
    case NODE_STRING_METATABLE: return table_or_nil(clone->isolate->metatables[LUA_TSTRING]);
    case NODE_FIELD: return raw_field(value_of(clone, node->a), value_of(clone, node->b));
    default: return find_metatable(clone->isolate, value_of(clone, node->a));
  }
}

static bool find_externals(const Clone *clone, const Value *natives) {
  const HeapImage *image = clone->image;
  FOR_EACH_NODE(index, image, GROUP_SEARCHES) {
    if (image->nodes[index].kind == NODE_NATIVE) clone->payloads[index] = natives++->as;
  }
  FOR_EACH_NODE(index, image, GROUP_EXTERNALS) {
    Value found = find_external(clone, &image->nodes[index]);
    if (found.tag != image->nodes[index].c) return false;
    clone->payloads[index] = found.as;
  }
  return true;
}

static Table *allocate_table(Isolate *isolate, const HeapNode *node, const Shape *shape) {
  Table *table = table_new(isolate, shape ? node->b : 0, node->a);
  return table && (shape || table_make_dictionary(isolate->heap, table, node->b)) ? table : NULL;
}

static bool allocate_objects(const Clone *clone) {
  const HeapImage *image = clone->image;
  Isolate *isolate = clone->isolate;
  Payload *payloads = clone->payloads;
  FOR_EACH_NODE(index, image, GROUP_SCRIPTS) {
    if (!heap_hold_owner(isolate, &((Script *)payloads[index].pointer)->owner)) return false;
  }
  FOR_EACH_NODE(index, image, GROUP_TABLES) {
    payloads[index].table = allocate_table(isolate, &image->nodes[index], payloads[index].pointer);
    if (!payloads[index].table) return false;
  }
  FOR_EACH_NODE(index, image, GROUP_UPVALUES) {
    Upvalue *upvalue = heap_allocate(isolate, KIND_UPVALUE, sizeof(Upvalue));
    if (!upvalue) return false;
    upvalue->location = &upvalue->closed;
    upvalue->closed = value_nil();
    upvalue->content = CONTENT_VARIES;
    payloads[index].pointer = upvalue;
  }
  FOR_EACH_NODE(index, image, GROUP_CLOSURES) {
    Closure *closure = closure_allocate(isolate, payloads[index].pointer);
    if (!closure) return false;
    const uint32_t *upvalues = image->words + image->nodes[index].c;
    for (int i = 0, count = closure->info->upvalue_count; i < count; i++) {
      closure->upvalues[i] = payloads[upvalues[i]].pointer;
    }
    payloads[index].closure = closure;
  }
  return true;
}

static bool fill_table(const Clone *clone, uint32_t index) {
  const HeapNode *node = &clone->image->nodes[index];
  const Reference *items = clone->image->words + node->c + 1, *pairs = items + node->a;
  Table *table = clone->payloads[index].table;
  Shape *shape = clone->image->payloads[index].pointer;
  for (size_t i = 0; i < node->a; i++) cell_store(table->array, i, value_of(clone, items[i]));
  table->array_length = node->a;
  if (shape) table->shape = shape;
  for (size_t i = 0; i < node->b; i++) {
    Value value = value_of(clone, pairs[2 * i + 1]);
    if (shape) {
      cell_store(table->slots, i, value);
    } else if (table_set(clone->isolate, table, value_of(clone, pairs[2 * i]), value) !=
               STORE_DONE) {
      return false;
    }
  }
  return true;
}

// Repeats one change that the init modules made to an external. A string key is stored as a field
// name, so that a library's table keeps a shared shape, as it did when the archive was built.
static StoreStatus apply_change(const Clone *clone, const HeapNode *node) {
  Isolate *isolate = clone->isolate;
  Value second = value_of(clone, node->b);
  if (node->kind == NODE_SET_TYPE_METATABLE) {
    isolate->metatables[node->a] = table_or_null(second);
    return STORE_DONE;
  }
  Table *table = value_of(clone, node->a).as.table;
  if (node->kind == NODE_SET_METATABLE) {
    return table_set_metatable(isolate, table, table_or_null(second));
  }
  return second.tag == TAG_STRING
             ? table_set_field(isolate, table, second.as.string, value_of(clone, node->c))
             : table_set(isolate, table, second, value_of(clone, node->c));
}

// Metatables are set once they are filled, so that their finalizers are seen.
static bool link_objects(const Clone *clone) {
  const HeapImage *image = clone->image;
  FOR_EACH_NODE(index, image, GROUP_UPVALUES) {
    Upvalue *upvalue = clone->payloads[index].pointer;
    value_store(&upvalue->closed, value_of(clone, image->nodes[index].a));
    upvalue->content = content_for_copy(image->nodes[index].b);
    upvalue_settle(upvalue);
  }
  FOR_EACH_NODE(index, image, GROUP_TABLES) {
    if (!fill_table(clone, index)) return false;
  }
  FOR_EACH_NODE(index, image, GROUP_TABLES) {
    Table *metatable = table_or_null(value_of(clone, image->words[image->nodes[index].c]));
    if (metatable && table_set_metatable(clone->isolate, clone->payloads[index].table, metatable) !=
                         STORE_DONE) {
      return false;
    }
  }
  FOR_EACH_NODE(index, image, GROUP_CHANGES) {
    if (apply_change(clone, &image->nodes[index]) != STORE_DONE) return false;
  }
  return true;
}

static bool copy(lua_State *L, const HeapImage *image, const Value *natives) {
  READING(L->isolate);
  ByteBuffer payloads = {0};
  if (!byte_buffer_append(&payloads, image->payloads, image->node_count * sizeof(Payload))) {
    vm_throw_out_of_memory(L);
  }
  Clone clone = {L->isolate, image, (Payload *)payloads.bytes};
  bool fits = find_externals(&clone, natives);
  bool has_memory = !fits || (allocate_objects(&clone) && link_objects(&clone));
  byte_buffer_free(&payloads);
  if (!has_memory) vm_throw_out_of_memory(L);
  return fits;
}

bool heap_clone(lua_State *L, const HeapImage *image) {
  int top = lua_gettop(L);
  bool is_cloned =
      !has_any_module(L, image) && push_natives(L, image) && copy(L, image, L->base + top);
  lua_settop(L, top);
  if (!is_cloned) return false;
  heap_expect_survival(L->isolate);
  uint64_t module_count = 0;
  FOR_EACH_NODE(index, image, GROUP_SEARCHES) {
    module_count += image->nodes[index].kind == NODE_MODULE;
  }
  counter_add(COUNTER_ARCHIVE_LOADED, module_count);
  counter_increment(COUNTER_ARCHIVE_HEAPS);
  return true;
}
