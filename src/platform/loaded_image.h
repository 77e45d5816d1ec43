// What the dynamic linker knows of an *image*: the program, or one of its shared libraries. The VM
// asks in order to learn whether code can be unloaded, be it a C module or the VM itself, and to
// prevent that.
#pragma once

#include "platform/hints.h"

typedef struct LoadedImage {
  uintptr_t start;
  size_t size_bytes;
  const char *name;        // it lasts as long as the image
  bool came_with_program;  // it is certain that dlopen() did not bring it
  bool is_permanent;       // that, or dlclose() spares it, as if linked with `-z nodelete`
} LoadedImage;

static inline bool loaded_image_has(const LoadedImage *image, uintptr_t address) {
  return address - image->start < image->size_bytes;
}

// An address that lies in no image, such as that of generated code, gives a permanent one of no
// size.
LoadedImage loaded_image_at(uintptr_t address);

// Some address in the image for which dlopen() gave this handle, or NULL.
const void *loaded_image_address_in(void *handle);

// Keeps an image that is not permanent loaded, until the result is given to dlclose(). NULL if
// that is refused. It takes the dynamic linker's lock, which is held while the host's constructors
// and destructors run, so the caller may hold no lock of ours.
void *loaded_image_hold(const LoadedImage *image);

// Like dlopen(), but the library stays loaded whatever dlclose() is called, by us or by the host.
void *loaded_image_open_permanently(const char *name);

enum { LOADED_IMAGE_PATH_BYTES = 128 };

// The loader takes only a path. This makes one for an open file, by which no image is known yet.
// False if the system offers none.
bool loaded_image_name_descriptor(int descriptor, char path[static LOADED_IMAGE_PATH_BYTES]);

// The size of one thread's thread-local variables, in all images together.
size_t loaded_images_thread_local_bytes(void);
