// The utf8 library. It reads and writes the original encoding, of up to 31 bits in six bytes, and
// unless it is told to be lax it reads only the characters of Unicode.
#include "lib/string_builder.h"
#include "lualib.h"

enum { LONGEST_SEQUENCE = 6, LARGEST_CODE = INT32_MAX };

static const char INVALID_CODE[] = "invalid UTF-8 code";

// ---- The encoding ----

static bool is_continuation(char byte) { return (byte & 0xc0) == 0x80; }

// A sequence of n bytes, past the first, holds 5n + 1 bits.
static int encoded_length(uint32_t code) {
  return code < 0x80 ? 1 : (35 - __builtin_clz(code)) / 5;
}

static size_t encode(uint32_t code, char *bytes) {
  int length = encoded_length(code);
  for (int i = length - 1; i > 0; i--, code >>= 6) bytes[i] = (char)(0x80 | (code & 0x3f));
  bytes[0] = (char)(length == 1 ? code : 0xff00 >> length | code);
  return (size_t)length;
}

static bool is_unicode(uint32_t code) {
  return code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
}

// Returns the length of the sequence, or 0 if it is invalid. A string's zero byte ends any.
static ALWAYS_INLINE int decode(const char *bytes, bool is_lax, uint32_t *code) {
  *code = (uint8_t)bytes[0];
  if (LIKELY(*code < 0x80)) return 1;
  int length = __builtin_clz(~(*code << 24));
  if (length == 1 || length > LONGEST_SEQUENCE) return 0;
  *code &= 0x7fU >> length;
  for (int i = 1; i < length; i++) {
    if (!is_continuation(bytes[i])) return 0;
    *code = *code << 6 | (bytes[i] & 0x3fU);
  }
  return encoded_length(*code) == length && (is_lax || is_unicode(*code)) ? length : 0;
}

// ---- Functions ----

// A position counted from 1. Any before the start is 0.
static int64_t optional_position(lua_State *L, int number, int64_t otherwise,
                                 const String *string) {
  int64_t position = optional_integer(L, number, otherwise);
  return position >= 0 ? position : MAXIMUM(position + (int64_t)string->length + 1, 0);
}

static int utf8_char(lua_State *L) {
  int count = argument_count(L);
  StringBuilder builder;
  builder_start(&builder, L);
  for (int number = 1; number <= count; number++) {
    int64_t code = check_integer(L, number);
    check_argument(L, code >= 0 && code <= LARGEST_CODE, number, "value out of range");
    char *at = builder_reserve(&builder, LONGEST_SEQUENCE);
    builder.cursor += encode((uint32_t)code, at);
  }
  return builder_finish(&builder);
}

static int utf8_len(lua_State *L) {
  String *string = check_string_or_view(L, 1);
  const char *bytes = terminated_bytes(L, string);
  int64_t length = (int64_t)string->length;
  int64_t at = optional_position(L, 2, 1, string) - 1;
  int64_t end = optional_position(L, 3, -1, string);
  bool is_lax = tag_is_truthy(argument(L, 4).tag);
  check_argument(L, at >= 0 && at <= length, 2, "initial position out of bounds");
  check_argument(L, end <= length, 3, "final position out of bounds");
  int64_t count = 0;
  for (uint32_t code; at < end; count++) {
    limits_check_at_step(L, (size_t)count);
    int size = decode(bytes + at, is_lax, &code);
    if (size == 0) {
      vm_push(L, value_nil());
      return 1 + return_integer(L, at + 1);
    }
    at += size;
  }
  return return_integer(L, count);
}

static int utf8_codepoint(lua_State *L) {
  String *string = check_string_or_view(L, 1);
  const char *bytes = terminated_bytes(L, string);
  int64_t at = optional_position(L, 2, 1, string) - 1;
  int64_t end = optional_position(L, 3, at + 1, string);
  bool is_lax = tag_is_truthy(argument(L, 4).tag);
  check_argument(L, at >= 0, 2, "out of bounds");
  check_argument(L, end <= (int64_t)string->length, 3, "out of bounds");
  if (end - at > INT32_MAX) library_error(L, "string slice too long");
  if (at < end) reserve_results(L, (size_t)(end - at), "string slice too long");
  int count = 0;
  for (uint32_t code; at < end; count += return_integer(L, code)) {
    int size = decode(bytes + at, is_lax, &code);
    if (size == 0) library_error(L, INVALID_CODE);
    at += size;
  }
  return count;
}

static int utf8_offset(lua_State *L) {
  String *string = check_string_or_view(L, 1);
  const char *bytes = terminated_bytes(L, string);
  int64_t length = (int64_t)string->length;
  int64_t n = check_integer(L, 2);
  int64_t at = optional_position(L, 3, n < 0 ? length + 1 : 1, string) - 1;
  check_argument(L, at >= 0 && at <= length, 3, "position out of bounds");
  if (n != 0 && is_continuation(bytes[at]))
    library_error(L, "initial position is a continuation byte");

  // The character at `at` is number 1 going forward, and number 0 going back.
  while (n == 0 && at > 0 && is_continuation(bytes[at])) at--;
  while (n > 1 && at < length) {
    limits_check_at_step(L, (size_t)at++);
    n -= !is_continuation(bytes[at]);
  }
  while (n < 0 && at > 0) {
    limits_check_at_step(L, (size_t)at--);
    n += at == 0 || !is_continuation(bytes[at]);
  }
  if (n != 0 && n != 1) return return_nil(L);
  vm_push(L, value_integer(at + 1));
  if (!DIALECT_OFFSET_GIVES_END) return 1;
  if (is_continuation(bytes[at])) library_error(L, "initial position is a continuation byte");
  if (bytes[at] & 0x80) {
    while (is_continuation(bytes[at + 1])) limits_check_at_step(L, (size_t)++at);
  }
  return 1 + return_integer(L, at + 1);
}

// The control value is the position of the previous character, counted from 1. As an offset from 0
// that is just past its first byte, so the search for the next one starts there.
static ALWAYS_INLINE int step_codes(lua_State *L, bool is_lax) {
  String *string = check_string_or_view(L, 1);
  const char *bytes = terminated_bytes(L, string);
  uint64_t at =
      argument_is(L, 2, TAG_INTEGER) ? argument(L, 2).as.bits : (uint64_t)lua_tointeger(L, 2);
  while (at < string->length && is_continuation(bytes[at])) at++;
  if (at >= string->length) return 0;
  uint32_t code;
  int size = decode(bytes + at, is_lax, &code);
  if (size == 0 || is_continuation(bytes[at + (size_t)size])) library_error(L, INVALID_CODE);
  vm_push(L, value_integer((int64_t)at + 1));
  return 1 + return_integer(L, code);
}

static int step_strict_codes(lua_State *L) { return step_codes(L, false); }
static int step_lax_codes(lua_State *L) { return step_codes(L, true); }

static int utf8_codes(lua_State *L) {
  String *string = check_string_or_view(L, 1);
  check_argument(L, !is_continuation(string_bytes(string)[0]), 1, INVALID_CODE);
  vm_push(L,
          value_c_function(tag_is_truthy(argument(L, 2).tag) ? step_lax_codes : step_strict_codes));
  vm_push(L, value_string(string));
  return 2 + return_integer(L, 0);
}

static const luaL_Reg entries[] = {
    {"char", utf8_char},   {"charpattern", NULL}, {"codepoint", utf8_codepoint},
    {"codes", utf8_codes}, {"len", utf8_len},     {"offset", utf8_offset},
};

int luaopen_utf8(lua_State *L) {
  static const char one_character[] = "[\0-\x7F\xC2-\xFD][\x80-\xBF]*";
  Table *library = LIBRARY_OPEN(L, LIBRARY_UTF8, entries);
  library_set(L, library, "charpattern", string_value(L, one_character, sizeof one_character - 1));
  return 1;
}
