#include "heap/references.h"

#include "heap/copy_map.h"
#include "heap/roots.h"
#include "heap/type_record.h"
#include "model/script.h"

typedef struct ReferenceWalk {
  Isolate *isolate;
  ReferenceVisit *visit;
  void *data;
} ReferenceWalk;

static void report(const ReferenceWalk *walk, HeapReference reference) {
  if (reference.value.tag == TAG_NIL) return;
  if (tag_is_object(reference.value.tag) || tag_is_object(reference.key.tag))
    walk->visit(walk->data, &reference);
}

// `object` may be NULL.
static void report_object(const ReferenceWalk *walk, ReferenceRole role, Tag tag, void *object) {
  if (object) report(walk, (HeapReference){role, 0, value_pointer(tag, object)});
}

static void report_values(const ReferenceWalk *walk, ReferenceRole role, const Value *values,
                          size_t count) {
  for (uint32_t i = 0; i < count; i++) report(walk, (HeapReference){role, i, values[i]});
}

// ---- Roots ----

static void report_root(void *walk, const char *name, Value value) {
  report(walk, (HeapReference){REFERS_AS_ROOT, .value = value, .name = name});
}

void references_of_roots(Isolate *isolate, ReferenceVisit *visit, void *data) {
  roots_visit(isolate->heap, report_root, &(ReferenceWalk){isolate, visit, data});
}

// ---- Objects ----

static void report_table(const ReferenceWalk *walk, const Table *table) {
  if (table_is_blank(table)) return;
  report_object(walk, REFERS_AS_METATABLE, TAG_TABLE, table->metatable);
  if (!(table->object.marks & MARK_SHARED) && table_is_type(table) &&
      !table->shape->is_forwarding) {
    Table *stand_in = type_of(walk->isolate->heap, table)->caches.head.stand_in;
    report_object(walk, REFERS_AS_STAND_IN, TAG_TABLE, stand_in);
  }
  report(walk, (HeapReference){REFERS_AS_ZERO_ITEM, 0, table_zero_item(table), value_integer(0)});
  for (uint32_t i = 0; i < table->array_length; i++) {
    report(walk,
           (HeapReference){REFERS_AS_ITEM, i, cell_load(table->array, i), value_integer(i + 1L)});
  }
  for (uint32_t i = 0; i < table->shape->count; i++) {
    report(walk, (HeapReference){REFERS_AS_FIELD, i, cell_load(table->slots, i),
                                 key_value(&table->shape->keys[i])});
  }
}

static void report_closure(const ReferenceWalk *walk, const Closure *closure) {
  for (uint32_t i = 0; i < closure->info->upvalue_count; i++) {
    report(walk,
           (HeapReference){REFERS_AS_UPVALUE, i, value_pointer(KIND_UPVALUE, closure->upvalues[i]),
                           .name = closure->info->upvalues[i].name});
  }
}

static void report_userdata(const ReferenceWalk *walk, const Userdata *userdata) {
  report_object(walk, REFERS_AS_METATABLE, TAG_TABLE, userdata->metatable);
  if (userdata->foreign_form)
    report_object(walk, REFERS_AS_C_TYPE, TAG_USERDATA, userdata->foreign_type);
  report_values(walk, REFERS_AS_USER_VALUE, userdata->user_values, userdata->user_value_count);
}

static void report_thread(const ReferenceWalk *walk, const lua_State *L) {
  if (!L->stack) return;
  report_values(walk, REFERS_AS_STACK_SLOT, L->stack, (size_t)(L->top - L->stack));
  for (Upvalue *upvalue = L->open_upvalues; upvalue; upvalue = upvalue->open.next) {
    report_object(walk, REFERS_AS_OPEN_UPVALUE, KIND_UPVALUE, upvalue);
  }
  if (L->resumer) report_object(walk, REFERS_AS_RESUMER, TAG_THREAD, thread_of(L->resumer));
}

static void report_holder(const ReferenceWalk *walk, Object *holder) {
  bool is_string = holder->kind != KIND_STRING_BUFFER && holder->kind != KIND_STRING_EXTERNAL;
  report_object(walk, REFERS_AS_HOLDER, is_string ? TAG_STRING : holder->kind, holder);
}

void references_of_object(Isolate *isolate, const Object *object, ReferenceVisit *visit,
                          void *data) {
  const ReferenceWalk *walk = &(ReferenceWalk){isolate, visit, data};
  switch (object_kind(object)) {
    case KIND_TABLE: return report_table(walk, (const Table *)object);
    case KIND_CLOSURE: return report_closure(walk, (const Closure *)object);
    case KIND_UPVALUE:
      return report_values(walk, REFERS_AS_CONTENT,
                           upvalue_location(isolate, (const Upvalue *)object), 1);
    case KIND_C_CLOSURE: {
      const CClosure *closure = (const CClosure *)object;
      return report_values(walk, REFERS_AS_C_UPVALUE, closure->upvalues, closure->upvalue_count);
    }
    case KIND_USERDATA: return report_userdata(walk, (const Userdata *)object);
    case KIND_THREAD: return report_thread(walk, &((const Thread *)object)->state);
    case KIND_STRING_VIEW: return report_holder(walk, ((const StringView *)object)->holder);
    case KIND_STRING:
    case KIND_STRING_BUFFER:
    case KIND_STRING_EXTERNAL:
    case KIND_FREE: return;
  }
}

// ---- The nodes of an image ----

static Value resolve(const ReferenceWalk *walk, Reference reference) {
  const Copies *copies = walk->isolate->heap->copies;
  if (!reference_is_node(reference)) return image_constant(copies->image, reference);
  uint32_t index = reference_index(reference);
  const Payload *place = copy_place(copies, index);
  if (place && place->pointer) return (Value){*place, reference_tag(reference)};
  // Only a null light userdata is given and still has nothing in the map.
  if (!tag_is_object(reference_tag(reference)))
    return value_pointer(reference_tag(reference), NULL);
  return value_pointer(TAG_UNCOPIED, (void *)&copies->image->nodes[index]);
}

static void report_resolved(const ReferenceWalk *walk, ReferenceRole role,
                            const Reference *references, size_t count) {
  for (uint32_t i = 0; i < count; i++)
    report(walk, (HeapReference){role, i, resolve(walk, references[i])});
}

static void report_table_node(const ReferenceWalk *walk, const ImageNode *node,
                              const Reference *references) {
  report_resolved(walk, REFERS_AS_METATABLE, references + REFERENCE_OF_METATABLE, 1);
  report(walk,
         (HeapReference){REFERS_AS_ZERO_ITEM, 0, resolve(walk, references[REFERENCE_OF_ZERO_ITEM]),
                         value_integer(0)});
  const Reference *next = references + REFERENCE_OF_FIRST_ITEM;
  for (uint32_t i = 0; i < node->array_length; i++, next++) {
    report(walk, (HeapReference){REFERS_AS_ITEM, i, resolve(walk, *next), value_integer(i + 1L)});
  }
  for (uint32_t i = 0; i < node_slot_count(node); i++, next += 2) {
    report(walk,
           (HeapReference){REFERS_AS_FIELD, i, resolve(walk, next[1]), resolve(walk, next[0])});
  }
}

const FunctionInfo *image_node_function(const Isolate *isolate, const ImageNode *node) {
  return isolate->heap->copies->image->constants[node->constant].pointer;
}

void references_of_image_node(Isolate *isolate, const ImageNode *node, ReferenceVisit *visit,
                              void *data) {
  const ReferenceWalk *walk = &(ReferenceWalk){isolate, visit, data};
  const Reference *references = node_references(isolate->heap->copies->image, node);
  uint32_t count = node->reference_count;
  if (node->flags & NODE_IS_GIVEN) return;
  switch (node->tag) {
    case TAG_TABLE: return report_table_node(walk, node, references);
    case TAG_CLOSURE:
      for (uint32_t i = 0; i < count; i++) {
        report(walk, (HeapReference){REFERS_AS_UPVALUE, i, resolve(walk, references[i]),
                                     .name = image_node_function(isolate, node)->upvalues[i].name});
      }
      return;
    case TAG_C_CLOSURE: return report_resolved(walk, REFERS_AS_C_UPVALUE, references, count);
    case TAG_USERDATA: {
      bool is_c_data = reference_tag(references[REFERENCE_OF_METATABLE]) == TAG_USERDATA;
      report_resolved(walk, is_c_data ? REFERS_AS_C_TYPE : REFERS_AS_METATABLE,
                      references + REFERENCE_OF_METATABLE, 1);
      return report_resolved(walk, REFERS_AS_USER_VALUE, references + REFERENCE_OF_FIRST_USER_VALUE,
                             count - REFERENCE_OF_FIRST_USER_VALUE);
    }
    default: return report_resolved(walk, REFERS_AS_CONTENT, references, count);
  }
}
