#include "platform/commands/shared_objects.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "platform/loaded_image.h"
#include "platform/process.h"

// ---- Reading ----

// The linker gives this name to the header of the program that it makes.
extern const Elf64_Ehdr __ehdr_start;  // NOLINT(bugprone-reserved-identifier)

bool shared_object_has_signature(const char *file, size_t file_bytes) {
  return file_bytes >= SELFMAG && memcmp(file, ELFMAG, SELFMAG) == 0;
}

static bool is_inside(uint64_t offset, uint64_t size_bytes, uint64_t whole_bytes) {
  return offset <= whole_bytes && size_bytes <= whole_bytes - offset;
}

static Elf64_Phdr segment_at(const char *file, const Elf64_Ehdr *header, size_t index) {
  Elf64_Phdr segment;
  memcpy(&segment, file + header->e_phoff + index * sizeof segment, sizeof segment);
  return segment;
}

// Finds the next entry with this tag, and moves past it.
static bool next_value(const SharedObject *object, int64_t tag, size_t *position, uint64_t *value) {
  while (*position < object->entry_count) {
    Elf64_Dyn entry;
    memcpy(&entry, object->entries + (*position)++ * sizeof entry, sizeof entry);
    if (entry.d_tag == DT_NULL) *position = object->entry_count;
    if (entry.d_tag != tag) continue;
    *value = entry.d_un.d_val;
    return true;
  }
  return false;
}

static bool find_names(SharedObject *object, const char *file, const Elf64_Ehdr *header) {
  uint64_t address, size_bytes;
  if (!next_value(object, DT_STRTAB, &(size_t){0}, &address) ||
      !next_value(object, DT_STRSZ, &(size_t){0}, &size_bytes) || !size_bytes) {
    return false;
  }
  for (size_t i = 0; i < header->e_phnum; i++) {
    Elf64_Phdr segment = segment_at(file, header, i);
    uint64_t distance = address - segment.p_vaddr;
    if (segment.p_type != PT_LOAD || !is_inside(distance, size_bytes, segment.p_filesz)) continue;
    object->names = file + segment.p_offset + distance;
    object->names_bytes = size_bytes;
    return !object->names[size_bytes - 1];
  }
  return false;
}

const char *shared_object_read(SharedObject *object, const char *file, size_t file_bytes) {
  static const char damaged[] = "truncated or damaged";
  *object = (SharedObject){0};
  Elf64_Ehdr header;
  if (file_bytes < sizeof header) return damaged;
  memcpy(&header, file, sizeof header);
  if (memcmp(header.e_ident, __ehdr_start.e_ident, EI_VERSION) != 0 ||
      header.e_machine != __ehdr_start.e_machine) {
    return "built for another processor";
  }
  if (!is_inside(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr), file_bytes)) return damaged;
  for (size_t i = 0; i < header.e_phnum; i++) {
    Elf64_Phdr segment = segment_at(file, &header, i);
    if (!is_inside(segment.p_offset, segment.p_filesz, file_bytes)) return damaged;
    if (segment.p_type != PT_DYNAMIC) continue;
    object->entries = file + segment.p_offset;
    object->entry_count = segment.p_filesz / sizeof(Elf64_Dyn);
  }
  if (!object->entries) return "not a shared library";
  return find_names(object, file, &header) ? NULL : damaged;
}

static const char *next_name(const SharedObject *object, int64_t tag, size_t *position) {
  uint64_t offset;
  bool is_found = next_value(object, tag, position, &offset) && offset < object->names_bytes;
  return is_found ? object->names + offset : NULL;
}

const char *shared_object_own_name(const SharedObject *object) {
  return loader_traits.heeds_own_names ? next_name(object, DT_SONAME, &(size_t){0}) : NULL;
}

const char *shared_object_next_need(const SharedObject *object, size_t *position) {
  return next_name(object, DT_NEEDED, position);
}

// A linker may store one name as the end of another, so only the end of the name is anchored.
bool shared_object_mentions(const SharedObject *object, const char *symbol) {
  return memmem(object->names, object->names_bytes, symbol, strlen(symbol) + 1) != NULL;
}

// ---- Loading ----

static bool write_all(int descriptor, const char *bytes, size_t size_bytes) {
  for (ssize_t written; size_bytes; bytes += written, size_bytes -= (size_t)written) {
    if ((written = write(descriptor, bytes, size_bytes)) <= 0) return false;
  }
  return true;
}

static void *load_path(const char *path, const char **reason) {
  void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!handle) *reason = dlerror();
  return handle;
}

// The loader takes only a path. A file in memory has one under /proc, and needs no writable folder.
// It stays open once it is loaded, so that debuggers and profilers can read its symbols.
static bool try_in_memory(const char *file, size_t file_bytes, void **handle, const char **reason) {
  int descriptor = memfd_create("module", MFD_CLOEXEC);
  if (descriptor < 0) return false;
  char path[LOADED_IMAGE_PATH_BYTES];
  bool is_ready =
      loaded_image_name_descriptor(descriptor, path) && write_all(descriptor, file, file_bytes);
  if (is_ready) *handle = load_path(path, reason);
  if (!*handle) close(descriptor);
  return is_ready;
}

// The file is removed as soon as it is loaded.
static bool try_in_folder(const char *folder, const char *file, size_t file_bytes, void **handle,
                          const char **reason) {
  char path[PATH_MAX];
  if (!folder || snprintf(path, sizeof path, "%s/apolune-module.XXXXXX", folder) >= PATH_MAX)
    return false;
  int descriptor = mkostemp(path, O_CLOEXEC);
  if (descriptor < 0) return false;
  bool is_ready = write_all(descriptor, file, file_bytes);
  close(descriptor);
  if (is_ready) *handle = load_path(path, reason);
  unlink(path);
  return is_ready;
}

void *shared_object_load(const char *file, size_t file_bytes, const char **reason) {
  void *handle = NULL;
  *reason = "there is no /proc to load it from, and no writable $TMPDIR, /tmp or working folder";
  const char *const folders[] = {process_trusted_variable("TMPDIR"), "/tmp", "."};
  bool was_tried = try_in_memory(file, file_bytes, &handle, reason);
  for (size_t i = 0; !was_tried && i < sizeof folders / sizeof *folders; i++) {
    was_tried = try_in_folder(folders[i], file, file_bytes, &handle, reason);
  }
  return handle;
}
