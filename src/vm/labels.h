// A *label* names a function or a line in a report: a dump, a profile or a perf map. Tools read
// those line by line, and a program chooses its own chunk names. So a label keeps only printable
// ASCII, less the semicolon that separates the frames of a folded stack.
#pragma once

#include "model/code.h"
#include "model/script.h"

typedef struct ReportLabel {
  char text[LUA_IDSIZE + 16];
} ReportLabel;

// A text that is too long is cut short.
ReportLabel label_of_text(const char *text);

// "file:line". The line is that of instruction `pc`, or where the function starts if it is
// negative.
ReportLabel label_of_position(const FunctionInfo *info, int32_t pc);

// The "file" alone.
ReportLabel label_of_chunk(const Script *script);

// It has room for a position and a name.
typedef struct FunctionLabel {
  char text[2 * sizeof(ReportLabel) + 32];
} FunctionLabel;

// In the words of a traceback: "function 'name'", "function <file:line>" or "main chunk". The name
// is the one that it was defined with.
FunctionLabel label_of_function(const FunctionInfo *info);

// "function" or "loop", after the variant if that is not the plain one.
ReportLabel label_of_code_kind(const Code *code);

// That kind, the code's position, and its function's name if it has one.
FunctionLabel label_of_code(const Code *code);
