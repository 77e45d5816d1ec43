// The one list of an isolate's roots, apart from the running thread. It is inlined, so that marking
// pays nothing for the names.
#pragma once

#include "heap/private.h"

// `value` need not be an object.
typedef void RootVisit(void *data, const char *name, Value value);

static ALWAYS_INLINE void roots_visit(const Heap *heap, RootVisit *visit, void *data) {
  const Isolate *isolate = heap->isolate;
  visit(data, "registry", isolate->registry);
  if (isolate->typed_error) visit(data, "pending error", value_string(isolate->typed_error));
  if (isolate->foreign_state) visit(data, "FFI", value_table(isolate->foreign_state));
  visit(data, "_ENV of shared functions", isolate->globals);
  for (size_t type = 0; type < LUA_NUMTYPES; type++) {
    Table *metatable = isolate->metatables[type];
    if (metatable) visit(data, "metatable of a basic type", value_table(metatable));
  }
  if (isolate->main_thread)
    visit(data, "main thread", value_pointer(TAG_THREAD, thread_of(isolate->main_thread)));
  for (uint32_t i = heap->next_finalizable; i < heap->finalizable.count; i++) {
    Object *object = heap->finalizable.items[i];
    visit(data, "awaits its finalizer", value_pointer(object->kind, object));
  }
}
