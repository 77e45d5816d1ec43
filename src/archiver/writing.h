// Writes the archive under another name, and puts it in place. Whatever happens, the output is the
// old file or the whole new one, and processes that have the old one mapped keep it.
//
// Sources and code are nearly all of the file, so they are written while other modules still
// compile. Everything that says where they are follows them.
#pragma once

#include "archiver/build.h"

// Makes the draft, which is removed when the process ends, unless that is by SIGKILL or a crash.
bool writing_start(Build *build) MUST_CHECK;

// Appends a compiled module's source and code, and frees them. One thread at a time may.
void writing_add_module(Build *build, Module *module);

// Leaves nothing in the stream's buffer, for init modules may flush every stream or fork.
void writing_pause(Build *build);

// The modules are sorted. Returns the size, or 0 having said why not.
uint64_t writing_finish(Build *build);
