#include "soak/shared_check.h"

#include "base/word_map.h"
#include "heap/readers.h"
#include "heap/storage.h"
#include "model/lookup_cache.h"
#include "model/script.h"
#include "model/thread.h"

typedef struct Checker {
  lua_State *L;
  bool (*is_local)(lua_State *L, const void *address);
  Arena arena;
  WordMap seen;
  const char *fault;
} Checker;

// heap_visit_owners() passes no data.
static _Thread_local Checker checker;

// Whether the address is worth following: it is sound, and has not been met.
static bool meet(const void *address, const char *fault) {
  if (!address || checker.fault) return false;
  uintptr_t *is_seen = word_map_place(&checker.arena, &checker.seen, (uintptr_t)address, 0);
  if (*is_seen) return false;
  *is_seen = true;
  if (checker.is_local(checker.L, address)) checker.fault = fault;
  return !checker.fault;
}

static void check_object(const Object *object);

static void check_value(Value value) {
  if (tag_is_object(value.tag)) check_object(value.as.object);
}

static void check_bytecode(const Bytecode *bytecode) {
  if (!meet(bytecode, "bytecode in an isolate")) return;
  for (uint32_t i = 0; i < bytecode->constant_count; i++) check_value(bytecode->constants[i]);
  for (uint32_t i = 0; i < bytecode->local_count; i++) {
    meet(bytecode->locals[i].name, "a name in an isolate");
  }
}

static void check_script(const Script *script) {
  if (!meet(script, "a script in an isolate")) return;
  meet(script->source.bytes, "source in an isolate");
  check_object((Object *)script->chunk_name);
  runtime_lock(LOCK_SCRIPTS);
  for (uint32_t i = 0; i < script->function_count; i++) {
    const FunctionInfo *info = script->functions[i];
    for (int j = 0; j < info->upvalue_count; j++)
      meet(info->upvalues[j].name, "a name in an isolate");
    check_bytecode(LOAD_ACQUIRE(info->bytecode));
  }
  runtime_unlock(LOCK_SCRIPTS);
}

static void check_cache(const LookupCache *cache) {
  if (!meet(cache, "a lookup cache in an isolate")) return;
  for (size_t i = 0; i <= cache->offset_mask / sizeof(LookupEntry); i++) {
    const LookupEntry *entry = &cache->entries[i];
    if (LOAD_ACQUIRE(entry->atom_id)) check_value(lookup_entry_value(entry));
  }
}

static void check_table(const Table *table) {
  const Shape *shape = table->shape;
  if (meet(shape, "a shape in an isolate")) check_cache(LOAD_ACQUIRE(shape->lookup_cache));
  if (shape->count) meet(table->slots, "slots in an isolate");
  if (table->array_length) meet(table->array, "an array part in an isolate");
  for (uint32_t i = 0; i < table->array_length; i++) check_value(cell_load(table->array, i));
  for (uint32_t slot = 0; slot < shape->count; slot++) {
    if (key_tag(&shape->keys[slot]) != KEY_TAG_DEAD) check_value(key_value(&shape->keys[slot]));
    check_value(cell_load(table->slots, slot));
  }
  check_object((Object *)table->metatable);
}

static void check_object(const Object *object) {
  if (!meet(object, "a shared reference to an object of this isolate")) return;
  if (!(object->marks & MARK_SHARED)) {
    checker.fault = "a shared reference to an object of some isolate";
  } else if (object->kind == TAG_TABLE) {
    check_table((const Table *)object);
  } else if (object->kind == TAG_CLOSURE) {
    const Closure *closure = (const Closure *)object;
    check_script(closure->info->script);
    for (int i = 0; i < closure->info->upvalue_count; i++) {
      check_object(&closure->upvalues[i]->object);
    }
  } else if (object->kind == KIND_UPVALUE) {
    const Upvalue *upvalue = (const Upvalue *)object;
    if (upvalue->location == &upvalue->closed) {
      check_value(upvalue->closed);
    } else if (upvalue->location) {
      checker.fault = "a shared upvalue that is open";
    }
  } else if (object->kind != TAG_STRING) {
    checker.fault = "a shared object of a kind that cannot be shared";
  }
}

static void check_owner(Isolate *isolate, Owner *owner, OwnerReview *review) {
  (void)isolate, (void)review;
  check_script(script_of_owner(owner));
}

const char *shared_check(lua_State *L, bool (*is_local)(lua_State *L, const void *address)) {
  READING(L->isolate);
  checker = (Checker){L, is_local};
  check_value(L->top[-1]);
  heap_visit_owners(L->isolate, check_owner);
  arena_release(&checker.arena);
  return checker.fault;
}
