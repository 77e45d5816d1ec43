#include "archive/heap_image.h"

#include "archive/module_script.h"
#include "model/runtime.h"

// ---- Grouping ----

// A bit for each NodeGroup.
static unsigned groups_of(NodeKind kind) {
  switch (kind) {
    case NODE_NUMBER:
    case NODE_STRING: return 0;
    case NODE_CHUNK: return 1 << GROUP_SCRIPTS;
    case NODE_MODULE: return 1 << GROUP_SCRIPTS | 1 << GROUP_SEARCHES;
    case NODE_NATIVE:
    case NODE_ABSENT: return 1 << GROUP_SEARCHES;
    case NODE_REGISTRY:
    case NODE_STRING_METATABLE:
    case NODE_FIELD:
    case NODE_METATABLE: return 1 << GROUP_EXTERNALS;
    case NODE_TABLE:
    case NODE_DICTIONARY: return 1 << GROUP_TABLES;
    case NODE_CLOSURE: return 1 << GROUP_CLOSURES;
    case NODE_UPVALUE: return 1 << GROUP_UPVALUES;
    default: return 1 << GROUP_CHANGES;
  }
}

static HeapImage *create(Archive *archive) {
  const HeapHeader *header = (const HeapHeader *)archive_read_heap(archive).start;
  if (!header) return NULL;
  const HeapNode *nodes = (const HeapNode *)(header + 1);
  size_t counts[GROUP_COUNT] = {0}, member_count = 0;
  for (uint32_t index = 0; index < header->node_count; index++) {
    for (unsigned groups = groups_of(nodes[index].kind); groups; groups &= groups - 1) {
      counts[__builtin_ctz(groups)]++;
      member_count++;
    }
  }
  HeapImage *image =
      memory_allocate(MEMORY_SCRIPTS, sizeof *image + header->node_count * sizeof(Payload) +
                                          member_count * sizeof(uint32_t));
  if (!image) return NULL;
  image->node_count = header->node_count;
  image->nodes = nodes;
  image->words = (const uint32_t *)(image->nodes + header->node_count);
  image->text = (const char *)(image->words + header->word_count);
  image->payloads = (Payload *)(image + 1);
  uint32_t *next = (uint32_t *)(image->payloads + header->node_count);
  for (int group = 0; group < GROUP_COUNT; group++) {
    image->groups[group].indexes = next;
    next += counts[group];
  }
  for (uint32_t index = 0; index < header->node_count; index++) {
    for (unsigned groups = groups_of(nodes[index].kind); groups; groups &= groups - 1) {
      NodeList *list = &image->groups[__builtin_ctz(groups)];
      list->indexes[list->count++] = index;
    }
  }
  return image;
}

HeapImage *heap_image_of(Archive *archive) {
  runtime_lock(LOCK_ARCHIVES);
  if (!archive->image) archive->image = create(archive);
  HeapImage *image = archive->image;
  runtime_unlock(LOCK_ARCHIVES);
  return image;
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

static bool resolve_string(HeapImage *image, uint32_t index, bool is_key) {
  const HeapNode *node = &image->nodes[index];
  String **string = &image->payloads[index].string;
  if (!*string) *string = make_string(image->text + node->a, node->b, is_key);
  return *string;
}

static Script *load_node(Archive *archive, const HeapImage *image, const HeapNode *node) {
  const char *name = heap_image_name(image, node);
  if (node->kind == NODE_MODULE) return script_from_archive(archive, name);
  const HeapNode *source = &image->nodes[reference_node(node->b)];
  return script_from_chunk(name, (Bytes){image->text + source->a, source->b}, (Bytes){0});
}

// Keys become atoms and shapes only where they were in the build, so that archived data does not
// use up the limits. An archive is never closed, so they are permanent.
static Shape *resolve_shape(HeapImage *image, const HeapNode *table) {
  if (table->kind == NODE_DICTIONARY) return NULL;
  const Reference *pairs = image->words + table->c + 1 + table->a;
  Shape *shape = runtime.shapes.by_id[SHAPE_ID_EMPTY];
  for (size_t i = 0; shape && i < table->b; i++) {
    if (!resolve_string(image, reference_node(pairs[2 * i]), true)) return NULL;
    String *key = reference_value(image->payloads, pairs[2 * i]).as.string;
    shape = string_atom_id(key) ? shape_add_transition(NULL, shape, key) : NULL;
  }
  return shape;
}

// Scripts come first, since their constants are the atoms that the other strings should be.
static bool resolve(Archive *archive, HeapImage *image) {
  const HeapNode *nodes = image->nodes;
  Payload *payloads = image->payloads;
  FOR_EACH_NODE(index, image, GROUP_SCRIPTS) {
    if (!payloads[index].pointer)
      payloads[index].pointer = load_node(archive, image, &nodes[index]);
    if (!payloads[index].pointer) return false;
  }
  FOR_EACH_NODE(index, image, GROUP_CLOSURES) {
    const Script *script = payloads[nodes[index].a].pointer;
    payloads[index].pointer = script->functions[nodes[index].b];
  }
  FOR_EACH_NODE(index, image, GROUP_TABLES) {
    payloads[index].pointer = resolve_shape(image, &nodes[index]);
  }
  for (uint32_t index = 0; index < image->node_count; index++) {
    const HeapNode *node = &nodes[index];
    if (node->kind == NODE_NUMBER) payloads[index].bits = (uint64_t)node->b << 32 | node->a;
    if (node->kind == NODE_STRING && !resolve_string(image, index, false)) return false;
  }
  return true;
}

bool heap_image_resolve(Archive *archive, HeapImage *image) {
  runtime_lock(LOCK_ARCHIVES);
  if (!image->is_resolved) image->is_resolved = resolve(archive, image);
  bool is_resolved = image->is_resolved;
  runtime_unlock(LOCK_ARCHIVES);
  return is_resolved;
}
