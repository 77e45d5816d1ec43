// Reads the source backward from the parenthesis before a function's parameters. It knows nothing
// of comments, so one in the middle of a definition hides the name.
#include "coverage/function_names.h"

static bool is_name_byte(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
         (byte >= '0' && byte <= '9') || byte == '_' || byte == '.' || byte == ':';
}

static bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

// Moves `*end` back over the bytes that pass the test, and returns how many those are.
static size_t skip_back(const char *text, size_t *end, bool (*passes)(char)) {
  size_t before = *end;
  while (*end > 0 && passes(text[*end - 1])) --*end;
  return before - *end;
}

static size_t skip_name_back(const char *text, size_t *end) {
  skip_back(text, end, is_space);
  return skip_back(text, end, is_name_byte);
}

const char *function_name_in_source(Arena *arena, const FunctionInfo *info) {
  static const char keyword[] = "function";
  const Script *script = info->script;
  const char *text = script->source.bytes;
  size_t start = info->source.start;
  if (script->is_binary || start > script->source.length) return "";
  size_t length = skip_name_back(text, &start);
  if (length == strlen(keyword) && memcmp(text + start, keyword, length) == 0) {
    skip_back(text, &start, is_space);
    if (start == 0 || text[--start] != '=') return "";
    length = skip_name_back(text, &start);
  }
  // Of `t[i].f`, only the field has been found.
  for (; length && text[start] == '.'; length--) start++;
  return memcpy(arena_allocate_zeroed(arena, length + 1), text + start, length);
}
