// Lays out the archive and puts it in place.
#pragma once

#include "cmd/archive/build.h"

// The modules are sorted. Whatever happens, the output is the old file or the whole new one, and
// processes that have the old one mapped keep it. Returns the size, or 0 having said why not.
uint64_t write_archive(const Build *build);
