// Parses structs, unions and enums.
#include "lib/ffi/parser/parser.h"
#include "vm/foreign/state.h"

int64_t c_parse_initialiser(CParser *parser, Userdata *type) {
  const ForeignType *layout = foreign_type_of(type);
  c_require(parser,
            layout->flags & FOREIGN_IS_CONST && foreign_scalar_is_integer(layout->scalar) &&
                layout->scalar != SCALAR_BOOL && layout->size_bytes <= sizeof(int32_t),
            "a constant must be a const integer of up to 32 bits");
  c_expect(parser, '=');
  return c_convert_integer(type, c_parse_constant(parser).value);
}

// The body itself may have defined the same tag, so this is asked before it and again after.
static void require_incomplete(CParser *parser, const Userdata *type, Spelling tag) {
  if (foreign_is_complete(type)) c_fail_at(parser, tag, "attempt to redefine a type");
}

// ---- Structs and unions ----

static void parse_bit_count(CParser *parser, DeclaredMember *field) {
  const ForeignType *layout = foreign_type_of(field->type);
  c_require(parser, foreign_scalar_is_integer(layout->scalar), "a bit field must be an integer");
  Spelling start = parser->token.spelling;
  int64_t count = c_parse_constant(parser).value;
  int64_t limit = layout->scalar == SCALAR_BOOL ? 1 : 8 * (int64_t)layout->size_bytes;
  if (count < (field->name ? 1 : 0) || count > limit) {
    c_fail_at(parser, start, "invalid width of bit field");
  }
  field->is_bit_field = true;
  field->bit_count = (uint8_t)count;
}

// `first` is where the fields of this record start on the stack of members.
static NOINLINE void add_field(CParser *parser, const Userdata *record, int first,
                               DeclaredMember field, const Declarator *declarator) {
  const char *fault = NULL;
  bool is_array = foreign_kind(field.type) == FOREIGN_KIND_ARRAY;
  if (!is_array && !foreign_is_complete(field.type)) fault = "size of field is unknown";
  if (foreign_type_of(field.type)->flags & FOREIGN_IS_VARIABLE &&
      (!is_array || foreign_kind(record) == FOREIGN_KIND_UNION)) {
    fault = "only an array at the end of a struct can have a variable length";
  }
  if (parser->member_count > first &&
      foreign_type_of(parser->members[parser->member_count - 1].type)->flags &
          FOREIGN_IS_VARIABLE) {
    fault = "only an array at the end of a struct can have a variable length";
  }
  if (parser->member_count - first == FOREIGN_FIELD_LIMIT) fault = "too many fields";
  if (fault) c_fail_at(parser, declarator->spelling, fault);
  field.alignment_bytes = declarator->attributes.largest_alignment_bytes;
  field.is_packed = declarator->attributes.is_packed;
  c_push_member(parser, field);
}

static NOINLINE void parse_field(CParser *parser, const Userdata *record, int first,
                                 const Specifiers *specifiers) {
  Declarator declarator;
  bool may_lack_name = parser->token.kind == ':' ||
                       (parser->token.kind == ';' && foreign_is_record(specifiers->type));
  c_parse_declarator(parser, specifiers, may_lack_name ? NAME_IS_FORBIDDEN : NAME_IS_REQUIRED,
                     &declarator);
  if (specifiers->storage) {
    c_require(parser, specifiers->storage == STORAGE_STATIC && declarator.name,
              "a field cannot have a storage class");
    c_add_constant(parser, parser->constants, declarator.spelling, declarator.name,
                   c_parse_initialiser(parser, declarator.type));
    return;
  }
  DeclaredMember field = {.type = declarator.type, .name = declarator.name};
  if (c_accept(parser, ':')) {
    parse_bit_count(parser, &field);
    c_parse_attributes(parser, &declarator.attributes);
  }
  add_field(parser, record, first, field, &declarator);
}

static void parse_fields(CParser *parser, const Userdata *record) {
  int first = parser->member_count;
  while (parser->token.kind != '}') {
    if (parser->token.kind == TOKEN_C_STATIC_ASSERT) {
      c_parse_static_assertion(parser);
    } else if (parser->token.kind != ';') {
      Specifiers specifiers;
      c_parse_specifiers(parser, &specifiers);
      // An enum with no declarator only declares its constants.
      if (parser->token.kind != ';' || foreign_kind(specifiers.type) != FOREIGN_KIND_ENUM) {
        do parse_field(parser, record, first, &specifiers);
        while (c_accept(parser, ','));
      }
    }
    c_expect(parser, ';');
  }
}

static NOINLINE void parse_record_body(CParser *parser, Userdata *type, Spelling tag,
                                       Attributes *attributes) {
  RecordBody body = {0};
  ScopedConstants *outer = parser->constants;
  int first = parser->member_count;
  parser->constants = &body.constants;
  parse_fields(parser, type);
  parser->constants = outer;
  body.pack_bytes = parser->pack_bytes;
  c_advance(parser);
  c_parse_attributes(parser, attributes);
  body.field_count = parser->member_count - first;
  body.fields = body.field_count ? &parser->members[first] : NULL;
  body.alignment_bytes = attributes->last_alignment_bytes;
  body.is_packed = attributes->is_packed;
  require_incomplete(parser, type, tag);
  c_note_completion(parser, type);
  const char *fault = foreign_complete_record(parser->L, type, &body);
  if (fault) c_fail_at(parser, tag, fault);
  parser->member_count = first;
}

// ---- Enums ----

// As in GCC, an enum is unsigned unless a value is negative, and is as wide as its values need.
static Userdata *integer_type_for(CParser *parser, int64_t lowest, uint64_t highest,
                                  size_t size_bytes) {
  bool is_signed = lowest < 0;
  for (; size_bytes < sizeof(int64_t); size_bytes *= 2) {
    size_t value_bits = 8 * size_bytes - is_signed;
    if (highest >> value_bits == 0 && lowest >> value_bits >= -1) break;
  }
  return foreign_basic_type(parser->L, foreign_basic_integer(size_bytes, is_signed));
}

static NOINLINE void parse_enum_body(CParser *parser, Userdata *type, Spelling tag,
                                     Attributes *attributes) {
  ScopedConstants constants = {0};
  int64_t value = -1, lowest = 0;
  uint64_t highest = 0;
  bool is_unsigned = false;
  do {
    if (constants.table && parser->token.kind == '}') break;
    Spelling spelling = parser->token.spelling;
    String *name = c_expect_name(parser);
    c_parse_attributes(parser, &(Attributes){0});
    value = (int64_t)((uint64_t)value + 1);
    if (c_accept(parser, '=')) {
      COperand given = c_parse_constant(parser);
      value = given.value;
      is_unsigned = foreign_type_of(given.type)->scalar == SCALAR_UINT64;
    }
    bool is_negative = value < 0 && !is_unsigned;
    if (is_negative) lowest = MINIMUM(lowest, value);
    if (!is_negative) highest = MAXIMUM(highest, (uint64_t)value);
    Userdata *own_type = value < 0 && is_unsigned ? foreign_scalar_type(parser->L, SCALAR_UINT64)
                                                  : c_type_of_constant(parser, value);
    c_declare_constant(parser, spelling, name, own_type, value);
    c_add_constant(parser, &constants, spelling, name, value);
    if (parser->constants) c_add_constant(parser, parser->constants, spelling, name, value);
  } while (c_accept(parser, ','));
  c_expect(parser, '}');
  c_parse_attributes(parser, attributes);
  require_incomplete(parser, type, tag);
  c_note_completion(parser, type);
  size_t least_bytes = attributes->mode_bytes  ? MINIMUM(attributes->mode_bytes, sizeof(int64_t))
                       : attributes->is_packed ? 1
                                               : sizeof(int);
  foreign_complete_enum(parser->L, type, integer_type_for(parser, lowest, highest, least_bytes),
                        constants);
}

// ---- Tags ----

// All tags are in one scope, wherever they are first met.
static Userdata *parse_tag(CParser *parser, ForeignKind kind) {
  String *name = parser->token.kind == TOKEN_C_NAME ? parser->token.name : NULL;
  c_require(parser, name || parser->token.kind == '{', "'{' expected");
  Userdata *type = name ? c_find_type(parser, STATE_TAGS, name) : NULL;
  c_require(parser, !type || foreign_kind(type) == kind, "attempt to redefine a type");
  if (!type) {
    type = c_anchor_type(parser, foreign_tagged(parser->L, kind, name));
    if (name) c_declare(parser, STATE_TAGS, name, value_userdata(type));
  }
  if (name) c_advance(parser);
  return type;
}

Userdata *c_parse_tagged(CParser *parser, const Attributes *before) {
  c_enter(parser);
  ForeignKind kind = (ForeignKind)parser->token.detail;
  c_advance(parser);
  // MSVC gives the type an alignment that comes before its keyword. GCC gives it to the declarator.
  Attributes attributes = {.last_alignment_bytes =
                               before->has_declspec ? before->last_alignment_bytes : 0};
  c_parse_attributes(parser, &attributes);
  Spelling tag = parser->token.spelling;
  Userdata *type = parse_tag(parser, kind);
  if (c_accept(parser, '{')) {
    require_incomplete(parser, type, tag);
    parser->has_defined = true;
    (kind == FOREIGN_KIND_ENUM ? parse_enum_body : parse_record_body)(parser, type, tag,
                                                                      &attributes);
  }
  c_leave(parser);
  return type;
}
