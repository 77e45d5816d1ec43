// The format of lua_pushfstring(). Most results fit in a buffer on the C stack; a longer one is
// measured there and then written straight into its string.
#include <stdio.h>

#include "base/number_text.h"
#include "heap/strings.h"
#include "vm/allocation.h"

typedef struct FormatBuffer {
  char *bytes;
  size_t capacity;
  size_t length;  // counts what did not fit, too
} FormatBuffer;

static void emit(FormatBuffer *output, const char *bytes, size_t length) {
  if (output->length + length <= output->capacity) {
    memcpy(output->bytes + output->length, bytes, length);
  }
  output->length += length;
}

// UTF-8 as first defined, with up to six bytes for 31 bits.
static size_t encode_utf8(uint32_t code, char *text) {
  size_t length = code < 0x80 ? 1 : (size_t)(35 - __builtin_clz(code)) / 5;
  for (size_t i = length - 1; i > 0; i--, code >>= 6) text[i] = (char)(0x80 | (code & 0x3f));
  text[0] = (char)(length == 1 ? code : 0xff00U >> length | code);
  return length;
}

// Returns the address of a conversion that is not known, or NULL.
static const char *expand(FormatBuffer *output, const char *format, va_list original) {
  va_list arguments;
  va_copy(arguments, original);
  const char *unknown = NULL;
  for (const char *mark; !unknown && (mark = strchr(format, '%'));) {
    emit(output, format, (size_t)(mark - format));
    char text[NUMBER_TEXT_BYTES];
    const char *piece = text;
    size_t length = 1;
    switch (mark[1]) {
      case '%': piece = mark; break;
      case 'c': text[0] = (char)va_arg(arguments, int); break;
      case 'd': length = integer_to_text(va_arg(arguments, int), text); break;
      case 'I': length = integer_to_text(va_arg(arguments, lua_Integer), text); break;
      case 'f': length = float_to_text(va_arg(arguments, lua_Number), text); break;
      case 'U': length = encode_utf8((uint32_t)va_arg(arguments, long), text); break;
      case 'p':
        length = (size_t)snprintf(text, sizeof text, "%p", va_arg(arguments, void *));
        break;
      case 's':
        piece = va_arg(arguments, const char *);
        if (!piece) piece = "(null)";
        length = strlen(piece);
        break;
      default:
        if (!DIALECT_FORMAT_NEVER_RAISES) unknown = mark + 1;
        piece = mark;
        length = strnlen(mark, 2);
    }
    emit(output, piece, length);
    format = mark + (mark[1] ? 2 : 1);
  }
  if (!unknown) emit(output, format, strlen(format));
  va_end(arguments);
  return unknown;
}

String *vm_try_format(lua_State *L, const char *format, va_list arguments) {
  char buffer[256];
  FormatBuffer output = {buffer, sizeof buffer, 0};
  const char *unknown = expand(&output, format, arguments);
  if (unknown) vm_error(L, "invalid conversion '%%%c' to 'lua_pushfstring'", *unknown);
  if (output.length <= sizeof buffer)
    return ALLOCATE_OR_FAIL(L, string_new(L->isolate, buffer, output.length));
  String *string = ALLOCATE_OR_FAIL(L, string_new_long(L->isolate, output.length));
  if (string) expand(&(FormatBuffer){string->bytes, string->length, 0}, format, arguments);
  return string;
}

String *vm_format(lua_State *L, const char *format, va_list arguments) {
  String *string = vm_try_format(L, format, arguments);
  if (!string) vm_throw_out_of_memory(L);
  return string;
}

void vm_push_format(lua_State *L, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  String *string = vm_format(L, format, arguments);
  va_end(arguments);
  heap_touch_thread(L);
  vm_push(L, value_string(string));
}
