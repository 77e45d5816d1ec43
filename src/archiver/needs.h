// The shared libraries that a bundle still needs: those that its program and its C modules ask for,
// less those that it carries itself. The list starts as an empty buffer.
#pragma once

#include "archiver/build.h"

// Notes what a shared object asks for, and what it is. `module` is "" for the program.
void needs_add(ByteBuffer *needs, const char *module, Bytes object_file);

// Prints a line for each library that a module needs and the program does not. Each starts with
// `prefix`.
void needs_list(const ByteBuffer *needs, const char *prefix, FILE *out);

// For a bundle that has just been made. If it `is_quiet`, the program's own libraries are left out.
void needs_report(const ByteBuffer *needs, const char *output, bool is_quiet);
