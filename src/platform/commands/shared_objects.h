// Shared objects whose files lie in memory, at any alignment: what they say of themselves, and
// loading them from there. A dynamically linked program can be read as one too.
#pragma once

#include "platform/hints.h"

typedef struct SharedObject {
  const char *entries;  // its dynamic section
  size_t entry_count;
  const char *names;  // its table of strings, which ends in a zero byte
  size_t names_bytes;
} SharedObject;

// Whether a file starts as an executable or a shared object does. No Lua chunk starts so.
bool shared_object_has_signature(const char *file, size_t file_bytes);

// Returns NULL, or why this process could not load such a file. `object` points into the file.
const char *shared_object_read(SharedObject *object, const char *file, size_t file_bytes);

// The name by which the dynamic linker would give it to others once it is loaded, or NULL.
const char *shared_object_own_name(const SharedObject *object);

// The libraries that it asks for, one for each call, and then NULL. `*position` starts at 0.
const char *shared_object_next_need(const SharedObject *object, size_t *position);

// Whether it defines or uses a symbol of that name, as far as its table of strings shows.
bool shared_object_mentions(const SharedObject *object, const char *symbol);

// Like dlopen(). On failure, `*reason` lasts until the thread's next call of the dynamic linker.
void *shared_object_load(const char *file, size_t file_bytes, const char **reason);
