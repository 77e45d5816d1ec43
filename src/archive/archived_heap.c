#include "archive/archived_heap.h"

#include "archive/module_script.h"
#include "model/runtime.h"

// ---- Finding its parts ----

static ArchivedHeap *create(Archive *archive) {
  const HeapHeader *header = (const HeapHeader *)archive_read_heap(archive).start;
  if (!header) return NULL;
  HeapImage image = {.nodes = (const ImageNode *)(header + 1),
                     .node_count = header->node_count,
                     .reference_count = header->reference_count,
                     .prompt_count = header->prompt_count};
  image.references = (const Reference *)(image.nodes + image.node_count);
  image.prompt_nodes = image.references + image.reference_count;
  ArchivedHeap *heap =
      memory_allocate(MEMORY_SCRIPTS, sizeof *heap + header->constant_count * sizeof(Payload) +
                                          image_completion_bytes(&image));
  if (!heap) return NULL;
  heap->header = header;
  heap->stored_constants = (const StoredConstant *)(image.prompt_nodes + image.prompt_count);
  heap->searches = (const HeapStep *)(heap->stored_constants + header->constant_count);
  heap->externals = heap->searches + header->search_count;
  heap->changes = heap->externals + header->external_count;
  heap->text = (const char *)(heap->changes + header->change_count);
  heap->image = image;
  heap->image.constants = heap->constants;
  image_complete(&heap->image, heap->constants + header->constant_count);
  return heap;
}

ArchivedHeap *archived_heap_of(Archive *archive) {
  runtime_lock(LOCK_ARCHIVES);
  if (!archive->heap) archive->heap = create(archive);
  ArchivedHeap *heap = archive->heap;
  runtime_unlock(LOCK_ARCHIVES);
  return heap;
}

// ---- Resolving ----
// After a failure this can run again, and keeps the strings and scripts that it has.

static String *make_string(const char *bytes, size_t length, bool is_key) {
  bool wants_atom = length <= SHORT_STRING_LENGTH &&
                    (is_key || interned_may_exist(INTERNED_ATOM, string_hash_bytes(bytes, length)));
  String *atom = wants_atom ? atom_intern_permanently(bytes, length) : NULL;
  if (atom) return atom;
  void *memory = memory_allocate(MEMORY_SCRIPTS, shared_string_size_bytes(length));
  return memory ? shared_string_place(memory, (SharedPrefix){0}, bytes, length) : NULL;
}

// NULL out of memory.
static String *resolve_string(ArchivedHeap *heap, uint32_t index, bool is_key) {
  const StoredConstant *stored = &heap->stored_constants[index];
  String **string = &heap->constants[index].string;
  if (!*string) *string = make_string(heap->text + stored->a, stored->b, is_key);
  return *string;
}

static Script *load_script(Archive *archive, const ArchivedHeap *heap,
                           const StoredConstant *script) {
  const char *name = archived_text(heap, script->a);
  if (script->kind == STORED_MODULE) return script_from_archive(archive, name);
  Bytes source = {archived_text(heap, script->b),
                  heap->stored_constants[reference_index(script->b)].b};
  return script_from_chunk(name, source, (Bytes){0});
}

// Keys become atoms and shapes only where they were in the build, so that archived data does not
// use up the limits. An archive is never closed, so they are permanent. Without a shape, the tables
// that had it are dictionaries.
static Shape *resolve_shape(ArchivedHeap *heap, const ImageNode *table) {
  const Reference *pairs =
      node_references(&heap->image, table) + REFERENCE_OF_FIRST_ITEM + table->array_length;
  Shape *shape = runtime.shapes.empty;
  for (size_t i = 0; shape && i < node_slot_count(table); i++) {
    const String *key = resolve_string(heap, reference_index(pairs[2 * i]), true);
    shape = key && string_atom_id(key) ? shape_add_transition(NULL, shape, key) : NULL;
  }
  return shape;
}

// NULL out of memory.
static ImageUserdata *resolve_userdata(const char *text) {
  StoredUserdata stored;
  memcpy(&stored, text, sizeof stored);
  ImageUserdata *contents = memory_allocate(MEMORY_SCRIPTS, sizeof *contents);
  if (!contents) return NULL;
  *contents = (ImageUserdata){(char *)text + sizeof stored, stored.size_bytes, stored.padding_bytes,
                              (uint8_t)stored.foreign_form, stored.is_buffer};
  return contents;
}

static bool resolve_constant(Archive *archive, ArchivedHeap *heap, uint32_t index) {
  const StoredConstant *stored = &heap->stored_constants[index];
  Payload *constant = &heap->constants[index];
  switch ((StoredKind)stored->kind) {
    case STORED_BITS: constant->bits = (uint64_t)stored->b << 32 | stored->a; break;
    case STORED_STRING: return resolve_string(heap, index, false);
    case STORED_MODULE:
    case STORED_CHUNK:
      if (!constant->pointer) constant->pointer = load_script(archive, heap, stored);
      return constant->pointer;
    case STORED_USERDATA:
      if (!constant->pointer) constant->pointer = resolve_userdata(heap->text + stored->a);
      return constant->pointer;
    case STORED_FUNCTION:
      constant->pointer = ((Script *)heap->constants[stored->a].pointer)->functions[stored->b];
      break;
    case STORED_SHAPE:
      constant->pointer = resolve_shape(heap, &heap->image.nodes[stored->a]);
      break;
  }
  return true;
}

// Scripts come first and strings last, since the constants of scripts and the keys of shapes are
// the atoms that the other strings should be.
static int pass_of(uint32_t kind) {
  return kind == STORED_MODULE || kind == STORED_CHUNK ? 0 : kind != STORED_STRING ? 1 : 2;
}

static bool resolve(Archive *archive, ArchivedHeap *heap) {
  for (int pass = 0; pass <= pass_of(STORED_STRING); pass++) {
    for (uint32_t index = 0; index < heap->header->constant_count; index++) {
      bool is_due = pass_of(heap->stored_constants[index].kind) == pass;
      if (is_due && !resolve_constant(archive, heap, index)) return false;
    }
  }
  return true;
}

bool archived_heap_resolve(Archive *archive, ArchivedHeap *heap) {
  runtime_lock(LOCK_ARCHIVES);
  if (!heap->is_resolved) heap->is_resolved = resolve(archive, heap);
  bool is_resolved = heap->is_resolved;
  runtime_unlock(LOCK_ARCHIVES);
  return is_resolved;
}
