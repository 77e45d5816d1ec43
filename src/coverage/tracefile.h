// Writes counts in the format of lcov's tracefiles, which geninfo(1) describes.
#pragma once

#include <stdio.h>

#include "coverage/plan.h"
#include "coverage/sheets.h"

// One text that has been loaded from a file. A file that was edited meanwhile has several.
typedef struct CoveredText {
  struct CoveredText *older;
  const char *path;  // as tracefile_make_printable() leaves it
  CoveragePlan plan;
} CoveredText;

// Replaces by `?` each byte that could end a line of the file, or is no part of valid UTF-8.
void tracefile_make_printable(char *path);

// Writes one record for each path among the texts. The arena is for scratch.
void tracefile_write(Arena *arena, const CoveredText *newest, const Sheets *sheets, FILE *out);
