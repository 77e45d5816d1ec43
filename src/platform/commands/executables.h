// Attaching data to a copy of this program, with no linker. The *attachment* is a segment of the
// executable, which the kernel maps with the rest. So the program never looks for its own file, and
// works by any name, with no /proc, and after its file has been replaced.
#pragma once

#include "platform/hints.h"

// The file of the running program.
extern const char executable_own_path[];

// Where the running program's attachment is mapped, or NULL. If the file has been cut short, a read
// of the missing pages raises SIGBUS.
const char *executable_own_attachment(size_t *size_bytes);

// How much of this program's file a process needs. The rest is for debuggers.
size_t executable_loaded_bytes(const char *file);

// Edits the first `offset` bytes of a copy of this program, which include all that is loaded, to
// say that an attachment follows them and ends the file.
void executable_attach(char *file, size_t offset, size_t attachment_bytes);

typedef struct FileRange {
  size_t offset;
  size_t size_bytes;
} FileRange;

// Where any file claims to have an attachment, which may be past its end. Empty if it has none.
FileRange executable_find_attachment(const char *file, size_t file_bytes);
