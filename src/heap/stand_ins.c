// Making the stand-ins that stand_ins.h describes, and the metatables that they stood for.
#include "heap/stand_ins.h"

#include "base/counters.h"
#include "heap/readers.h"
#include "heap/type_record.h"

static Table *new_metatable(Isolate *isolate, Value index) {
  Table *metatable = table_new(isolate, 1, 0);
  if (!metatable) return NULL;
  metatable->shape = runtime.shapes.only_index;
  cell_store(metatable->slots, 0, index);
  return metatable;
}

// A stand-in lives as long as its class, and is part of what being a type costs that.
static void appoint(Heap *heap, Table *class, Table *metatable) {
  Type *type = type_of(heap, class);
  size_t size_bytes = page_of(&metatable->object)->cell_bytes;
  metatable->flags |= TABLE_IS_STAND_IN;
  type->caches.head.stand_in = metatable;
  type->cost_bytes += size_bytes;
  heap->type_bytes += size_bytes;
  heap_barrier(heap->isolate, &class->object, value_table(metatable), NULL);
  counter_increment(COUNTER_TYPES_STAND_INS);
}

Table *stand_in_or_metatable(Isolate *isolate, Value index) {
  Heap *heap = isolate->heap;
  Table *metatable = new_metatable(isolate, index);
  Table *class = metatable ? forwarded_holder(metatable) : NULL;
  if (!class) return metatable;
  const Table *canonical_forwarder = canonical_forwarder_of(heap, class);
  if (!canonical_forwarder) {
    // A class without methods has no lookups to make it a type, so its objects count too.
    if (type_is_due(class)) type_link_forwarders(heap, class, true);
    return metatable;
  }
  table_start_forwarding(metatable, canonical_forwarder);
  bool may_appoint = !heap_may_be_capped(isolate) && !heap->types->has_withdrawn_stand_ins;
  if (may_appoint && !type_of(heap, class)->caches.head.stand_in) appoint(heap, class, metatable);
  return metatable;
}

bool stand_in_replace(Isolate *isolate, Table *table) {
  assert(metatable_is_stand_in(table->metatable));
  Table *metatable = new_metatable(isolate, cell_load(table->metatable->slots, 0));
  return metatable && table_set_metatable(isolate, table, metatable) == STORE_DONE;
}

// ---- Withdrawing them ----

// Undoes appoint().
static void dismiss(Heap *heap, Type *type) {
  const Table *stand_in = type->caches.head.stand_in;
  if (!stand_in) return;
  size_t size_bytes = page_of(&stand_in->object)->cell_bytes;
  type->caches.head.stand_in = NULL;
  type->cost_bytes -= size_bytes;
  heap->type_bytes -= size_bytes;
}

// If even the C library has no memory, the table keeps its stand-in, which still works.
static void replace_if_stand_in(Heap *heap, Object *object) {
  Table *table = (Table *)object;
  if (object->kind != KIND_TABLE || !metatable_is_stand_in(table->metatable)) return;
  bool is_replaced = stand_in_replace(heap->isolate, table);
  (void)is_replaced;
}

static bool has_stand_ins(const Heap *heap) {
  for (uint32_t i = 0; heap->types && i < heap->types->count; i++) {
    if (heap->types->all[i]->caches.head.stand_in) return true;
  }
  return false;
}

void stand_ins_withdraw(lua_State *running) {
  Heap *heap = running->isolate->heap;
  if (heap_may_be_capped(running->isolate) || heap->is_closing || !has_stand_ins(heap)) return;
  READING(running->isolate);
  // Afterwards the old objects are exactly those that live, and every type's stand-in is alive.
  heap_collect(running);
  heap->types->has_withdrawn_stand_ins = true;
  for (uint32_t i = 0; i < heap->types->count; i++) dismiss(heap, heap->types->all[i]);
  pages_visit(heap, MARK_OLD, replace_if_stand_in);
}
