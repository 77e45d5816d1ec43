// A description is a tiny ELF shared object. It is made in memory and handed to dlopen(), and has
// two segments: one page with its tables, and the range, which is unmapped again at once.
#include "platform/code_description.h"

#include <dlfcn.h>
#include <elf.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "platform/loaded_image.h"
#include "platform/mappings.h"

// What the loader's list, a debugger and dladdr() call a description.
static const char object_name[] = "[apolune code]";

// ---- The object ----

enum { SEGMENT_COUNT = 5, DYNAMIC_COUNT = 6 };

typedef struct DescriptionFile {
  Elf64_Ehdr header;
  Elf64_Phdr segments[SEGMENT_COUNT];
  Elf64_Dyn dynamic[DYNAMIC_COUNT];
  Elf64_Sym no_symbol;
  uint32_t no_hashes[4];
  UnwindTables unwinding;
  char no_names[1];
} DescriptionFile;

#define AT(member) ((int32_t)offsetof(DescriptionFile, member))

// The file is to be loaded just before the range, and its addresses say so.
static void fill_loader_tables(DescriptionFile *file, const char *range, size_t range_bytes,
                               uint16_t machine) {
  uintptr_t base = (uintptr_t)range - CODE_DESCRIPTION_LEAD_BYTES;
  file->header = (Elf64_Ehdr){
      .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
      .e_type = ET_DYN,
      .e_machine = machine,
      .e_version = EV_CURRENT,
      .e_phoff = AT(segments),
      .e_ehsize = sizeof file->header,
      .e_phentsize = sizeof *file->segments,
      .e_phnum = SEGMENT_COUNT};
  size_t page_bytes = mapping_page_bytes();
#define SEGMENT(type, flags, at, size_bytes, alignment) \
  {type, flags, at, base + (at), 0, size_bytes, size_bytes, alignment}
  const Elf64_Phdr segments[SEGMENT_COUNT] = {
      SEGMENT(PT_LOAD, PF_R | PF_W, 0, sizeof *file, page_bytes),
      // With no permissions, no collector scans it and no policy objects to it.
      {PT_LOAD, .p_vaddr = (uintptr_t)range, .p_memsz = range_bytes, .p_align = page_bytes},
      SEGMENT(PT_DYNAMIC, PF_R | PF_W, AT(dynamic), sizeof file->dynamic, 8),
      SEGMENT(PT_GNU_EH_FRAME, PF_R, AT(unwinding.index), sizeof(FrameIndex), 4),
      // Without this the loader would make every stack executable.
      {PT_GNU_STACK, PF_R | PF_W}};
#undef SEGMENT
  const Elf64_Dyn dynamic[DYNAMIC_COUNT] = {{DT_HASH, {base + AT(no_hashes)}},
                                            {DT_SYMTAB, {base + AT(no_symbol)}},
                                            {DT_SYMENT, {sizeof file->no_symbol}},
                                            {DT_STRTAB, {base + AT(no_names)}},
                                            {DT_STRSZ, {sizeof file->no_names}}};
  memcpy(file->segments, segments, sizeof segments);
  memcpy(file->dynamic, dynamic, sizeof dynamic);
  file->no_hashes[0] = file->no_hashes[1] = 1;  // one bucket and one chain, both empty
}

// ---- Loading ----

// NULL unless it has landed where its addresses say.
static void *load_at(const char *path, const char *range) {
  void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  struct link_map *map;
  if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) != 0) {
    dlerror();  // the host must not take the message for one of its own
    return NULL;
  }
  if ((char *)map->l_ld != range - CODE_DESCRIPTION_LEAD_BYTES + AT(dynamic)) {
    dlclose(handle);
    return NULL;
  }
  // The path is about to go stale. A debugger that opened it later might block on a host's pipe.
  memcpy(map->l_name, object_name, sizeof object_name);
  return handle;
}

static char *after_first_page(char *range) {
  return range - CODE_DESCRIPTION_LEAD_BYTES + mapping_page_bytes();
}

bool code_description_load(CodeDescription *description, char *range, size_t range_bytes,
                           const UnwindRule *rule) {
  DescriptionFile file;
  memset(&file, 0, sizeof file);
  fill_loader_tables(&file, range, range_bytes, rule->elf_machine);
  unwind_tables_fill(&file.unwinding, CODE_DESCRIPTION_LEAD_BYTES - AT(unwinding), range_bytes,
                     rule);
  int descriptor = memfd_create("apolune", MFD_CLOEXEC);
  if (descriptor < 0) return false;
  char path[LOADED_IMAGE_PATH_BYTES];
  bool is_ready = write(descriptor, &file, sizeof file) == sizeof file &&
                  loaded_image_name_descriptor(descriptor, path);
  void *handle = is_ready ? load_at(path, range) : NULL;
  close(descriptor);
  if (!handle) return false;
  *description = (CodeDescription){handle, range, range_bytes};
  mapping_destroy(after_first_page(range), (size_t)(range + range_bytes - after_first_page(range)));
  return true;
}

// The loader unmaps an object's whole range, so the range is taken back first.
void code_description_unload(const CodeDescription *description) {
  char *start = after_first_page(description->range);
  size_t size_bytes = (size_t)(description->range + description->range_bytes - start);
  if (mapping_create_at(start, size_bytes, MAPPING_INACCESSIBLE)) dlclose(description->handle);
}
