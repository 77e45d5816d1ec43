// The names of published tables, in a binary tree that LOCK_ZONES guards. A name holds a count on
// its zone.
#include "share/names.h"

#include <search.h>

#include "base/hash.h"
#include "base/memory.h"
#include "share/adopt.h"
#include "share/freeze.h"
#include "vm/vm.h"

// Guarded by LOCK_ZONES. Its text follows it.
typedef struct Name {
  const char *text;
  const Frozen *tree;  // it has a count on the zone
} Name;

static int compare(const void *a, const void *b) {
  return strcmp(((const Name *)a)->text, ((const Name *)b)->text);
}

static size_t name_size_bytes(const char *text) { return sizeof(Name) + strlen(text) + 1; }

static Name *find(const char *text) {
  Name **found = tfind(&(Name){text}, &runtime.sharing.names, compare);
  return found ? *found : NULL;
}

static Name *add(const char *text) {
  Name *name = memory_allocate(MEMORY_SHARED, name_size_bytes(text));
  if (!name) return NULL;
  name->text = memcpy(name + 1, text, strlen(text));
  if (tsearch(name, &runtime.sharing.names, compare)) return name;
  memory_free(MEMORY_SHARED, name, name_size_bytes(text));
  return NULL;
}

static bool try_push(lua_State *L, const Frozen *tree) {
  Zone *zone = zone_of(tree->values[0]);
  if (!share_adopt(L->isolate, zone)) {
    vm_collect_in_emergency(L);
    if (!share_adopt(L->isolate, zone)) return false;
  }
  vm_push(L, tree->values[0]);
  heap_touch_thread(L);
  return true;
}

void names_publish(lua_State *L, const char *text, Table *table) {
  Value root = value_table(table);
  uint64_t hash = hash_bytes(text, strlen(text), runtime.hash_seed);
  const Frozen *tree = freeze(L, &(FreezeRequest){FREEZE_TO_PUBLISH, hash, text, &root, 1});
  const Frozen *unwanted = tree;
  if (try_push(L, tree)) {
    runtime_lock(LOCK_ZONES);
    Name *name = find(text);
    if (!name) name = add(text);
    if (name) {
      unwanted = name->tree;
      name->tree = tree;
    }
    runtime_unlock(LOCK_ZONES);
  }
  if (unwanted) zone_release(unwanted->zone);
  if (unwanted == tree) vm_throw_out_of_memory(L);
}

void names_withdraw(const char *text) {
  runtime_lock(LOCK_ZONES);
  Name *name = find(text);
  if (name) tdelete(name, &runtime.sharing.names, compare);
  runtime_unlock(LOCK_ZONES);
  if (!name) return;
  zone_release(name->tree->zone);
  memory_free(MEMORY_SHARED, name, name_size_bytes(text));
}

void names_find(lua_State *L, const char *text) {
  runtime_lock(LOCK_ZONES);
  const Name *name = find(text);
  const Frozen *tree = name ? name->tree : NULL;
  if (tree) owner_retain(&tree->zone->owner);
  runtime_unlock(LOCK_ZONES);
  if (!tree) return vm_push(L, value_nil());
  bool is_pushed = try_push(L, tree);
  zone_release(tree->zone);
  if (!is_pushed) vm_throw_out_of_memory(L);
}
