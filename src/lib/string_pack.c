// string.pack, packsize and unpack (manual, section 6.4.2).
#include "lib/string_builder.h"
#include "lib/string_library.h"
#include "model/short_text.h"

enum {
  INTEGER_SIZE_LIMIT = 16,
  NATIVE_ALIGNMENT = 8,
};

typedef enum {
  FIELD_INVALID,
  FIELD_SETTING,  // changes how later fields are laid out, or nothing
  FIELD_PADDING,
  FIELD_ALIGNMENT,
  FIELD_SIGNED,
  FIELD_UNSIGNED,
  FIELD_FLOAT,
  FIELD_FIXED_STRING,
  FIELD_COUNTED_STRING,  // its size is that of the count
  FIELD_TERMINATED_STRING,
} FieldKind;

typedef struct Field {
  FieldKind kind;
  size_t size_bytes;
  size_t padding_bytes;  // before it
} Field;

// A format being read.
typedef struct PackFormat {
  lua_State *L;
  const char *at;
  bool is_big_endian;
  size_t alignment_limit;
} PackFormat;

// ---- Formats ----

static PackFormat start_layout(lua_State *L) {
  return (PackFormat){L, check_string(L, 1)->bytes, false, 1};
}

static bool at_digit(const PackFormat *layout) { return *layout->at >= '0' && *layout->at <= '9'; }

// Stops before a digit that might take the count past the size limit. That digit is then read as an
// option, and refused.
static ALWAYS_INLINE size_t read_count(PackFormat *layout) {
  size_t count = 0;
  while (at_digit(layout) && count <= (DIALECT_STRING_SIZE_LIMIT - 9) / 10) {
    count = count * 10 + (size_t)(*layout->at++ - '0');
  }
  return count;
}

static ALWAYS_INLINE size_t read_integer_size(PackFormat *layout, size_t otherwise) {
  size_t size = at_digit(layout) ? read_count(layout) : otherwise;
  if (size >= 1 && size <= INTEGER_SIZE_LIMIT) return size;
  library_error(layout->L, "integral size (%d) out of limits [1,%d]", (int)size,
                INTEGER_SIZE_LIMIT);
}

static ALWAYS_INLINE Field read_option(PackFormat *layout) {
  // clang-format off
  static const struct { uint8_t kind, size_bytes; } options[256] = {
      ['b'] = {FIELD_SIGNED, 1},                   ['B'] = {FIELD_UNSIGNED, 1},
      ['h'] = {FIELD_SIGNED, sizeof(short)},       ['H'] = {FIELD_UNSIGNED, sizeof(short)},
      ['i'] = {FIELD_SIGNED, sizeof(int)},         ['I'] = {FIELD_UNSIGNED, sizeof(int)},
      ['l'] = {FIELD_SIGNED, sizeof(long)},        ['L'] = {FIELD_UNSIGNED, sizeof(long)},
      ['j'] = {FIELD_SIGNED, sizeof(int64_t)},     ['J'] = {FIELD_UNSIGNED, sizeof(int64_t)},
      ['T'] = {FIELD_UNSIGNED, sizeof(size_t)},    ['f'] = {FIELD_FLOAT, sizeof(float)},
      ['d'] = {FIELD_FLOAT, sizeof(double)},       ['n'] = {FIELD_FLOAT, sizeof(double)},
      ['c'] = {FIELD_FIXED_STRING, 0},             ['s'] = {FIELD_COUNTED_STRING, sizeof(size_t)},
      ['z'] = {FIELD_TERMINATED_STRING, 0},        ['x'] = {FIELD_PADDING, 1},
      ['X'] = {FIELD_ALIGNMENT, 0},                [' '] = {FIELD_SETTING, 0},
      ['<'] = {FIELD_SETTING, 0},                  ['>'] = {FIELD_SETTING, 0},
      ['='] = {FIELD_SETTING, 0},                  ['!'] = {FIELD_SETTING, 0}};
  // clang-format on
  uint8_t letter = (uint8_t)*layout->at++;
  Field field = {options[letter].kind, options[letter].size_bytes, 0};
  if (field.kind == FIELD_INVALID) library_error(layout->L, "invalid format option '%c'", letter);
  if (letter == 'i' || letter == 'I' || letter == 's') {
    field.size_bytes = read_integer_size(layout, field.size_bytes);
  } else if (letter == 'c') {
    if (!at_digit(layout)) library_error(layout->L, "missing size for format option 'c'");
    field.size_bytes = read_count(layout);
  } else if (letter == '!') {
    layout->alignment_limit = read_integer_size(layout, NATIVE_ALIGNMENT);
  } else if (letter >= '<' && letter <= '>') {
    layout->is_big_endian = letter == '>';
  }
  return field;
}

// The padding that `field` needs when the data has reached `offset`.
static NOINLINE size_t read_padding(PackFormat *layout, Field field, size_t offset) {
  Field model = field.kind == FIELD_ALIGNMENT && *layout->at ? read_option(layout) : field;
  size_t alignment = model.kind == FIELD_FIXED_STRING ? 0 : model.size_bytes;
  check_argument(layout->L, alignment > 0 || field.kind != FIELD_ALIGNMENT, 1,
                 "invalid next option for option 'X'");
  alignment = MINIMUM(alignment, layout->alignment_limit);
  if (alignment <= 1) return 0;
  check_argument(layout->L, __builtin_popcountll(alignment) == 1, 1,
                 "format asks for alignment not power of 2");
  return -offset & (alignment - 1);
}

static ALWAYS_INLINE Field read_field(PackFormat *layout, size_t offset) {
  Field field = read_option(layout);
  if (UNLIKELY(layout->alignment_limit > 1 || field.kind == FIELD_ALIGNMENT)) {
    field.padding_bytes = read_padding(layout, field, offset);
  }
  return field;
}

static bool has_variable_size(Field field) {
  return field.kind == FIELD_COUNTED_STRING || field.kind == FIELD_TERMINATED_STRING;
}

static bool has_string(Field field) {
  return field.kind == FIELD_FIXED_STRING || has_variable_size(field);
}

static bool has_value(Field field) {
  return field.kind == FIELD_SIGNED || field.kind == FIELD_UNSIGNED || field.kind == FIELD_FLOAT ||
         has_string(field);
}

int string_library_packsize(lua_State *L) {
  size_t total = 0;
  for (PackFormat layout = start_layout(L); *layout.at;) {
    Field field = read_field(&layout, total);
    check_argument(L, !has_variable_size(field), 1, "variable-length format");
    total += field.padding_bytes + field.size_bytes;
    check_argument(L, total <= DIALECT_STRING_SIZE_LIMIT, 1, "format result too large");
  }
  return return_integer(L, (int64_t)total);
}

// ---- Numbers ----
// Every number travels as an integer as wide as the widest field.

typedef __int128 PackedNumber;

typedef union FloatBits {
  float single;
  uint32_t single_bits;
  double number;
  uint64_t bits;
} FloatBits;

static ALWAYS_INLINE void append_bits(StringBuilder *builder, const PackFormat *layout, size_t size,
                                      PackedNumber bits) {
  uint64_t words[2] = {(uint64_t)bits, (uint64_t)(bits >> 64)};
  if (layout->is_big_endian) {
    unsigned __int128 leading = (unsigned __int128)bits << 8 * (sizeof words - size);
    words[0] = __builtin_bswap64((uint64_t)(leading >> 64));
    words[1] = __builtin_bswap64((uint64_t)leading);
  }
  char *bytes = builder_reserve(builder, sizeof words);
  memcpy(bytes, &words[0], sizeof words[0]);
  memcpy(bytes + sizeof words[0], &words[1], sizeof words[1]);
  builder->cursor += size;
}

static uint64_t load_bits(const PackFormat *layout, Field field, const char *bytes) {
  size_t size = field.size_bytes;
  bool is_signed = field.kind == FIELD_SIGNED;
  assert(size > 0);
  if (LIKELY(size <= sizeof(uint64_t))) {
    size_t spare = 8 * (sizeof(uint64_t) - size);
    uint64_t word = spare ? text_last_word(bytes, size, TEXT_ALONE) : text_word(bytes);
    uint64_t leading = layout->is_big_endian ? __builtin_bswap64(word) : word << spare;
    return is_signed ? (uint64_t)((int64_t)leading >> spare) : leading >> spare;
  }
  unsigned __int128 bits =
      is_signed && (int8_t)bytes[layout->is_big_endian ? 0 : size - 1] < 0 ? -1 : 0;
  for (size_t i = 0; i < size; i++) {
    bits = bits << 8 | (uint8_t)bytes[layout->is_big_endian ? i : size - 1 - i];
  }
  if (is_signed ? (PackedNumber)bits != (int64_t)bits : bits != (uint64_t)bits) {
    library_error(layout->L, "%d-byte integer does not fit into Lua Integer", (int)size);
  }
  return (uint64_t)bits;
}

static bool fits_unsigned(uint64_t bits, size_t size) {
  return size >= 8 || bits >> (8 * size) == 0;
}

static PackedNumber check_bits(lua_State *L, Field field, int number) {
  size_t size = field.size_bytes;
  if (field.kind == FIELD_FLOAT) {
    double value = check_float(L, number);
    return size == sizeof(float) ? (FloatBits){.single = (float)value}.single_bits
                                 : (FloatBits){.number = value}.bits;
  }
  int64_t integer = check_integer(L, number);
  if (field.kind == FIELD_UNSIGNED) {
    check_argument(L, fits_unsigned((uint64_t)integer, size), number, "unsigned overflow");
    return (uint64_t)integer;
  }
  PackedNumber sign_bits = (PackedNumber)integer >> (8 * size - 1);
  check_argument(L, sign_bits == 0 || sign_bits == -1, number, "integer overflow");
  return integer;
}

// ---- pack ----

static void pack_string(StringBuilder *builder, const PackFormat *layout, Field field, int number) {
  lua_State *L = layout->L;
  const String *string = check_string(L, number);
  size_t zero_count = 0;
  if (field.kind == FIELD_FIXED_STRING) {
    check_argument(L, string->length <= field.size_bytes, number, "string longer than given size");
    zero_count = field.size_bytes - string->length;
  } else if (field.kind == FIELD_COUNTED_STRING) {
    check_argument(L, fits_unsigned(string->length, field.size_bytes), number,
                   "string length does not fit in given size");
    append_bits(builder, layout, field.size_bytes, string->length);
  } else {
    check_argument(L, strlen(string->bytes) == string->length, number, "string contains zeros");
    zero_count = 1;
  }
  builder_append(builder, string->bytes, string->length);
  builder_append_repeated(builder, '\0', zero_count);
}

int string_library_pack(lua_State *L) {
  PackFormat layout = start_layout(L);
  vm_push(L, value_nil());  // so that the builder's slot is never taken for a missing argument
  StringBuilder builder;
  builder_start(&builder, L);
  for (int number = 2; *layout.at;) {
    Field field = read_field(&layout, builder_length(&builder));
    // Only where a single field may be as long as any string can the sum be too long for one.
    if (DIALECT_STRING_SIZE_LIMIT == INT64_MAX) {
      size_t end = builder_length(&builder) + field.padding_bytes + field.size_bytes;
      check_argument(L, end <= INT64_MAX, number - 1, "result too long");
    }
    builder_append_repeated(&builder, '\0', field.padding_bytes + (field.kind == FIELD_PADDING));
    if (has_string(field)) {
      pack_string(&builder, &layout, field, number++);
    } else if (has_value(field)) {
      append_bits(&builder, &layout, field.size_bytes, check_bits(L, field, number++));
    }
  }
  return builder_finish(&builder);
}

// ---- unpack ----

// The field's own bytes are known to be there. Moves `*at` past all that it takes.
static Value unpack_field(const PackFormat *layout, Field field, const char **at, const char *end) {
  lua_State *L = layout->L;
  const char *bytes = *at, *after = *at += field.size_bytes;
  if (field.kind == FIELD_FIXED_STRING) return string_value(L, bytes, field.size_bytes);
  if (field.kind == FIELD_TERMINATED_STRING) {
    size_t length = strnlen(bytes, (size_t)(end - bytes));
    check_argument(L, bytes + length < end, 2, "unfinished string for format 'z'");
    *at += length + 1;
    return string_value(L, bytes, length);
  }
  uint64_t bits = load_bits(layout, field, bytes);
  if (field.kind == FIELD_COUNTED_STRING) {
    check_argument(L, bits <= (size_t)(end - after), 2, "data string too short");
    *at += bits;
    return string_value(L, after, bits);
  }
  if (field.kind != FIELD_FLOAT) return value_integer((int64_t)bits);
  return value_float(field.size_bytes == sizeof(float)
                         ? (FloatBits){.single_bits = (uint32_t)bits}.single
                         : (FloatBits){.bits = bits}.number);
}

int string_library_unpack(lua_State *L) {
  PackFormat layout = start_layout(L);
  const String *data = check_string_or_view(L, 2);
  const char *first = string_bytes(data);
  size_t start = slice_start(optional_integer(L, 3, 1), data->length);
  check_argument(L, start <= data->length, 3, "initial position out of string");
  const char *at = first + start, *end = first + data->length;
  int count = 0;
  while (*layout.at) {
    Field field = read_field(&layout, (size_t)(at - first));
    check_argument(L, field.padding_bytes + field.size_bytes <= (size_t)(end - at), 2,
                   "data string too short");
    at += field.padding_bytes + (field.kind == FIELD_PADDING);
    if (!has_value(field)) continue;
    reserve_results(L, 2, "too many results");
    count += return_value(L, unpack_field(&layout, field, &at, end));
  }
  return count + return_new(L, value_integer(at - first + 1));
}
