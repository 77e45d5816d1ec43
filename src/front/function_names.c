// Reads backward from the parenthesis before the parameters. The parser keeps no names, so they
// cost nothing until a tool asks.
#include "front/function_names.h"

#include <string.h>

static const char spaces[] = " \t\n\v\f\r";
static const char name_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:";

// Moves `end` back over any of these characters.
static const char *before_all(const char *text, const char *end, const char *characters) {
  while (end > text && end[-1] && strchr(characters, end[-1])) end--;
  return end;
}

static FunctionName name_before(const char *text, const char *end) {
  end = before_all(text, end, spaces);
  const char *start = before_all(text, end, name_characters);
  return (FunctionName){start, (size_t)(end - start)};
}

FunctionName function_defined_name(const FunctionInfo *info) {
  static const char keyword[] = "function";
  const FunctionName none = {"", 0};
  const ScriptSource *source = &info->script->source;
  if (info->script->is_binary || info->index == 0 || info->source.start >= source->length)
    return none;
  FunctionName name = name_before(source->bytes, source->bytes + info->source.start);
  if (name.length != strlen(keyword) || memcmp(name.start, keyword, name.length) != 0) return name;
  const char *end = before_all(source->bytes, name.start, spaces);
  if (end == source->bytes || end[-1] != '=') return none;
  name = name_before(source->bytes, end - 1);
  // In `a[1].b = function()` only the last part is a name.
  return name.length && *name.start == '.' ? (FunctionName){name.start + 1, name.length - 1} : name;
}
