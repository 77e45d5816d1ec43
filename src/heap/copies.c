// Copying is done in *batches*. A batch starts from one node, and takes in all that must come with
// it, breadth first, so a long chain of closures needs no C stack. An object gets its address when
// it is first met, and its contents when its turn comes. Out of memory the whole batch is undone.
//
// Copies are born old, as the originals were. They refer only to each other, to constants and to
// what was given, which is made old too. So minor collections need not know of the map.
#include <stdlib.h>

#include "base/counters.h"
#include "heap/copy_map.h"
#include "heap/storage.h"
#include "heap/zones.h"
#include "model/buffer.h"
#include "model/foreign.h"
#include "model/script.h"
#include "model/upvalue.h"

// A table that machine code has needed in one state will be needed in the next, and an exit costs
// more than most tables do. So such a table is *wanted*: no later state leaves it blank. One state
// that reads everything must not make all later ones slow, hence the limit.
enum { WANTED_REFERENCE_LIMIT = 4096 };

typedef struct BatchEntry {
  Payload *place;  // in the map
  uint32_t node;
  bool is_new;  // or else it was a blank before the batch
  bool is_due;  // the batch gives it its contents
} BatchEntry;

enum { BATCH_RESERVE_COUNT = 128 };

typedef struct Batch {
  Isolate *isolate;
  Copies *copies;
  const HeapImage *image;
  bool has_failed;
  size_t count, capacity;
  BatchEntry *entries;
  BatchEntry reserve[BATCH_RESERVE_COUNT];
} Batch;

// ---- Giving objects their addresses ----

static void make_blank(const HeapImage *image, Table *table, const ImageNode *node) {
  *table = (Table){.object = table->object,
                   .flags = TABLE_IS_BLANK,
                   .shape = image->blank_shape,
                   .origin = node,
                   .array = (Payload *)(table + 1),
                   .metatable = image->blank_metatable};
}

// Leaves an empty table, which is no longer blank.
static void clear_blank(Table *table) {
  table->flags = 0;
  table->shape = runtime.shapes.empty;
  table->slots = (Payload *)(table + 1);
  table->metatable = NULL;
}

static Shape *shared_shape_of(const HeapImage *image, const ImageNode *table) {
  return image->constants[table->constant].pointer;
}

static void *allocate_table(Batch *batch, const ImageNode *node, bool is_due) {
  if (is_due) {
    uint32_t slot_count = shared_shape_of(batch->image, node) ? node_slot_count(node) : 0;
    return table_new(batch->isolate, slot_count, node->array_capacity);
  }
  Table *table = heap_allocate(batch->isolate, TAG_TABLE, sizeof *table);
  if (table) make_blank(batch->image, table, node);
  return table;
}

static size_t object_size_bytes(const HeapImage *image, const ImageNode *node) {
  size_t count = node->reference_count;
  switch (node->tag) {
    case TAG_CLOSURE: return sizeof(Closure) + count * sizeof(Upvalue *);
    case TAG_C_CLOSURE: return sizeof(CClosure) + count * sizeof(Value);
    case TAG_USERDATA: {
      const ImageUserdata *source = image->constants[node->constant].pointer;
      return sizeof(Userdata) + (count - REFERENCE_OF_FIRST_USER_VALUE) * sizeof(Value) +
             source->padding_bytes + source->size_bytes;
    }
    default: return sizeof(Upvalue);
  }
}

static void *allocate(Batch *batch, const ImageNode *node, bool is_due) {
  if (node->tag == TAG_TABLE) return allocate_table(batch, node, is_due);
  void *object = heap_allocate(batch->isolate, node->tag, object_size_bytes(batch->image, node));
  if (object && node->tag == TAG_CLOSURE) {
    // An upvalue that holds the closure may be settled before the closure's turn, and needs its id.
    Closure *closure = object;
    closure->info = batch->image->constants[node->constant].pointer;
    closure->function_id = closure->info->id;
  }
  return object;
}

static bool has_room_for_entry(Batch *batch) {
  if (LIKELY(batch->count < batch->capacity)) return true;
  BatchEntry *entries = malloc(2 * batch->capacity * sizeof *entries);
  if (!entries) return false;
  memcpy(entries, batch->entries, batch->count * sizeof *entries);
  if (batch->entries != batch->reserve) free(batch->entries);
  batch->entries = entries;
  batch->capacity *= 2;
  return true;
}

// After a failure the batch's objects are garbage, so what they are given no longer matters.
static COLD Payload fail(Batch *batch) {
  batch->has_failed = true;
  return (Payload){0};
}

// `place` is the node's, or NULL if it has none yet.
static NOINLINE Payload start_copy(Batch *batch, uint32_t index, Payload *place,
                                   bool needs_contents) {
  const ImageNode *node = &batch->image->nodes[index];
  // All that is given is in the map already, where only a null light userdata looks like no copy.
  if (node->flags & NODE_IS_GIVEN) return (Payload){0};
  bool is_due = needs_contents || node->tag != TAG_TABLE || node->flags & NODE_IS_SMALL ||
                LOAD_RELAXED(batch->image->is_wanted[index]);
  if (!place) place = copy_map_add_chunk(batch->isolate->heap, index);
  if (!place || !has_room_for_entry(batch)) return fail(batch);
  place->pointer = allocate(batch, node, is_due);
  if (!place->pointer) return fail(batch);
  batch->entries[batch->count++] = (BatchEntry){place, index, true, is_due};
  return *place;
}

static ALWAYS_INLINE Value resolve(Batch *batch, Reference reference) {
  if (!reference_is_node(reference)) return image_constant(batch->image, reference);
  uint32_t index = reference_index(reference);
  Payload *place = copy_place(batch->copies, index);
  return (Value){place && place->pointer ? *place : start_copy(batch, index, place, false),
                 reference_tag(reference)};
}

static void start_filling(Batch *batch, Table *blank) {
  if (!has_room_for_entry(batch)) return (void)fail(batch);
  uint32_t node = blank_node(batch->copies, blank);
  batch->entries[batch->count++] = (BatchEntry){copy_place(batch->copies, node), node, false, true};
  clear_blank(blank);
}

// The same as resolve(), but a table will not be blank when the batch is done.
static Value resolve_filled(Batch *batch, Reference reference) {
  if (!reference_is_node(reference) || reference_tag(reference) != TAG_TABLE) {
    return resolve(batch, reference);
  }
  Payload *place = copy_place(batch->copies, reference_index(reference));
  if (!place || !place->pointer) {
    return (Value){start_copy(batch, reference_index(reference), place, true), TAG_TABLE};
  }
  if (value_is_blank(value_table(place->table))) start_filling(batch, place->table);
  return value_table(place->table);
}

static Table *resolve_metatable(Batch *batch, const Reference *references) {
  Value metatable = resolve_filled(batch, references[REFERENCE_OF_METATABLE]);
  return metatable.tag == TAG_TABLE ? metatable.as.table : NULL;
}

// ---- Giving them their contents ----

static bool reserve_storage(Batch *batch, Table *table, const ImageNode *node) {
  Heap *heap = batch->isolate->heap;
  uint32_t slot_count = node_slot_count(node);
  if (!table_reserve_array(heap, table, node->array_capacity)) return false;
  // An array part that seems full gives up no cell for key 0, and so keeps its capacity.
  table->array_length = table->array_capacity;
  if (node->flags & NODE_HAS_ZERO_CELL && !table_add_zero_cell(heap, table)) return false;
  table->array_length = node->array_length;
  return shared_shape_of(batch->image, node)
             ? table_reserve_slots(batch->isolate, table, slot_count)
             : table_make_dictionary(heap, table, slot_count);
}

static void append_key(Shape *shape, Value key) {
  if (key.tag == TAG_NIL) return dead_key_append(shape, key.as);
  shape_append(shape, key.as, key.tag, key_hash(shape, key));
  if (key.tag == TAG_STRING) shape->events |= shape_events_of(key.as.string);
}

static void write_table(Batch *batch, Table *table, const ImageNode *node) {
  if (!reserve_storage(batch, table, node)) return (void)fail(batch);
  const Reference *references = node_references(batch->image, node);
  const Reference *items = references + REFERENCE_OF_FIRST_ITEM,
                  *pairs = items + node->array_length;
  if (node->flags & NODE_IS_SPARSE) table->flags |= TABLE_IS_SPARSE;
  if (node->flags & NODE_HAS_FAILED_TO_GROW) table->heap_flags |= TABLE_FAILED_TO_GROW;
  if (table_has_zero_cell(table)) {
    cell_store(table->array, table->array_capacity,
               resolve(batch, references[REFERENCE_OF_ZERO_ITEM]));
  }
  for (size_t i = 0; i < node->array_length; i++) {
    cell_store(table->array, i, resolve(batch, items[i]));
  }
  size_t slot_count = node_slot_count(node);
  Shape *shape = shared_shape_of(batch->image, node);
  if (shape) {
    table->shape = shape;
  } else {
    table->shape->has_indexes = node->flags & NODE_HAS_INDEXES;
    for (size_t i = 0; i < slot_count; i++) append_key(table->shape, resolve(batch, pairs[2 * i]));
  }
  for (size_t i = 0; i < slot_count; i++) {
    cell_store(table->slots, i, resolve(batch, pairs[2 * i + 1]));
  }
  table->metatable = resolve_metatable(batch, references);
}

static void write_values(Batch *batch, Value *values, const Reference *references, size_t count) {
  for (size_t i = 0; i < count; i++) values[i] = resolve(batch, references[i]);
}

// The storage of a buffer's copy is one of the image's strings, which all states share.
static void borrow_storage(Userdata *userdata) {
  Buffer *buffer = buffer_of(userdata);
  buffer->bytes = userdata->user_values[BUFFER_STORAGE].as.string->bytes;
  buffer->capacity = 0;
}

static void write_userdata(Batch *batch, Userdata *userdata, const ImageNode *node) {
  const Reference *references = node_references(batch->image, node);
  const ImageUserdata *source = batch->image->constants[node->constant].pointer;
  userdata->user_value_count = (uint16_t)(node->reference_count - REFERENCE_OF_FIRST_USER_VALUE);
  userdata->foreign_form = source->foreign_form;
  userdata->size_bytes = source->padding_bytes + source->size_bytes;
  userdata->is_buffer = source->is_buffer;
  userdata->metatable = resolve_metatable(batch, references);
  if (source->foreign_form) {
    userdata->foreign_type = resolve(batch, references[REFERENCE_OF_METATABLE]).as.userdata;
  }
  write_values(batch, userdata->user_values, references + REFERENCE_OF_FIRST_USER_VALUE,
               userdata->user_value_count);
  if (source->padding_bytes) foreign_align(userdata, source->padding_bytes);
  memcpy(source->padding_bytes ? foreign_address(userdata) : userdata_bytes(userdata),
         source->bytes, source->size_bytes);
  if (source->is_buffer) borrow_storage(userdata);
}

static void write_contents(Batch *batch, Payload copy, const ImageNode *node) {
  const Reference *references = node_references(batch->image, node);
  switch (node->tag) {
    case TAG_TABLE: return write_table(batch, copy.table, node);
    case TAG_USERDATA: return write_userdata(batch, copy.userdata, node);
    case TAG_CLOSURE:
      for (size_t i = 0; i < node->reference_count; i++) {
        copy.closure->upvalues[i] = resolve(batch, references[i]).as.pointer;
      }
      return;
    case TAG_C_CLOSURE:
      copy.c_closure->upvalue_count = (uint8_t)node->reference_count;
      copy.c_closure->is_typed = node->flags & NODE_IS_TYPED;
      copy.c_closure->function = batch->image->constants[node->constant].c_function;
      return write_values(batch, copy.c_closure->upvalues, references, node->reference_count);
    default: {
      Upvalue *upvalue = copy.pointer;
      upvalue->location = &upvalue->closed;
      upvalue->content = node->content;
      write_values(batch, &upvalue->closed, references, 1);
      if (!batch->has_failed) upvalue_settle(upvalue);
    }
  }
}

// ---- Batches ----

static void begin(Batch *batch, Isolate *isolate) {
  batch->isolate = isolate;
  batch->copies = isolate->heap->copies;
  batch->image = batch->copies->image;
  batch->has_failed = false;
  batch->count = 0;
  batch->capacity = BATCH_RESERVE_COUNT;
  batch->entries = batch->reserve;
}

// It goes backward, since a blank may have been made and then filled.
static COLD void undo(const Batch *batch) {
  for (size_t i = batch->count; i-- > 0;) {
    BatchEntry entry = batch->entries[i];
    Payload *place = entry.place;
    if (entry.is_new) {
      place->pointer = NULL;
    } else {
      table_release_storage(batch->isolate->heap, place->table);
      make_blank(batch->image, place->table, &batch->image->nodes[entry.node]);
    }
  }
}

// A blank may have been scanned already, so what it has gained is marked here.
static void mark_entry(Batch *batch, BatchEntry entry) {
  Heap *heap = batch->isolate->heap;
  mark_object(heap, entry.place->object);
  if (entry.is_new) return;
  const ImageNode *node = &batch->image->nodes[entry.node];
  const Reference *references = node_references(batch->image, node);
  for (size_t i = 0; i < node->reference_count; i++)
    mark_value(heap, resolve(batch, references[i]));
}

static void commit(Batch *batch) {
  Heap *heap = batch->isolate->heap;
  for (size_t i = 0; i < batch->count; i++) {
    BatchEntry entry = batch->entries[i];
    if (UNLIKELY(heap->phase == PHASE_MARKING)) {
      mark_entry(batch, entry);
    } else if (entry.is_new) {
      Object *object = entry.place->object;
      object_make_old(heap, object);
      object->marks |= MARK_BARRIER;
    }
  }
}

static bool finish(Batch *batch) {
  for (size_t i = 0; i < batch->count && !batch->has_failed; i++) {
    BatchEntry entry = batch->entries[i];
    if (entry.is_due) {
      write_contents(batch, *entry.place, &batch->image->nodes[entry.node]);
    }
  }
  if (batch->has_failed) {
    undo(batch);
  } else {
    commit(batch);
  }
  if (batch->entries != batch->reserve) free(batch->entries);
  return !batch->has_failed;
}

// ---- Entry points ----

bool copies_open(Isolate *isolate, HeapImage *image) {
  Heap *heap = isolate->heap;
  assert(!heap->copies);
  heap->copies = system_allocate(heap, sizeof *heap->copies);
  if (!heap->copies) return false;
  *heap->copies = (Copies){.image = image};
  isolate->has_image = true;
  if (image->zone) owner_retain(&image->zone->owner);
  return true;
}

void copies_close(Heap *heap) {
  Copies *copies = heap->copies;
  if (!copies) return;
  Zone *zone = copies->image->zone;
  copies_forget_trace(copies);
  copy_map_clear(heap);
  system_free(heap, copies, sizeof *copies);
  heap->copies = NULL;
  if (zone) zone_release(zone);
}

bool copies_give(Isolate *isolate, Reference reference, Value value) {
  Heap *heap = isolate->heap;
  Payload *place = copy_place(heap->copies, reference_index(reference));
  if (!place) place = copy_map_add_chunk(heap, reference_index(reference));
  if (!place) return false;
  *place = value.as;
  if (!tag_is_object(value.tag)) return true;
  Object *object = value.as.object;
  if (heap->phase == PHASE_MARKING) {
    mark_object(heap, object);
  } else if (!(object->marks & (MARK_OLD | MARK_SHARED))) {
    // What it refers to may still be young.
    object_make_old(heap, object);
    object->marks &= ~MARK_BARRIER;
    heap_remember(heap, object);
  }
  return true;
}

bool copies_get(Isolate *isolate, Reference reference, Value *value) {
  Batch batch;
  begin(&batch, isolate);
  *value = resolve(&batch, reference);
  return finish(&batch);
}

bool copies_get_filled(Isolate *isolate, Reference reference, Value *value) {
  Batch batch;
  begin(&batch, isolate);
  *value = resolve_filled(&batch, reference);
  return finish(&batch);
}

bool copies_make_prompt_nodes(Isolate *isolate) {
  Batch batch;
  begin(&batch, isolate);
  for (uint32_t i = 0; i < batch.image->prompt_count; i++) {
    resolve_filled(&batch, batch.image->prompt_nodes[i]);
  }
  return finish(&batch);
}

void copies_watch_finalizers(Isolate *isolate) {
  const Copies *copies = isolate->heap->copies;
  const HeapImage *image = copies->image;
  for (uint32_t i = 0; i < image->prompt_count; i++) {
    uint32_t index = reference_index(image->prompt_nodes[i]);
    if (image->nodes[index].flags & NODE_IS_WATCHED) {
      heap_watch_finalizer(isolate, copy_place(copies, index)->object);
    }
  }
}

static void note_wanted(HeapImage *image, uint32_t index) {
  uint32_t count = image->nodes[index].reference_count;
  if (LOAD_RELAXED(image->wanted_reference_count) + (size_t)count > WANTED_REFERENCE_LIMIT) return;
  if (!EXCHANGE_RELAXED(image->is_wanted[index], true)) {
    ADD_RELAXED(image->wanted_reference_count, count);
  }
}

bool copies_fill(Isolate *isolate, Table *blank) {
  Heap *heap = isolate->heap;
  Copies *copies = heap->copies;
  if (copies->exits != EXITS_NONE) {
    note_wanted(copies->image, blank_node(copies, blank));
    copies->exits = EXITS_EXCUSED;
  }
  counter_increment(COUNTER_SNAPSHOTS_FILLED);
  Batch batch;
  begin(&batch, isolate);
  heap->may_overdraw = true;
  start_filling(&batch, blank);
  bool is_filled = finish(&batch);
  heap->may_overdraw = false;
  return is_filled;
}

// An exit comes before the filling that would excuse it. So the excuse goes to the next one, and a
// loop over many blanks fails only once.
bool copies_excuse_exit(Isolate *isolate) {
  if (!isolate->has_image) return false;
  Copies *copies = isolate->heap->copies;
  bool is_excused = copies->exits == EXITS_EXCUSED;
  copies->exits = EXITS_SEEN;
  return is_excused;
}
