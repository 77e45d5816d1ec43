// The walk is breadth first, with the list of nodes as its queue. So a long chain needs no stack,
// and the path that an error gives to a value is a shortest one. Nothing here polls, so nothing is
// collected.
#include "archiver/capture.h"

#include <stdlib.h>

#include "archive/heap_clone.h"
#include "lib/library.h"
#include "lualib.h"
#include "model/script.h"
#include "vm/allocation.h"

typedef enum { HOP_ROOT, HOP_FIELD, HOP_KEY, HOP_METATABLE, HOP_UPVALUE } HopKind;

// How the walk came to a value.
typedef struct Hop {
  HopKind kind;
  uint32_t from;  // a node
  Value key;      // of a field; the name of an upvalue or a root
} Hop;

// What is kept beside each node.
typedef struct Visit {
  void *object;
  Hop hop;
} Visit;

typedef struct HeapCapture {
  lua_State *L;
  const Externals *externals;
  Table *indexes;    // from a value to its node
  Table *addresses;  // from the address of an upvalue or a script to its node
  Table *natives;    // from the number of a search to its node
  ByteBuffer nodes;
  ByteBuffer visits;
  ByteBuffer words;
  ByteBuffer text;
  size_t refusal_count;
} HeapCapture;

static uint32_t node_count(const HeapCapture *capture) {
  return (uint32_t)(capture->nodes.size_bytes / sizeof(HeapNode));
}
static uint32_t word_count(const HeapCapture *capture) {
  return (uint32_t)(capture->words.size_bytes / sizeof(uint32_t));
}
static HeapNode *node_at(const HeapCapture *capture, uint32_t index) {
  return (HeapNode *)capture->nodes.bytes + index;
}
static Visit visit_at(const HeapCapture *capture, uint32_t index) {
  return ((const Visit *)capture->visits.bytes)[index];
}

static uint32_t add_node(HeapCapture *capture, HeapNode node, Visit visit) {
  buffer_add(&capture->nodes, &node, sizeof node);
  buffer_add(&capture->visits, &visit, sizeof visit);
  return node_count(capture) - 1;
}

static Value address_of(void *object) { return value_pointer(TAG_LIGHT_USERDATA, object); }

static uint32_t remember_address(const HeapCapture *capture, void *object, uint32_t index) {
  vm_raw_set(capture->L, capture->addresses, address_of(object), value_integer(index));
  return index;
}

static Hop root(const HeapCapture *capture, const char *name) {
  return (Hop){HOP_ROOT, 0, string_value(capture->L, name, strlen(name))};
}

// ---- Refusals ----

static char *describe_hop(Hop hop, const char *rest) {
  Value key = hop.key;
  const char *name =
      key.tag == TAG_STRING && !string_is_view(key.as.string) ? key.as.string->bytes : "?";
  switch (hop.kind) {
    case HOP_ROOT: return text_format("%s%s", name, rest);
    case HOP_KEY: return text_format("<key>%s", rest);
    case HOP_METATABLE: return text_format("<metatable>%s", rest);
    case HOP_UPVALUE: return text_format("<upvalue %s>%s", name, rest);
    default: break;
  }
  if (key.tag == TAG_INTEGER) return text_format("[%lld]%s", (long long)key.as.integer, rest);
  if (key.tag != TAG_STRING) {
    return text_format("[%s]%s", lua_typename(NULL, tag_public_type(key.tag)), rest);
  }
  return strpbrk(name, ". -") ? text_format("[\"%s\"]%s", name, rest)
                              : text_format(".%s%s", name, rest);
}

static Reference refuse(HeapCapture *capture, const char *what, Hop hop) {
  enum { REPORT_LIMIT = 20, HOP_LIMIT = 100 };
  if (capture->refusal_count++ >= REPORT_LIMIT) return TAG_NIL;
  char *way = describe_hop(hop, "");
  for (int count = 0; hop.kind != HOP_ROOT; count++) {
    hop = count < HOP_LIMIT ? visit_at(capture, hop.from).hop : root(capture, "...");
    char *longer = describe_hop(hop, way);
    free(way);
    way = longer;
  }
  complain("cannot archive %s at %s", what, way);
  free(way);
  return TAG_NIL;
}

// ---- Values ----

static Reference refer(HeapCapture *capture, Value value, Hop hop);

static uint32_t add_string(HeapCapture *capture, String *string) {
  HeapNode node = {NODE_STRING, (uint32_t)capture->text.size_bytes, (uint32_t)string->length, 0};
  buffer_add(&capture->text, string_bytes(string), string->length);
  buffer_add(&capture->text, "", 1);
  return add_node(capture, node, (Visit){0});
}

static Reference refer_to_string(HeapCapture *capture, String *string) {
  return refer(capture, value_string(string), (Hop){0});
}

static uint32_t add_external(HeapCapture *capture, Value value, const Table *origin) {
  NodeKind kind = (NodeKind)table_get_integer(origin, ORIGIN_KIND).as.integer;
  Value key = table_get_integer(origin, ORIGIN_KEY);
  if (kind == NODE_NATIVE) return (uint32_t)table_get(capture->natives, key).as.integer;
  Reference owner = refer(capture, table_get_integer(origin, ORIGIN_OWNER), (Hop){0});
  HeapNode node = {kind, owner, refer(capture, key, (Hop){0}), value.tag};
  Hop hop = {kind == NODE_FIELD ? HOP_FIELD : HOP_METATABLE, reference_node(owner), key};
  Value globals = table_get_integer(capture->L->isolate->registry.as.table, LUA_RIDX_GLOBALS);
  if (kind == NODE_REGISTRY) hop = root(capture, "registry");
  if (kind == NODE_STRING_METATABLE) hop = root(capture, "getmetatable('')");
  if (vm_raw_equal(value, globals)) hop = root(capture, LUA_GNAME);
  if (vm_raw_equal(value, registry_get(capture->L, LUA_LOADED_TABLE))) {
    hop = root(capture, "package.loaded");
  }
  return add_node(capture, node, (Visit){NULL, hop});
}

static bool has_shared_upvalue(const Closure *closure) {
  for (int i = 0; i < closure->info->upvalue_count; i++) {
    if (closure->upvalues[i]->object.marks & MARK_SHARED) return true;
  }
  return false;
}

static const char *why_unfit(Value value) {
  switch (value.tag) {
    case TAG_TABLE: return value.as.table->flags & TABLE_IS_READ_ONLY ? "a shared table" : NULL;
    case TAG_CLOSURE: return has_shared_upvalue(value.as.closure) ? "a shared function" : NULL;
    case TAG_STRING: return NULL;
    case TAG_THREAD: return "a coroutine";
    case TAG_LIGHT_USERDATA: return "a light userdata";
    case TAG_USERDATA: return "a userdata";
    default: return "a C function that no library holds";
  }
}

static Reference refer(HeapCapture *capture, Value value, Hop hop) {
  if (!tag_has_payload(value.tag)) return value.tag;
  if (tag_is_number(value.tag)) {
    HeapNode node = {NODE_NUMBER, (uint32_t)value.as.bits, (uint32_t)(value.as.bits >> 32), 0};
    return reference_make(add_node(capture, node, (Visit){0}), value.tag);
  }
  Value known = table_get(capture->indexes, value);
  if (known.tag != TAG_NIL) return reference_make((uint32_t)known.as.integer, value.tag);
  Value origin = table_get(capture->externals->origins, value);
  uint32_t index;
  if (origin.tag == TAG_TABLE) {
    index = add_external(capture, value, origin.as.table);
  } else if (why_unfit(value)) {
    return refuse(capture, why_unfit(value), hop);
  } else if (value.tag == TAG_STRING) {
    index = add_string(capture, value.as.string);
  } else {
    HeapNode node = {.kind = value.tag == TAG_TABLE ? NODE_TABLE : NODE_CLOSURE};
    index = add_node(capture, node, (Visit){value.as.pointer, hop});
  }
  vm_raw_set(capture->L, capture->indexes, value, value_integer(index));
  return reference_make(index, value.tag);
}

static Reference refer_to_metatable(HeapCapture *capture, Table *metatable, Hop hop) {
  return metatable ? refer(capture, value_table(metatable), hop) : TAG_NIL;
}

// ---- The insides of objects ----

static void add_word(HeapCapture *capture, uint32_t word) {
  buffer_add(&capture->words, &word, sizeof word);
}

static void expand_table(HeapCapture *capture, uint32_t index, Table *table) {
  // In an archive key 0 is one of the pairs, and only a dictionary has keys that are not names.
  bool has_only_names = !shape_is_dictionary(table->shape) && table_zero_item(table).tag == TAG_NIL;
  HeapNode node = {has_only_names ? NODE_TABLE : NODE_DICTIONARY, table->array_length, 0,
                   word_count(capture)};
  Hop to_metatable = {.kind = HOP_METATABLE, .from = index};
  Table *metatable = vm_visible_metatable(capture->L, value_table(table));
  add_word(capture, refer_to_metatable(capture, metatable, to_metatable));
  while (node.a && *cell_tag(table->array, node.a - 1) == TAG_NIL) node.a--;
  for (uint32_t i = 0; i < node.a; i++) {
    Hop hop = {HOP_FIELD, index, value_integer((int64_t)i + 1)};
    add_word(capture, refer(capture, cell_load(table->array, i), hop));
  }
  Value pair[2];
  for (TablePosition at = table->array_length; (at = table_next(table, at, pair)); node.b++) {
    add_word(capture, refer(capture, pair[0], (Hop){.kind = HOP_KEY, .from = index}));
    add_word(capture, refer(capture, pair[1], (Hop){HOP_FIELD, index, pair[0]}));
  }
  *node_at(capture, index) = node;
}

// The build uses no archive, so a script's source and names are Strings.
static uint32_t node_of_script(HeapCapture *capture, Script *script) {
  Value known = table_get(capture->addresses, address_of(script));
  if (known.tag != TAG_NIL) return (uint32_t)known.as.integer;
  HeapNode node = {.kind = NODE_CHUNK};
  node.a =
      refer_to_string(capture, script->chunk_name ? script->chunk_name : runtime.strings.empty);
  node.b = refer_to_string(capture, string_of_bytes(script->source.bytes));
  return remember_address(capture, script, add_node(capture, node, (Visit){0}));
}

static uint32_t node_of_upvalue(HeapCapture *capture, Upvalue *upvalue, Hop hop) {
  Value known = table_get(capture->addresses, address_of(upvalue));
  if (known.tag != TAG_NIL) return (uint32_t)known.as.integer;
  HeapNode node = {.kind = NODE_UPVALUE, .b = content_for_copy(upvalue->content)};
  uint32_t index = add_node(capture, node, (Visit){upvalue, hop});
  return remember_address(capture, upvalue, index);
}

static void expand_closure(HeapCapture *capture, uint32_t index, const Closure *closure) {
  const FunctionInfo *info = closure->info;
  HeapNode node = {NODE_CLOSURE, node_of_script(capture, info->script), info->index,
                   word_count(capture)};
  for (int i = 0; i < info->upvalue_count; i++) {
    const char *name = info->upvalues[i].name;
    Hop hop = {HOP_UPVALUE, index, name ? value_string(string_of_bytes(name)) : value_nil()};
    add_word(capture, node_of_upvalue(capture, closure->upvalues[i], hop));
  }
  *node_at(capture, index) = node;
}

static void expand_all(HeapCapture *capture) {
  for (uint32_t index = 0; index < node_count(capture); index++) {
    Visit visit = visit_at(capture, index);
    NodeKind kind = node_at(capture, index)->kind;
    if (kind == NODE_TABLE) expand_table(capture, index, visit.object);
    if (kind == NODE_CLOSURE) expand_closure(capture, index, visit.object);
    if (kind != NODE_UPVALUE) continue;
    Reference value = refer(capture, value_load(((Upvalue *)visit.object)->location), visit.hop);
    node_at(capture, index)->a = value;
  }
}

// ---- Roots ----

static void add_searches(HeapCapture *capture, const Table *searches) {
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(searches, at, pair));) {
    const Table *search = pair[1].as.table;
    Value name = table_get_integer(search, SEARCH_NAME);
    Value result = table_get_integer(search, SEARCH_RESULT);
    HeapNode node = {(uint32_t)table_get_integer(search, SEARCH_KIND).as.integer,
                     refer_to_string(capture, name.as.string), 0, result.tag};
    uint32_t index = add_node(capture, node, (Visit){NULL, {HOP_ROOT, 0, name}});
    if (node.kind == NODE_NATIVE) {
      vm_raw_set(capture->L, capture->natives, pair[0], value_integer(index));
    } else if (node.kind == NODE_MODULE) {
      remember_address(capture, result.as.closure->info->script, index);
    }
  }
}

// The search paths are the running process's, and so are the handles of the C libraries.
static bool is_of_process(lua_State *L, Value table, Value key) {
  if (vm_raw_equal(table, registry_get(L, REGISTRY_NATIVE_HANDLES))) return true;
  Value package = table_get(registry_table(L, LUA_LOADED_TABLE), library_name(L, LUA_LOADLIBNAME));
  return vm_raw_equal(table, package) && (vm_raw_equal(key, library_name(L, "path")) ||
                                          vm_raw_equal(key, library_name(L, "cpath")));
}

static void add_changes(HeapCapture *capture, Value table, const Table *baseline) {
  Value pair[2];
  for (Difference cursor = {0}; difference_next(&cursor, table.as.table, baseline, pair);) {
    if (is_of_process(capture->L, table, pair[0])) continue;
    HeapNode node = {.kind = NODE_SET_FIELD, .a = refer(capture, table, (Hop){0})};
    node.b = refer(capture, pair[0], (Hop){.kind = HOP_KEY, .from = reference_node(node.a)});
    node.c = refer(capture, pair[1], (Hop){HOP_FIELD, reference_node(node.a), pair[0]});
    add_node(capture, node, (Visit){0});
  }
  Value old = table_get(capture->externals->metatables, table);
  Table *metatable = vm_visible_metatable(capture->L, table);
  if (metatable == (old.tag == TAG_TABLE ? old.as.table : NULL)) return;
  HeapNode node = {.kind = NODE_SET_METATABLE, .a = refer(capture, table, (Hop){0})};
  Hop hop = {.kind = HOP_METATABLE, .from = reference_node(node.a)};
  node.b = refer_to_metatable(capture, metatable, hop);
  add_node(capture, node, (Visit){0});
}

static void add_type_metatables(HeapCapture *capture) {
  for (uint32_t type = 0; type < LUA_NUMTYPES; type++) {
    Table *metatable = capture->L->isolate->metatables[type];
    if (!metatable && type != LUA_TSTRING) continue;
    Hop hop = root(capture, "the metatable of a type");
    HeapNode node = {NODE_SET_TYPE_METATABLE, type, refer_to_metatable(capture, metatable, hop), 0};
    add_node(capture, node, (Visit){0});
  }
}

bool capture_heap(lua_State *L, const Externals *externals, const Table *searches,
                  ByteBuffer *heap) {
  READING(L->isolate);
  HeapCapture capture = {.L = L, .externals = externals};
  capture.indexes = push_new_table(L);
  capture.addresses = push_new_table(L);
  capture.natives = push_new_table(L);
  add_searches(&capture, searches);
  Value pair[2];
  for (TablePosition at = 0; (at = table_next(externals->baselines, at, pair));) {
    add_changes(&capture, pair[0], pair[1].as.table);
  }
  add_type_metatables(&capture);
  expand_all(&capture);
  lua_pop(L, 3);

  HeapHeader header = {node_count(&capture), word_count(&capture)};
  buffer_add(heap, &header, sizeof header);
  ByteBuffer *parts[] = {&capture.nodes, &capture.words, &capture.text};
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    buffer_add(heap, parts[i]->bytes, parts[i]->size_bytes);
    byte_buffer_free(parts[i]);
  }
  byte_buffer_free(&capture.visits);
  static_assert(UINT32_MAX / sizeof(HeapNode) < NODE_LIMIT, "this limit implies the other");
  if (heap->size_bytes > UINT32_MAX) return complain("the heap is larger than 4 GiB");
  return capture.refusal_count == 0;
}
