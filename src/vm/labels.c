// Makes the labels that dumps, profiles and perf maps give to functions and lines.
#include "vm/labels.h"

#include <stdio.h>

#include "front/compile.h"
#include "front/function_names.h"

ReportLabel label_of_text(const char *text) {
  ReportLabel label = {0};
  for (size_t i = 0; text[i] && i + 1 < sizeof label.text; i++) {
    unsigned char byte = (unsigned char)text[i];
    label.text[i] = byte < ' ' || byte > '~' || byte == ';' ? '?' : text[i];
  }
  return label;
}

ReportLabel label_of_chunk(const Script *script) {
  char source[LUA_IDSIZE] = "?";
  const String *chunk_name = script->chunk_name;
  if (chunk_name) chunk_short_name(chunk_name->bytes, chunk_name->length, source);
  return label_of_text(source);
}

ReportLabel label_of_position(const FunctionInfo *info, int32_t pc) {
  const int32_t *lines = pc >= 0 ? LOAD_ACQUIRE(info->bytecode)->lines : NULL;
  ReportLabel label;
  snprintf(label.text, sizeof label.text, "%.*s:%d", LUA_IDSIZE, label_of_chunk(info->script).text,
           lines ? lines[pc] : info->first_line);
  return label;
}

// A name that is too long is cut short.
static int shown_length(FunctionName name) { return (int)MINIMUM(name.length, LUA_IDSIZE); }

FunctionLabel label_of_function(const FunctionInfo *info) {
  FunctionLabel label = {"main chunk"};
  FunctionName name = function_defined_name(info);
  if (name.length) {
    snprintf(label.text, sizeof label.text, "function '%.*s'", shown_length(name), name.start);
  } else if (info->first_line) {
    snprintf(label.text, sizeof label.text, "function <%s>", label_of_position(info, -1).text);
  }
  return label;
}

ReportLabel label_of_code_kind(const Code *code) {
  ReportLabel label;
  snprintf(label.text, sizeof label.text, "%s%s", variant_prefix(code->variant),
           code->loop_pc == CODE_WHOLE_FUNCTION ? "function" : "loop");
  return label;
}

FunctionLabel label_of_code(const Code *code) {
  FunctionName name = function_defined_name(code->info);
  FunctionLabel label;
  snprintf(label.text, sizeof label.text, "%.32s %s%s%.*s", label_of_code_kind(code).text,
           label_of_position(code->info, code->loop_pc).text, name.length ? " " : "",
           shown_length(name), name.start);
  return label;
}
