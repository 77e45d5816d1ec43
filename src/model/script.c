// Making a script and freeing it, and the memory and strings that it owns.
#include "model/script.h"

#include "base/memory.h"
#include "model/debugged_scripts.h"
#include "model/function_ids.h"
#include "model/function_registry.h"
#include "model/runtime.h"

// All of a script but its bytecode dies with it, so it is cut from a few growing blocks. The first
// holds the Script itself, and is enough for a short chunk.
typedef struct ScriptBlock {
  struct ScriptBlock *previous;
  size_t size_bytes;
  size_t used_bytes;
} ScriptBlock;

enum {
  FIRST_ROOM_BYTES = 400,
  LONGEST_FIRST_SOURCE_BYTES = 256,
  LARGEST_BLOCK_BYTES = 4 << 10,
  FIRST_STRING_CAPACITY = 8,
};

void script_destroy(Owner *owner) {
  Script *script = CONTAINER_OF(owner, Script, owner);
  if (script->debugged) debugged_scripts_remove(script->debugged);
  for (uint32_t i = 0; i < script->function_count; i++) {
    FunctionInfo *info = script->functions[i];
    function_registry_forget(info);
    function_id_release(info->id);
    if (info->bytecode) bytecode_destroy(info->bytecode);
  }
  interned_set_clear(&script->atoms);
  for (ScriptBlock *block = script->blocks, *previous; block; block = previous) {
    previous = block->previous;
    memory_free(MEMORY_SCRIPTS, block, block->size_bytes);
  }
}

static String *place_string(Script *script, void *memory, const char *bytes, size_t length) {
  return shared_string_place(memory, (SharedPrefix){.owner = &script->owner}, bytes, length);
}

Script *script_create(size_t expected_bytes) {
  size_t used_bytes = sizeof(ScriptBlock) + sizeof(Script);
  size_t size_bytes =
      used_bytes + FIRST_ROOM_BYTES + MINIMUM(expected_bytes, LONGEST_FIRST_SOURCE_BYTES);
  ScriptBlock *block = memory_allocate(MEMORY_SCRIPTS, size_bytes);
  if (!block) return NULL;
  *block = (ScriptBlock){NULL, size_bytes, used_bytes};
  Script *script = (Script *)(block + 1);
  script->blocks = block;
  script->owner = (Owner){.count = 1, .is_script = true, .destroy = script_destroy};
  script->expected_bytes = (uint32_t)MINIMUM(expected_bytes, UINT32_MAX);
  script->ageing.flush_count = LOAD_RELAXED(runtime.cache.flush_count);
  return script;
}

const char *script_set_source(Script *script, const char *bytes, size_t length) {
  if (script->stored_data) {
    script->source = (ScriptSource){bytes, (uint32_t)length, string_hash_bytes(bytes, length)};
    return bytes;
  }
  void *memory = script_allocate(script, shared_string_size_bytes(length));
  if (!memory) return NULL;
  const String *copy = place_string(script, memory, bytes, length);
  script->source = (ScriptSource){copy->bytes, (uint32_t)length, copy->hash};
  return copy->bytes;
}

String *script_set_chunk_name(Script *script, const char *name) {
  size_t length = strlen(name);
  // `load` names a string after itself.
  ScriptSource source = script->source;
  bool is_source = source.bytes && !script->stored_data && length == source.length &&
                   !memcmp(name, source.bytes, length);
  return script->chunk_name =
             is_source ? string_of_bytes(source.bytes)
                       : script_string(script, name, length, string_hash_bytes(name, length));
}

static ScriptBlock *add_block(Script *script, size_t wanted_bytes) {
  ScriptBlock *current = script->blocks;
  size_t usual_bytes = MINIMUM(current->size_bytes * 2, LARGEST_BLOCK_BYTES);
  size_t size_bytes = MAXIMUM(usual_bytes, sizeof(ScriptBlock) + wanted_bytes);
  ScriptBlock *block = memory_allocate(MEMORY_SCRIPTS, size_bytes);
  if (!block) return NULL;
  // A block made for one large request goes behind the current one, which stays in use.
  ScriptBlock **place = size_bytes > usual_bytes ? &current->previous : &script->blocks;
  *block = (ScriptBlock){*place, size_bytes, sizeof(ScriptBlock)};
  *place = block;
  return block;
}

void *script_allocate(Script *script, size_t size_bytes) {
  size_bytes = ROUND_UP(size_bytes, sizeof(void *));
  ScriptBlock *block = script->blocks;
  if (block->size_bytes - block->used_bytes < size_bytes) {
    block = add_block(script, size_bytes);
    if (!block) return NULL;
  }
  block->used_bytes += size_bytes;
  return (char *)block + block->used_bytes - size_bytes;
}

FunctionInfo **script_reserve_functions(Script *script, uint32_t capacity) {
  FunctionInfo **grown = script_allocate(script, capacity * sizeof(void *));
  if (!grown) return NULL;
  for (uint32_t i = 0; i < script->function_count; i++) grown[i] = script->functions[i];
  script->function_capacity = capacity;
  return script->functions = grown;
}

FunctionInfo *script_add_function(Script *script) {
  if (script->function_count == script->function_capacity &&
      !script_reserve_functions(script, MAXIMUM(script->function_capacity * 2, 2))) {
    return NULL;
  }
  FunctionInfo *info = script_allocate(script, sizeof *info);
  if (!info) return NULL;
  info->id = runtime.command.only_stores_scripts ? TAG_CLOSURE : function_id_take();
  if (!info->id) return NULL;
  info->script = script;
  info->index = script->function_count;
  script->functions[script->function_count++] = info;
  return info;
}

void script_complete(Script *script) {
  size_t size_bytes = 0;
  for (const ScriptBlock *block = script->blocks; block; block = block->previous) {
    size_bytes += block->size_bytes;
  }
  for (uint32_t i = 0; i < script->function_count; i++) {
    FunctionInfo *info = script->functions[i];
    info->callable = info->bytecode;
    if (info->bytecode) size_bytes += bytecode_size_bytes(info->bytecode);
  }
  script->owner.size_bytes += size_bytes;
  script->is_complete = true;
}

// The slot that holds this text, or the empty one where it belongs.
static String **find_slot(const Script *script, const char *bytes, size_t length, uint32_t hash) {
  for (uint32_t position = hash;; position++) {
    String **slot = &script->strings[position & (script->string_capacity - 1)];
    const String *held = *slot;
    if (!held) return slot;
    if (held->hash == hash && held->length == length && !memcmp(held->bytes, bytes, length)) {
      return slot;
    }
  }
}

static bool grow_strings(Script *script) {
  String **old = script->strings;
  uint32_t old_capacity = script->string_capacity;
  uint32_t capacity = MAXIMUM(old_capacity * 2, FIRST_STRING_CAPACITY);
  String **grown = script_allocate(script, capacity * sizeof(String *));
  if (!grown) return false;
  script->strings = grown;
  script->string_capacity = capacity;
  for (uint32_t i = 0; i < old_capacity; i++) {
    __builtin_prefetch(old[(i + PREFETCH_DISTANCE) & (old_capacity - 1)]);
    if (!old[i]) continue;
    uint32_t position = old[i]->hash;
    while (grown[position & (capacity - 1)]) position++;
    grown[position & (capacity - 1)] = old[i];
  }
  return true;
}

static String *find_or_make(Script *script, const char *bytes, size_t length, uint32_t hash) {
  if (script->string_count >= script->string_capacity / 4 * 3 && !grow_strings(script)) return NULL;
  String **slot = find_slot(script, bytes, length, hash);
  if (*slot) return *slot;
  void *memory = script_allocate(script, shared_string_size_bytes(length));
  if (!memory) return NULL;
  script->string_count++;
  return *slot = place_string(script, memory, bytes, length);
}

String *script_string(Script *script, const char *bytes, size_t length, uint32_t hash) {
  if (!script->is_complete) return find_or_make(script, bytes, length, hash);
  runtime_lock(LOCK_SCRIPTS);
  String *string = find_or_make(script, bytes, length, hash);
  runtime_unlock(LOCK_SCRIPTS);
  return string;
}

void script_visit_strings(const Script *script, void (*visit)(void *data, const String *string),
                          void *data) {
  for (uint32_t at = 0; at < script->string_capacity; at++) {
    if (script->strings[at]) visit(data, script->strings[at]);
  }
}

// Once the script is complete, another thread may be growing the set.
void script_prefetch_string(const Script *script, uint32_t hash) {
  if (script->is_complete || !script->strings) return;
  __builtin_prefetch(&script->strings[hash & (script->string_capacity - 1)]);
}

const char *script_name(Script *script, const char *bytes, size_t length) {
  const String *name = script_string(script, bytes, length, string_hash_bytes(bytes, length));
  return name ? name->bytes : NULL;
}
