// Writes the path to a value, such as `config.routes[3]`, for an error message.
#include "share/place.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number_text.h"
#include "model/runtime.h"

enum { SHOWN_STEP_COUNT = 12, SHOWN_NAME_LENGTH = 48, STEP_TEXT_BYTES = SHOWN_NAME_LENGTH + 24 };
_Static_assert((SHOWN_STEP_COUNT + 2) * STEP_TEXT_BYTES <= PLACE_TEXT_BYTES, "every path fits");

static bool is_name(const String *string) {
  static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  const char *bytes = string_bytes(string);
  bool starts_with_digit = bytes[0] >= '0' && bytes[0] <= '9';
  return string->length && !starts_with_digit && strspn(bytes, letters) >= string->length;
}

#define WRITE(...) (at + snprintf(at, STEP_TEXT_BYTES, __VA_ARGS__))

static char *describe_field(Value key, char *at) {
  if (key.tag == TAG_STRING) {
    const char *bytes = string_bytes(key.as.string);
    return is_name(key.as.string) ? WRITE(".%.*s", SHOWN_NAME_LENGTH, bytes)
                                  : WRITE("[\"%.*s\"]", SHOWN_NAME_LENGTH, bytes);
  }
  if (key.tag == TAG_INTEGER) return WRITE("[%" PRId64 "]", key.as.integer);
  if (key.tag == TAG_FLOAT) {
    char number[NUMBER_TEXT_BYTES];
    return WRITE("[%.*s]", (int)float_to_text(key.as.number, number), number);
  }
  if (!tag_has_payload(key.tag)) return WRITE("[%s]", key.tag == TAG_TRUE ? "true" : "false");
  return WRITE("[<%s>]", runtime.strings.type_names[tag_public_type(key.tag)]->bytes);
}

static char *describe_step(const PathStep *place, char *at) {
  Value key = place->key;
  switch (place->kind) {
    case AT_FIELD: return describe_field(key, at);
    case AT_KEY: return WRITE(".<key>");
    case AT_METATABLE: return WRITE(".<metatable>");
    case AT_C_TYPE: return WRITE(".<C type>");
    case AT_UPVALUE:
      return place->name ? WRITE(".<upvalue %.*s>", SHOWN_NAME_LENGTH, place->name)
                         : WRITE(".<upvalue %d>", (int)key.as.integer);
    case AT_USER_VALUE: return WRITE(".<user value %d>", (int)key.as.integer);
    default: return key.tag == TAG_NIL ? at : WRITE(" #%d", (int)key.as.integer);
  }
}

void place_describe(const PathStep *place, const char *root_name,
                    char text[static PLACE_TEXT_BYTES]) {
  const PathStep *steps[SHOWN_STEP_COUNT];
  size_t depth = 0;
  for (; place->holder; place = place->holder, depth++) {
    if (depth < SHOWN_STEP_COUNT) steps[depth] = place;
  }
  char *at = text;
  at = WRITE("%.*s", SHOWN_NAME_LENGTH, root_name ? root_name : place->name);
  at = describe_step(place, at);
  if (depth > SHOWN_STEP_COUNT) at = WRITE(".<%zu more>", depth - SHOWN_STEP_COUNT);
  for (size_t i = MINIMUM(depth, SHOWN_STEP_COUNT); i-- > 0;) at = describe_step(steps[i], at);
}
