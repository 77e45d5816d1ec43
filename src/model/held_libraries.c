// The list is under LOCK_ZONES, which also guards the names of published tables.
#include "model/held_libraries.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/memory.h"
#include "model/runtime.h"

typedef struct HeldLibrary {
  struct HeldLibrary *next;
  LoadedImage image;
  void *hold;  // NULL if the image is permanent
  bool is_module;
} HeldLibrary;

// Our own image needs no hold, and with one a plug-in could not be unloaded.
bool held_libraries_cover(lua_CFunction function) {
  if (loaded_image_has(&runtime.unloading.image, (uintptr_t)function)) return true;
  runtime_lock(LOCK_ZONES);
  const HeldLibrary *held = runtime.held_libraries;
  while (held && !loaded_image_has(&held->image, (uintptr_t)function)) held = held->next;
  runtime_unlock(LOCK_ZONES);
  return held != NULL;
}

static void release_all(HeldLibrary *first) {
  for (HeldLibrary *held = first, *next; held; held = next) {
    next = held->next;
    if (held->hold) dlclose(held->hold);
    memory_free(MEMORY_SHARED, held, sizeof *held);
  }
}

// Two threads may each add the same library, which does no harm.
bool held_libraries_add(lua_CFunction function) {
  if (held_libraries_cover(function)) return true;
  LoadedImage image = loaded_image_at((uintptr_t)function);
  if (!image.size_bytes) return true;
  HeldLibrary *held = memory_allocate(MEMORY_SHARED, sizeof *held);
  if (!held) return false;
  held->image = image;
  held->hold = image.is_permanent ? NULL : loaded_image_hold(&image);
  if (!image.is_permanent && !held->hold) {
    release_all(held);
    return false;
  }
  runtime_lock(LOCK_ZONES);
  held->next = runtime.held_libraries;
  runtime.held_libraries = held;
  runtime_unlock(LOCK_ZONES);
  return true;
}

void held_libraries_note_module(const void *handle) {
  runtime_lock(LOCK_ZONES);
  for (HeldLibrary *held = runtime.held_libraries; held; held = held->next) {
    held->is_module |= held->hold == handle;
  }
  runtime_unlock(LOCK_ZONES);
}

struct LateModule {
  LateModule *next;
  void *handle;
};

void late_modules_add(LateModule **list, void *handle) {
  LateModule *module = malloc(sizeof *module);
  if (!module) return;
  *module = (LateModule){*list, handle};
  *list = module;
}

void late_modules_unload(LateModule *list) {
  for (LateModule *module = list, *next; module; module = next) {
    next = module->next;
    dlclose(module->handle);
    free(module);
  }
}

// A state that opens after this has looked must load a module itself before it can pass it on.
void held_libraries_release_modules(void) {
  HeldLibrary *unwanted = NULL;
  runtime_lock(LOCK_ZONES);
  bool is_out_of_reach = !threads_are_held(&runtime.threads) && !runtime.sharing.names &&
                         !LOAD_RELAXED(runtime.sharing.channel_count);
  for (HeldLibrary **link = &runtime.held_libraries, *held; is_out_of_reach && (held = *link);) {
    if (held->is_module) {
      *link = held->next;
      held->next = unwanted;
      unwanted = held;
    } else {
      link = &held->next;
    }
  }
  runtime_unlock(LOCK_ZONES);
  release_all(unwanted);
}

void held_libraries_close(void) {
  release_all(runtime.held_libraries);
  runtime.held_libraries = NULL;
}
