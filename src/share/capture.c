// The walk is breadth first, with the list of nodes as its queue. So a long chain needs no C stack,
// and the path to a value is one of the shortest.
#include "share/capture.h"

#include "heap/collector.h"
#include "heap/copies.h"
#include "heap/stand_ins.h"
#include "heap/storage.h"
#include "model/buffer.h"
#include "model/foreign.h"
#include "model/script.h"
#include "model/upvalue.h"

// A table of only constants that fits in this is copied in place of a blank.
enum { SMALL_TABLE_BYTES = 128 };

// The kinds of key in the map. Those below these are the tags of values, whose References it holds.
// The others lead to the index of a constant.
enum {
  KNOWN_CONSTANT = REFERENCE_TAG_MASK + 1,  // plus its ConstantKind
  KNOWN_TEXT = 2 * KNOWN_CONSTANT,          // plus the number of other texts with the same key
};

static void require_memory(const Capture *capture, bool has_memory) {
  if (!has_memory) longjmp(*capture->arena->on_exhausted, ARENA_EXHAUSTED);
}

static uintptr_t *known(Capture *capture, uint64_t key, uint32_t kind) {
  return word_map_place(capture->arena, &capture->known, key, kind);
}

// ---- Constants ----

static uint32_t add_constant(Capture *capture, CapturedConstant constant) {
  require_memory(capture, capture->constants.count < IMAGE_INDEX_LIMIT);
  if (!capture->constants.count) {
    LONG_VECTOR_PUSH(capture->arena, capture->constants, (CapturedConstant){0});
  }
  LONG_VECTOR_PUSH(capture->arena, capture->constants, constant);
  return (uint32_t)capture->constants.count - 1;
}

static uint32_t find_constant(Capture *capture, ConstantKind kind, void *address, uint32_t detail) {
  uintptr_t *index = known(capture, (uintptr_t)address, KNOWN_CONSTANT + kind);
  if (!*index)
    *index = add_constant(capture, (CapturedConstant){{.pointer = address}, kind, detail});
  return (uint32_t)*index;
}

// Whether equal strings have one address is a matter of chance, so they are found by content.
static uint32_t find_string(Capture *capture, String *string) {
  uint64_t key = (uint64_t)string->length << 32 | string_hash(string);
  for (uint32_t kind = KNOWN_TEXT;; kind++) {
    uintptr_t *index = known(capture, key, kind);
    if (!*index) {
      *index = add_constant(capture, (CapturedConstant){{.string = string}, CONSTANT_STRING, 0});
    }
    if (string_equal(capture->constants.items[*index].as.string, string)) return (uint32_t)*index;
  }
}

static Reference capture_bits(Capture *capture, Value value) {
  if (!value.as.bits) return reference_to_constant(0, value.tag);
  return reference_to_constant(
      add_constant(capture, (CapturedConstant){value.as, CONSTANT_BITS, 0}), value.tag);
}

// ---- Meeting values ----

static Reference add_node(Capture *capture, Value value, uint8_t flags, const PathStep *place) {
  require_memory(capture, capture->nodes.count < IMAGE_INDEX_LIMIT);
  CapturedObject *object = arena_allocate(capture->arena, sizeof *object);
  *object = (CapturedObject){value.as.pointer, *place};
  LONG_VECTOR_PUSH(capture->arena, capture->objects, object);
  LONG_VECTOR_PUSH(capture->arena, capture->nodes, (ImageNode){.tag = value.tag, .flags = flags});
  return reference_to_node((uint32_t)capture->nodes.count - 1, value.tag);
}

static Reference remember(Capture *capture, Value value, Reference reference) {
  *known(capture, value.as.bits, value.tag) = reference;
  return reference;
}

Reference capture_as_given(Capture *capture, Value value, PathStep place) {
  return remember(capture, value, add_node(capture, value, NODE_IS_GIVEN, &place));
}

// The value may be an upvalue.
static Reference capture_new(Capture *capture, Value value, const PathStep *place) {
  if (value.tag == TAG_LIGHT_USERDATA) return capture_bits(capture, value);
  if (value.tag != TAG_C_FUNCTION && !(value.as.object->marks & MARK_SHARED)) {
    bool is_watched = value.as.object->rare_marks & RARE_MARK_WATCHED;
    return add_node(capture, value, is_watched ? NODE_IS_WATCHED : 0, place);
  }
  ConstantKind kind = value.tag == TAG_C_FUNCTION ? CONSTANT_C_FUNCTION : CONSTANT_SHARED;
  return reference_to_constant(find_constant(capture, kind, value.as.pointer, 0), value.tag);
}

Reference capture_value(Capture *capture, Value value, PathStep place) {
  if (!tag_has_payload(value.tag)) return reference_to_constant(0, value.tag);
  if (tag_is_number(value.tag)) return capture_bits(capture, value);
  if (value.tag == TAG_STRING) {
    return reference_to_constant(find_string(capture, value.as.string), TAG_STRING);
  }
  Reference reference = (Reference)*known(capture, value.as.bits, value.tag);
  if (reference) return reference;
  if (value.tag != KIND_UPVALUE && capture->intercept(capture, value, &place, &reference)) {
    return reference;
  }
  assert(value.tag != TAG_THREAD);
  return remember(capture, value, capture_new(capture, value, &place));
}

// ---- The insides of objects ----

static void add_reference(Capture *capture, Reference reference) {
  LONG_VECTOR_PUSH(capture->arena, capture->references, reference);
}

static void add_value(Capture *capture, Value value, PathStep place) {
  add_reference(capture, capture_value(capture, value, place));
}

static void add_metatable(Capture *capture, Table *metatable, const PathStep *place) {
  add_value(capture, metatable ? value_table(metatable) : value_nil(),
            (PathStep){place, AT_METATABLE});
}

// A key that has no value must keep no object alive, so such an object is dead in the image.
static void add_key(Capture *capture, const Table *table, uint32_t slot, const PathStep *place) {
  Value key = key_value(&table->shape->keys[slot]);
  bool is_vacant = *cell_tag(table->slots, slot) == TAG_NIL && shape_is_dictionary(table->shape) &&
                   !table->shape->is_forwarding;
  bool is_dead = key.tag == KEY_TAG_DEAD;
  if (is_vacant &&
      (capture->is_reproducible || (!is_dead && tag_is_object(key.tag) && key.tag != TAG_STRING))) {
    add_reference(capture, reference_to_constant(0, TAG_NIL));
  } else if (is_dead) {
    add_reference(capture, capture_bits(capture, (Value){key.as, TAG_NIL}));
  } else {
    add_value(capture, key, (PathStep){place, AT_KEY});
  }
}

static uint8_t history_of(const Table *table) {
  return (table->flags & TABLE_IS_SPARSE ? NODE_IS_SPARSE : 0) |
         (table_has_zero_cell(table) ? NODE_HAS_ZERO_CELL : 0) |
         (table->heap_flags & TABLE_FAILED_TO_GROW ? NODE_HAS_FAILED_TO_GROW : 0) |
         (table->shape->has_indexes ? NODE_HAS_INDEXES : 0);
}

static void expand_table(Capture *capture, ImageNode *node, Table *table, const PathStep *place) {
  Isolate *isolate = capture->isolate;
  require_memory(capture, !table_is_blank(table) || copies_fill(isolate, table));
  require_memory(capture,
                 !metatable_is_stand_in(table->metatable) || stand_in_replace(isolate, table));
  Shape *shape = table->shape->is_forwarding ? runtime.shapes.only_index : table->shape;
  if (!shape_is_dictionary(shape)) {
    node->constant =
        find_constant(capture, CONSTANT_SHAPE, shape, (uint32_t)capture->expanded_count);
  }
  node->flags |= history_of(table);
  node->array_length = table->array_length;
  // No program can tell how much room a small array part has, unless the table is sparse.
  bool has_hidden_room =
      table->array_capacity <= SMALL_ARRAY_CAPACITY && !(table->flags & TABLE_IS_SPARSE);
  node->array_capacity = has_hidden_room ? table->array_length : table->array_capacity;

  add_metatable(capture, table->metatable, place);
  add_value(capture, table_zero_item(table), (PathStep){place, AT_FIELD, value_integer(0)});
  for (uint32_t i = 0; i < table->array_length; i++) {
    add_value(capture, cell_load(table->array, i),
              (PathStep){place, AT_FIELD, value_integer(i + 1L)});
  }
  for (uint32_t slot = 0; slot < shape->count; slot++) {
    add_key(capture, table, slot, place);
    add_value(capture, cell_load(table->slots, slot),
              (PathStep){place, AT_FIELD, key_value(&shape->keys[slot])});
  }
}

static void expand_closure(Capture *capture, ImageNode *node, const Closure *closure,
                           const PathStep *place) {
  FunctionInfo *info = closure->info;
  node->constant = find_constant(capture, CONSTANT_FUNCTION, info,
                                 find_constant(capture, CONSTANT_SCRIPT, info->script, 0));
  for (int i = 0; i < info->upvalue_count; i++) {
    add_value(capture, value_pointer(KIND_UPVALUE, closure->upvalues[i]),
              (PathStep){place, AT_UPVALUE, value_integer(i + 1), info->upvalues[i].name});
  }
}

static void expand_c_closure(Capture *capture, ImageNode *node, const CClosure *closure,
                             const PathStep *place) {
  node->constant = find_constant(capture, CONSTANT_C_FUNCTION, (void *)closure->function, 0);
  if (closure->is_typed) node->flags |= NODE_IS_TYPED;
  for (int i = 0; i < closure->upvalue_count; i++) {
    add_value(capture, value_load(&closure->upvalues[i]),
              (PathStep){place, AT_UPVALUE, value_integer(i + 1)});
  }
}

ImageUserdata capture_userdata_contents(Userdata *userdata) {
  size_t padding_bytes = foreign_padding_bytes(userdata);
  return (ImageUserdata){padding_bytes ? foreign_address(userdata) : userdata_bytes(userdata),
                         userdata->size_bytes - padding_bytes, (uint32_t)padding_bytes,
                         userdata->foreign_form, userdata_is_buffer(userdata)};
}

static void expand_userdata(Capture *capture, ImageNode *node, Userdata *userdata,
                            const PathStep *place) {
  node->constant =
      find_constant(capture, CONSTANT_USERDATA, userdata, (uint32_t)capture->expanded_count);
  if (userdata->foreign_form) {
    add_value(capture, value_pointer(TAG_USERDATA, userdata->foreign_type),
              (PathStep){place, AT_C_TYPE});
  } else {
    add_metatable(capture, userdata->metatable, place);
  }
  for (int i = 0; i < userdata->user_value_count; i++) {
    add_value(capture, value_load(&userdata->user_values[i]),
              (PathStep){place, AT_USER_VALUE, value_integer(i + 1)});
  }
}

static void expand(Capture *capture, ImageNode *node, const CapturedObject *object) {
  const PathStep *place = &object->place;
  switch (node->tag) {
    case TAG_TABLE: return expand_table(capture, node, object->address, place);
    case TAG_CLOSURE: return expand_closure(capture, node, object->address, place);
    case TAG_C_CLOSURE: return expand_c_closure(capture, node, object->address, place);
    case TAG_USERDATA: return expand_userdata(capture, node, object->address, place);
    default: {
      const Upvalue *upvalue = object->address;
      node->content = content_for_copy(upvalue->content);
      add_value(capture, value_load(upvalue->location), *place);
    }
  }
}

static bool refers_to_nodes(const Capture *capture, const ImageNode *node, uint32_t first) {
  for (uint32_t i = first; i < node->reference_count; i++) {
    if (reference_is_node(capture->references.items[node->first_reference + i])) return true;
  }
  return false;
}

static bool is_small_table(const Capture *capture, const ImageNode *node) {
  return node->tag == TAG_TABLE && node->constant && !(node->flags & NODE_HAS_ZERO_CELL) &&
         table_inline_size_bytes(node_slot_count(node), node->array_capacity) <=
             SMALL_TABLE_BYTES &&
         !refers_to_nodes(capture, node, 0);
}

// The node is built apart, since the list moves as it grows.
void capture_expand(Capture *capture) {
  for (; capture->expanded_count < capture->nodes.count; capture->expanded_count++) {
    ImageNode node = capture->nodes.items[capture->expanded_count];
    if (node.flags & NODE_IS_GIVEN) continue;
    node.first_reference = (uint32_t)capture->references.count;
    expand(capture, &node, capture->objects.items[capture->expanded_count]);
    node.reference_count = (uint32_t)capture->references.count - node.first_reference;
    if (is_small_table(capture, &node)) node.flags |= NODE_IS_SMALL;
    capture->nodes.items[capture->expanded_count] = node;
  }
}

// ---- Prompt nodes ----

// A collection could clear nothing else from a weak table.
static bool holds_nodes_weakly(const Capture *capture, int index) {
  const ImageNode *node = &capture->nodes.items[index];
  if (node->tag != TAG_TABLE || node->flags & NODE_IS_GIVEN) return false;
  const Table *table = capture->objects.items[index]->address;
  return metatable_get(table->metatable, EVENT_MODE).tag != TAG_NIL &&
         refers_to_nodes(capture, node, REFERENCE_OF_ZERO_ITEM);
}

void capture_finish(Capture *capture) {
  capture_expand(capture);
  // Constant 0 must exist, even if nothing has needed another.
  if (!capture->constants.count) add_constant(capture, (CapturedConstant){0});
  bool *is_listed = ARENA_NEW(capture->arena, bool, capture->nodes.count);
  size_t watched_count;
  Object *const *watched = heap_watched_objects(capture->isolate, &watched_count);
  for (size_t i = 0; i < watched_count; i++) {
    Reference reference = (Reference)*known(capture, (uintptr_t)watched[i], watched[i]->kind);
    uint32_t index = reference_index(reference);
    if (!reference || !(capture->nodes.items[index].flags & NODE_IS_WATCHED)) continue;
    LONG_VECTOR_PUSH(capture->arena, capture->prompt_nodes, reference);
    is_listed[index] = true;
  }
  for (int i = 0; i < capture->nodes.count; i++) {
    const ImageNode *node = &capture->nodes.items[i];
    if (is_listed[i] || !(node->flags & NODE_IS_WATCHED || holds_nodes_weakly(capture, i)))
      continue;
    LONG_VECTOR_PUSH(capture->arena, capture->prompt_nodes,
                     reference_to_node((uint32_t)i, node->tag));
  }
}
