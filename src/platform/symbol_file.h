// A *symbol file* is an ELF object that has no code of its own, and describes code that is in the
// process: by a symbol, by unwind tables, and by DWARF for its lines and inlined functions.
#pragma once

#include "platform/code_outline.h"

// Writes it to `memory`, which is aligned to 8 bytes, and returns its size. With NULL it only finds
// the size.
size_t symbol_file_write(void *memory, const CodeOutline *outline);
