// A *label* names a function or a line in a report: a dump, a profile or a perf map. Tools read
// those line by line, and a program chooses its own chunk names. So a label keeps only printable
// ASCII, less the semicolon that separates the frames of a folded stack.
#pragma once

#include "model/script.h"

typedef struct ReportLabel {
  char text[LUA_IDSIZE + 16];
} ReportLabel;

// A text that is too long is cut short.
ReportLabel label_of_text(const char *text);

// "file:line". The line is that of instruction `pc`, or where the function starts if it is
// negative.
ReportLabel label_of_position(const FunctionInfo *info, int32_t pc);
