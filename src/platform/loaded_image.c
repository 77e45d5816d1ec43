#include "platform/loaded_image.h"

#include <dlfcn.h>
#include <link.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "platform/c_library.h"

#define FOR_EACH_SEGMENT(segment, info)               \
  for (const ElfW(Phdr) *segment = (info)->dlpi_phdr; \
       (segment) < (info)->dlpi_phdr + (info)->dlpi_phnum; (segment)++)

typedef struct ImageSearch {
  uintptr_t address;
  LoadedImage found;
  // The linker lists images in the order of their loading, and is itself among those that were
  // loaded at start-up. So every image before it came with the program.
  bool has_passed_linker;
} ImageSearch;

static bool is_marked_permanent(const struct dl_phdr_info *info) {
  FOR_EACH_SEGMENT(segment, info) {
    if (segment->p_type != PT_DYNAMIC) continue;
    const ElfW(Dyn) *entry = (const void *)(info->dlpi_addr + segment->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != DT_FLAGS_1) entry++;
    return entry->d_tag == DT_FLAGS_1 && entry->d_un.d_val & DF_1_NODELETE;
  }
  return false;
}

static int search_image(struct dl_phdr_info *info, size_t info_bytes, void *argument) {
  (void)info_bytes;
  ImageSearch *search = argument;
  search->has_passed_linker |= *info->dlpi_name && info->dlpi_addr == getauxval(AT_BASE);
  uintptr_t start = UINTPTR_MAX, end = 0;
  FOR_EACH_SEGMENT(segment, info) {
    if (segment->p_type != PT_LOAD) continue;
    uintptr_t address = info->dlpi_addr + segment->p_vaddr;
    if (address < start) start = address;
    if (address + segment->p_memsz > end) end = address + segment->p_memsz;
  }
  if (search->address < start || search->address >= end) return false;
  bool came_with_program = !search->has_passed_linker;
  bool is_permanent = came_with_program || !loader_traits.unloads || is_marked_permanent(info);
  search->found =
      (LoadedImage){start, end - start, info->dlpi_name, came_with_program, is_permanent};
  return true;
}

LoadedImage loaded_image_at(uintptr_t address) {
  ImageSearch search = {address, {.is_permanent = true}};
  dl_iterate_phdr(search_image, &search);
  return search.found;
}

const void *loaded_image_address_in(void *handle) {
  const struct link_map *map;
  return dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) == 0 ? map->l_ld : NULL;
}

void *loaded_image_hold(const LoadedImage *image) {
  return dlopen(image->name, RTLD_LAZY | RTLD_NOLOAD);
}

void *loaded_image_open_permanently(const char *name) {
  return dlopen(name, RTLD_NOW | RTLD_NODELETE);
}

// The path names our thread by number, so it means the same to a debugger as it does here.
// The folder must be the kernel's, or anyone might have put a file there.
bool loaded_image_name_descriptor(int descriptor, char path[static LOADED_IMAGE_PATH_BYTES]) {
  struct statfs folder;
  char thread[48] = "";
  if (statfs("/proc", &folder) != 0 || folder.f_type != PROC_SUPER_MAGIC ||
      readlink("/proc/thread-self", thread, sizeof thread - 1) < 0) {
    return false;
  }
  // The loader would give back any earlier object whose path was spelt the same, be it ours
  // or that of another copy of this library.
  static const char slashes[] = "////////////////////////////////";
  for (const char *extra = strchr(slashes, 0); extra > slashes; extra--) {
    snprintf(path, LOADED_IMAGE_PATH_BYTES, "/proc/%s/fd/%s%d", thread, extra, descriptor);
    void *earlier = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    if (!earlier) {
      dlerror();  // musl leaves a message, which the host must not take for one of its own
      return true;
    }
    dlclose(earlier);
  }
  return false;
}

static int add_thread_local_bytes(struct dl_phdr_info *info, size_t info_bytes, void *total_bytes) {
  (void)info_bytes;
  FOR_EACH_SEGMENT(segment, info) {
    // Alignment can cost a gap on either side.
    if (segment->p_type == PT_TLS)
      *(size_t *)total_bytes += segment->p_memsz + 2 * segment->p_align;
  }
  return false;
}

size_t loaded_images_thread_local_bytes(void) {
  size_t total_bytes = 0;
  dl_iterate_phdr(add_thread_local_bytes, &total_bytes);
  return total_bytes;
}
