// Makes states from a snapshot. Only the registry, the metatables of types and what a program could
// miss are copied now; heap/copies.h does the rest when it is needed.
#include "base/counters.h"
#include "heap/copies.h"
#include "lib/math_random.h"
#include "lib/package_native.h"
#include "snapshot/snapshot.h"
#include "vm/limits.h"
#include "vm/state.h"
#include "vm/vm.h"

static bool copy_roots(const apolune_Snapshot *snapshot, Isolate *isolate) {
  if (!copies_get_filled(isolate, snapshot->registry, &isolate->registry) ||
      !copies_get(isolate, snapshot->shared_globals, &isolate->globals)) {
    return false;
  }
  for (size_t type = 0; type < LUA_NUMTYPES; type++) {
    if (reference_tag(snapshot->type_metatables[type]) == TAG_NIL) continue;
    Value metatable;
    if (!copies_get_filled(isolate, snapshot->type_metatables[type], &metatable)) return false;
    isolate->metatables[type] = metatable.as.table;
  }
  return true;
}

// The snapshot holds the libraries that the first state loaded, so this one must not unload them.
static bool disown_libraries(const apolune_Snapshot *snapshot, Isolate *isolate) {
  if (reference_tag(snapshot->native_handles) == TAG_NIL) return true;
  Value handles;
  if (!copies_get_filled(isolate, snapshot->native_handles, &handles)) return false;
  native_libraries_disown(isolate, handles.as.table);
  return true;
}

// NULL out of memory, which cannot happen once it has been asked for.
static void *bytes_of(Isolate *isolate, const OwnedUserdata *owned) {
  Value copy;
  return copies_get(isolate, owned->reference, &copy) ? userdata_bytes(copy.as.userdata) : NULL;
}

// No finalizer will run if this fails, so it releases what it has copied.
static bool call_copiers(const apolune_Snapshot *snapshot, Isolate *isolate) {
  const OwnedUserdata *failed = snapshot->owned_userdata;
  for (; failed; failed = failed->next) {
    const ImageUserdata *source = failed->contents;
    void *bytes = bytes_of(isolate, failed);
    if (!bytes ||
        (failed->copier.copy && !failed->copier.copy(bytes, source->bytes, source->size_bytes))) {
      break;
    }
  }
  if (!failed) return true;
  for (const OwnedUserdata *owned = snapshot->owned_userdata; owned != failed;
       owned = owned->next) {
    if (owned->copier.release)
      owned->copier.release(bytes_of(isolate, owned), owned->contents->size_bytes);
  }
  return false;
}

static bool copy_objects(apolune_Snapshot *snapshot, Isolate *isolate) {
  READING(isolate);
  Value main_thread = value_pointer(TAG_THREAD, thread_of(isolate->main_thread));
  return (!snapshot->has_shared_tables || reader_join(isolate)) &&
         copies_open(isolate, &snapshot->image) &&
         copies_give(isolate, snapshot->main_thread, main_thread) &&
         copy_roots(snapshot, isolate) && copies_make_prompt_nodes(isolate) &&
         disown_libraries(snapshot, isolate);
}

static void apply_settings(const StateSettings *settings, lua_State *L) {
  Isolate *isolate = L->isolate;
  isolate->host = settings->host;
  if (settings->warn_data_offset >= 0)
    isolate->host.warn_data = (char *)L + settings->warn_data_offset;
  thread_of(L)->extra_space = settings->extra_space;
  isolate->avoids_cache = settings->avoids_cache;
  isolate->libraries = settings->libraries;
  if (!settings->libraries.has_chosen_seed) random_seed_afresh(isolate, (int64_t[2]){0});
  if (settings->hook) lua_sethook(L, settings->hook, settings->hook_mask, settings->hook_count);
  heap_set_collector_settings(isolate, settings->collector);
  heap_set_limit(isolate, settings->memory_limit_bytes);
  limits_set_time(isolate, settings->time_limit_seconds);
  limits_set_cpu(isolate, settings->cpu_limit_seconds);
  if (settings->keeps_account) apolune_startaccounting(L);
}

lua_State *apolune_newstatefrom(apolune_Snapshot *snapshot, lua_Alloc allocate, void *data) {
  lua_State *L = state_open_without_registry(allocate, data);
  if (!L) return NULL;
  Isolate *isolate = L->isolate;
  if (!copy_objects(snapshot, isolate) || !call_copiers(snapshot, isolate)) {
    state_close(isolate);
    return NULL;
  }
  copies_watch_finalizers(isolate);
  apply_settings(&snapshot->settings, L);
  counter_increment(COUNTER_SNAPSHOTS_STATES);
  return L;
}
