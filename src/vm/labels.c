// Makes the labels that dumps, profiles and perf maps give to functions and lines.
#include "vm/labels.h"

#include <stdio.h>

#include "front/compile.h"

ReportLabel label_of_text(const char *text) {
  ReportLabel label = {0};
  for (size_t i = 0; text[i] && i + 1 < sizeof label.text; i++) {
    unsigned char byte = (unsigned char)text[i];
    label.text[i] = byte < ' ' || byte > '~' || byte == ';' ? '?' : text[i];
  }
  return label;
}

ReportLabel label_of_position(const FunctionInfo *info, int32_t pc) {
  char source[LUA_IDSIZE] = "?";
  const String *chunk_name = info->script->chunk_name;
  if (chunk_name) chunk_short_name(chunk_name->bytes, chunk_name->length, source);
  const int32_t *lines = pc >= 0 ? LOAD_ACQUIRE(info->bytecode)->lines : NULL;
  ReportLabel raw;
  snprintf(raw.text, sizeof raw.text, "%s:%d", source, lines ? lines[pc] : info->first_line);
  return label_of_text(raw.text);
}
