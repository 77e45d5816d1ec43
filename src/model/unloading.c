// Destructors run at exit too, when other threads may still be running Lua and nothing may be
// freed. The order tells the two apart: exit() calls its handlers before any destructor, while
// dlclose() calls a library's exit handlers after its plain destructors, and before those that have
// a priority. At that point the C library also forgets the library's handlers for fork().
#include "model/unloading.h"

#include <search.h>
#include <stdlib.h>

#include "base/mapped_pool.h"
#include "base/memory.h"
#include "model/code_space.h"
#include "model/held_libraries.h"
#include "model/runtime.h"
#include "platform/system_thread.h"

static bool can_be_unloaded(void) {
  return !runtime.unloading.image.is_permanent && !LOAD_RELAXED(runtime.unloading.is_forbidden);
}

void unloading_forbid(void) {
  if (can_be_unloaded() && loaded_image_hold(&runtime.unloading.image)) {
    STORE_RELAXED(runtime.unloading.is_forbidden, true);
  }
}

static void note_exit(void) { STORE_RELAXED(runtime.unloading.is_forbidden, true); }

void unloading_prepare(void) {
  runtime.unloading.is_prepared = true;
  if (!can_be_unloaded()) return;
  memory_use_only_pool();
  atexit(note_exit);
}

__attribute__((destructor)) static void note_unloading(void) {
  runtime.unloading.has_begun = can_be_unloaded();
  if (runtime.unloading.has_begun) runtime_ignore_forks();
}

static int match_any(const void *a, const void *b) {
  (void)a, (void)b;
  return 0;
}

// The tree's nodes are from malloc(). What they point to goes with the pool.
static void free_tree(void **root) {
  while (*root) tdelete(*(void **)*root, root, match_any);
}

// The clocks of other threads cannot be reached, and stay allocated.
static void close_meters(void) {
  if (!runtime.meters.has_key) return;
  free(pthread_getspecific(runtime.meters.key));
  pthread_key_delete(runtime.meters.key);
  runtime.meters.has_key = false;
}

static void give_everything_back(void) {
  close_meters();
  held_libraries_close();
  upper_layers.close();
  code_space_close();
  free_tree(&runtime.sharing.names);
  system_threads_close();
  mapped_pool_close();
}

// The plug-in's own destructors and exit handlers come first, and may close its states.
__attribute__((destructor(OUTERMOST_PRIORITY))) static void end_runtime(void) {
  if (!runtime.unloading.is_prepared) return;
  if (!runtime.unloading.has_begun) return threads_detach_at_exit();
  threads_end_before_unloading();
  // An exit handler that a constructor has registered before main() runs as it would in dlclose(),
  // so this may be an exit after all. Hence nothing is freed under an open state, and no state
  // opens afterwards.
  if (threads_are_held(&runtime.threads)) return;
  runtime.unloading.has_ended = true;
  STORE_RELEASE(runtime.is_started, false);
  give_everything_back();
}
