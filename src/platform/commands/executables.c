// The table of segments cannot grow where it lies, so the attachment takes the row of a note, which
// no loader needs.
#include "platform/commands/executables.h"

#include <link.h>
#include <string.h>

// One of the bits that ELF leaves to systems, and that Linux ignores.
enum { ATTACHMENT_FLAG = 1 << 20 };

// No system has larger pages.
enum { LARGEST_PAGE_BYTES = 64 << 10 };

const char executable_own_path[] = "/proc/self/exe";

// This makes sure that the program has a row to spare.
__attribute__((section(".note.apolune"), used, aligned(4))) static const struct {
  Elf64_Nhdr header;
  char owner[8];
} spare_note = {{.n_namesz = sizeof spare_note.owner}, "Apolune"};

static bool is_attachment(const Elf64_Phdr *segment) {
  return segment->p_type == PT_LOAD && segment->p_flags & ATTACHMENT_FLAG;
}

typedef struct Mapped {
  const char *start;
  size_t size_bytes;
} Mapped;

// The program is the first image, and so the only one that is looked at.
static int search_program(struct dl_phdr_info *info, size_t info_bytes, void *found) {
  (void)info_bytes;
  for (int i = 0; i < info->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &info->dlpi_phdr[i];
    if (!is_attachment(segment)) continue;
    *(Mapped *)found =
        (Mapped){(const char *)(info->dlpi_addr + segment->p_vaddr), segment->p_filesz};
  }
  return true;
}

const char *executable_own_attachment(size_t *size_bytes) {
  Mapped found = {0};
  dl_iterate_phdr(search_program, &found);
  *size_bytes = found.size_bytes;
  return found.start;
}

size_t executable_loaded_bytes(const char *file) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)file;
  const Elf64_Phdr *segments = (const Elf64_Phdr *)(file + header->e_phoff);
  size_t end = 0;
  for (int i = 0; i < header->e_phnum; i++) {
    if (segments[i].p_offset + segments[i].p_filesz > end)
      end = segments[i].p_offset + segments[i].p_filesz;
  }
  return end;
}

void executable_attach(char *file, size_t offset, size_t attachment_bytes) {
  Elf64_Ehdr *header = (Elf64_Ehdr *)file;
  Elf64_Phdr *segments = (Elf64_Phdr *)(file + header->e_phoff);
  int count = header->e_phnum, note = 0;
  while (segments[note].p_type != PT_NOTE) note++;
  memmove(&segments[note], &segments[note + 1], (size_t)(count - 1 - note) * sizeof *segments);

  // Segments that are loaded must be listed in the order of their addresses, so this one is last.
  const Elf64_Phdr *highest = &segments[count - 2];
  while (highest->p_type != PT_LOAD) highest--;
  uint64_t unit = highest->p_align > LARGEST_PAGE_BYTES ? highest->p_align : LARGEST_PAGE_BYTES;
  uint64_t address = ((highest->p_vaddr + highest->p_memsz) / unit + 1) * unit + offset % unit;
  segments[count - 1] = (Elf64_Phdr){.p_type = PT_LOAD,
                                     .p_flags = PF_R | ATTACHMENT_FLAG,
                                     .p_offset = offset,
                                     .p_vaddr = address,
                                     .p_paddr = address,
                                     .p_filesz = attachment_bytes,
                                     .p_memsz = attachment_bytes,
                                     .p_align = highest->p_align};
  // With no sections, `strip` leaves the file alone. It would otherwise drop the attachment.
  header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
}

FileRange executable_find_attachment(const char *file, size_t file_bytes) {
  Elf64_Ehdr header = {0};
  if (file_bytes >= sizeof header) memcpy(&header, file, sizeof header);
  Elf64_Phdr last = {0};
  size_t table_bytes = header.e_phnum * sizeof last;
  if (table_bytes && header.e_phoff <= file_bytes && table_bytes <= file_bytes - header.e_phoff) {
    memcpy(&last, file + header.e_phoff + table_bytes - sizeof last, sizeof last);
  }
  return is_attachment(&last) ? (FileRange){last.p_offset, last.p_filesz} : (FileRange){0};
}
