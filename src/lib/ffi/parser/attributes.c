// GCC's `__attribute__`, MSVC's `__declspec` and C's `_Alignas`. Only those that change a layout
// mean anything: both ABIs have one calling convention.
#include "lib/ffi/parser/parser.h"

enum { ALIGNMENT_LIMIT_BYTES = 1 << 15, LARGEST_USEFUL_ALIGNMENT_BYTES = 16 };

static uint32_t check_power_of_two(CParser *parser, int64_t bytes, const char *complaint) {
  c_require(parser, bytes > 0 && bytes <= ALIGNMENT_LIMIT_BYTES && !(bytes & (bytes - 1)),
            complaint);
  return (uint32_t)bytes;
}

static void ask_alignment(CParser *parser, Attributes *attributes, int64_t bytes) {
  attributes->last_alignment_bytes = check_power_of_two(parser, bytes, "invalid alignment");
  attributes->largest_alignment_bytes =
      MAXIMUM(attributes->largest_alignment_bytes, attributes->last_alignment_bytes);
}

// A mode is such as SI, an integer of 4 bytes, or V4SF, a vector of 4 floats.
static NOINLINE void parse_mode(CParser *parser, Attributes *attributes) {
  static const struct {
    const char *name;
    uint8_t size_bytes;
    bool is_float;
  } modes[] = {{"QI", 1},   {"HI", 2},       {"SI", 4},       {"DI", 8},        {"TI", 16},
               {"OI", 32},  {"SF", 4, true}, {"DF", 8, true}, {"XF", 16, true}, {"TF", 16, true},
               {"byte", 1}, {"word", 8},     {"pointer", 8}};
  c_require(parser, parser->token.kind == TOKEN_C_NAME, "name expected");
  Spelling name = c_without_underscores(parser->token.spelling);
  int64_t length = 0;
  if (name.bytes[0] == 'V') {
    uint32_t end = 1;
    for (; end < name.length && end <= 4 && name.bytes[end] >= '0' && name.bytes[end] <= '9';
         end++) {
      length = 10 * length + (name.bytes[end] - '0');
    }
    name.bytes += end;
    name.length -= end;
  }
  for (size_t i = 0; i < COUNT_OF(modes); i++) {
    if (!c_spells(name, modes[i].name)) continue;
    attributes->mode_bytes = modes[i].size_bytes;
    attributes->mode_is_float = modes[i].is_float;
    if (length) {
      attributes->vector_bytes =
          check_power_of_two(parser, length * modes[i].size_bytes, "invalid vector size");
    }
  }
  c_advance(parser);
}

// The name of an attribute may be any word, even a keyword.
static void parse_attribute(CParser *parser, Attributes *attributes, const char *aligning_name) {
  int kind = parser->token.kind;
  c_require(parser, kind == TOKEN_C_NAME || kind >= TOKEN_C_TYPE_WORD, "name expected");
  Spelling name = parser->token.spelling;
  c_advance(parser);
  bool is_aligning = c_spells(name, aligning_name);
  if (parser->token.kind != '(') {
    if (is_aligning) ask_alignment(parser, attributes, LARGEST_USEFUL_ALIGNMENT_BYTES);
    attributes->is_packed |= c_spells(name, "packed");
    return;
  }
  bool is_mode = c_spells(name, "mode");
  if (!is_aligning && !is_mode && !c_spells(name, "vector_size")) {
    return c_skip_brackets(parser, '(', ')');
  }
  c_advance(parser);
  if (is_mode) {
    parse_mode(parser, attributes);
  } else if (is_aligning) {
    ask_alignment(parser, attributes, c_parse_constant(parser).value);
  } else {
    attributes->vector_bytes =
        check_power_of_two(parser, c_parse_constant(parser).value, "invalid vector size");
  }
  c_expect(parser, ')');
}

static void parse_alignas(CParser *parser, Attributes *attributes) {
  c_expect(parser, '(');
  int64_t bytes = c_starts_type(parser)
                      ? foreign_type_of(c_parse_type_name(parser))->alignment_bytes
                      : c_parse_constant(parser).value;
  if (bytes) ask_alignment(parser, attributes, bytes);
  c_expect(parser, ')');
}

void c_parse_attributes(CParser *parser, Attributes *attributes) {
  c_enter(parser);
  for (;;) {
    if (c_accept(parser, TOKEN_C_ATTRIBUTE)) {
      c_expect(parser, '(');
      c_expect(parser, '(');
      while (!c_accept(parser, ')')) {
        if (!c_accept(parser, ',')) parse_attribute(parser, attributes, "aligned");
      }
      c_expect(parser, ')');
    } else if (c_accept(parser, TOKEN_C_DECLSPEC)) {
      attributes->has_declspec = true;
      c_expect(parser, '(');
      while (!c_accept(parser, ')')) parse_attribute(parser, attributes, "align");
    } else if (c_accept(parser, TOKEN_C_ALIGNAS)) {
      parse_alignas(parser, attributes);
    } else if (!c_accept(parser, TOKEN_C_IGNORED)) {
      break;
    }
  }
  c_leave(parser);
}

Userdata *c_apply_mode(CParser *parser, Userdata *type, const Attributes *attributes) {
  if (!attributes->mode_bytes && !attributes->vector_bytes) return type;
  lua_State *L = parser->L;
  const ForeignType *layout = foreign_type_of(type);
  c_require(parser, layout->kind == FOREIGN_KIND_NUMBER || layout->kind == FOREIGN_KIND_ENUM,
            "only a number can have a mode or a vector size");
  Userdata *number = foreign_unqualified(type);
  if (attributes->mode_is_float) {
    number = foreign_basic_type(L, attributes->mode_bytes == 4   ? SCALAR_FLOAT
                                   : attributes->mode_bytes == 8 ? SCALAR_DOUBLE
                                                                 : BASIC_LONG_DOUBLE);
  } else if (attributes->mode_bytes) {
    bool is_signed = foreign_scalar_is_signed(layout->scalar);
    number = foreign_basic_type(L, foreign_basic_integer(attributes->mode_bytes, is_signed));
  }
  if (attributes->vector_bytes) {
    uint64_t size_bytes = foreign_type_of(number)->size_bytes;
    c_require(parser, size_bytes && size_bytes <= attributes->vector_bytes, "invalid vector size");
    int64_t length = (int64_t)(attributes->vector_bytes / size_bytes);
    number = c_anchor_type(
        parser, foreign_derived(L, FOREIGN_KIND_VECTOR, number, length, parser->lifetime));
  }
  return foreign_qualified(L, number, layout->flags);
}

Userdata *c_apply_alignment(CParser *parser, Userdata *type, const Attributes *attributes) {
  uint32_t bytes = attributes->last_alignment_bytes;
  return bytes ? foreign_realigned(parser->L, type, bytes) : type;
}
