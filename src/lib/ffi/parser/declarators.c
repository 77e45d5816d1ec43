// Parses declarators: the `*`, `[]` and `()` around a name.
//
// Those that come before the name are *prefixes*, and the others *suffixes*. They are listed as
// they are read, each with the number of parentheses around it. The type is then built from both
// ends of the list toward the name: at each level of parentheses, first the prefixes and then the
// suffixes. So only a list of parameters makes the parser recurse.
#include "lib/ffi/parser/parser.h"

// ---- Building the type ----

Userdata *c_array_of(CParser *parser, Userdata *element, int64_t length) {
  const ForeignType *layout = foreign_type_of(element);
  c_require(parser, !(layout->flags & (FOREIGN_IS_INCOMPLETE | FOREIGN_IS_VARIABLE)),
            "size of array element is unknown");
  c_require(parser, layout->kind != FOREIGN_KIND_REFERENCE, "an array cannot hold references");
  c_require(parser, layout->size_bytes % layout->alignment_bytes == 0,
            "size of array element is not a multiple of its alignment");
  c_require(parser, layout->depth < FOREIGN_DEPTH_LIMIT, "type is nested too deeply");
  c_require(parser,
            length <= 0 || layout->size_bytes <= FOREIGN_SIZE_LIMIT_BYTES / (uint64_t)length,
            "type is too large");
  return c_anchor_type(
      parser, foreign_derived(parser->L, FOREIGN_KIND_ARRAY, element, length, parser->lifetime));
}

static Userdata *function_of(CParser *parser, Userdata *result, const Derivation *derivation) {
  ForeignKind kind = foreign_kind(result);
  c_require(parser, kind != FOREIGN_KIND_ARRAY && kind != FOREIGN_KIND_FUNCTION,
            "a function cannot return an array or a function");
  const DeclaredMember *parameters =
      derivation->count ? &parser->members[derivation->first_parameter] : NULL;
  return c_anchor_type(
      parser,
      foreign_function(parser->L, foreign_unqualified(result), parameters, derivation->count,
                       derivation->flags & FOREIGN_TAKES_VARARGS, parser->lifetime));
}

static NOINLINE Userdata *derive(CParser *parser, Userdata *type, const Derivation *derivation) {
  lua_State *L = parser->L;
  if (derivation->kind == FOREIGN_KIND_ARRAY) return c_array_of(parser, type, derivation->count);
  if (derivation->kind == FOREIGN_KIND_FUNCTION) return function_of(parser, type, derivation);
  c_require(parser, foreign_kind(type) != FOREIGN_KIND_REFERENCE,
            "nothing can point to a reference");
  if (derivation->kind == FOREIGN_KIND_REFERENCE) {
    return c_anchor_type(parser,
                         foreign_derived(L, FOREIGN_KIND_REFERENCE, type, 0, parser->lifetime));
  }
  // No address of this process need fit in a narrow pointer, so that is only a number.
  type =
      derivation->is_narrow ? foreign_scalar_type(L, SCALAR_UINT32) : foreign_pointer_to(L, type);
  return foreign_qualified(L, type, derivation->flags);
}

// The prefixes are from `first` up to `middle`, and the suffixes from there to the end.
static Userdata *build_type(CParser *parser, Userdata *type, int first, int middle) {
  const Derivation *list = parser->derivations;
  for (int last = parser->derivation_count - 1; first < middle || last >= middle;) {
    bool takes_prefix = first < middle && (last < middle || list[first].level <= list[last].level);
    type = derive(parser, type, &list[takes_prefix ? first++ : last--]);
  }
  return type;
}

// ---- Reading it ----

static Derivation *add_derivation(CParser *parser, ForeignKind kind, int level) {
  c_require(parser, parser->derivation_count < NESTING_LIMIT, "declaration is nested too deeply");
  Derivation *derivation = &parser->derivations[parser->derivation_count++];
  *derivation = (Derivation){.kind = kind, .level = (uint16_t)level};
  return derivation;
}

static void parse_pointers(CParser *parser, int level, Attributes *attributes) {
  const CToken *token = &parser->token;
  while (token->kind == '*' || token->kind == '&') {
    Derivation *pointer = add_derivation(
        parser, token->kind == '*' ? FOREIGN_KIND_POINTER : FOREIGN_KIND_REFERENCE, level);
    do {
      if (token->kind == TOKEN_C_QUALIFIER) pointer->flags |= (uint8_t)token->detail;
      pointer->is_narrow |= token->kind == TOKEN_C_POINTER_32;
      c_advance(parser);
      c_parse_attributes(parser, attributes);
    } while (token->kind == TOKEN_C_QUALIFIER || token->kind == TOKEN_C_POINTER_32);
  }
}

// It starts after the `[`. An array that is a parameter is a pointer, so its length may be
// anything.
static NOINLINE int32_t parse_length(CParser *parser) {
  const CToken *token = &parser->token;
  while (parser->parameter_depth &&
         (token->kind == TOKEN_C_QUALIFIER || token->kind == TOKEN_C_STORAGE ||
          token->kind == TOKEN_C_IGNORED || token->kind == '*')) {
    c_advance(parser);
  }
  int64_t length = LENGTH_UNKNOWN;
  if (c_accept(parser, '?')) {
    length = LENGTH_VARIABLE;
  } else if (token->kind != ']') {
    Spelling start = token->spelling;
    COperand given =
        parser->parameter_depth ? c_parse_expression(parser) : c_parse_constant(parser);
    if (given.is_constant) length = given.value;
    if (given.is_constant && (uint64_t)length > FOREIGN_SIZE_LIMIT_BYTES) {
      c_fail_at(parser, start, "invalid length of array");
    }
  }
  c_expect(parser, ']');
  return (int32_t)length;
}

// Returns NULL for the `void` that says that there are none.
static NOINLINE Userdata *parse_parameter(CParser *parser, bool is_first) {
  Specifiers specifiers;
  Declarator declarator;
  c_parse_specifiers(parser, &specifiers);
  c_parse_declarator(parser, &specifiers, NAME_IS_OPTIONAL, &declarator);
  Userdata *type = declarator.type;
  switch (foreign_kind(type)) {
    case FOREIGN_KIND_VOID:
      c_require(parser, is_first && !declarator.name && parser->token.kind == ')',
                "a parameter cannot be void");
      return NULL;
    case FOREIGN_KIND_ARRAY: return foreign_pointer_to(parser->L, foreign_element(type));
    case FOREIGN_KIND_FUNCTION: return foreign_pointer_to(parser->L, type);
    default: return foreign_unqualified(type);
  }
}

// It starts after the `(`, and leaves the parameters on the stack of members.
static void parse_parameters(CParser *parser, int level) {
  Derivation *function = add_derivation(parser, FOREIGN_KIND_FUNCTION, level);
  function->first_parameter = parser->member_count;
  if (c_accept(parser, ')')) return;
  parser->parameter_depth++;
  do {
    if (c_accept(parser, TOKEN_C_ELLIPSIS)) {
      function->flags = FOREIGN_TAKES_VARARGS;
      break;
    }
    c_require(parser, function->count < FOREIGN_PARAMETER_LIMIT, "too many parameters");
    Userdata *type = parse_parameter(parser, function->count == 0);
    if (!type) break;
    c_push_member(parser, (DeclaredMember){.type = type});
    function->count++;
  } while (c_accept(parser, ','));
  parser->parameter_depth--;
  c_expect(parser, ')');
}

// Reads all that comes before the name, or before where it would be. `*level` counts the
// parentheses that are left open. Returns true if it has also passed the `(` of some parameters.
static bool parse_prefixes(CParser *parser, NameRule rule, int *level, Attributes *attributes) {
  c_parse_attributes(parser, attributes);
  for (;;) {
    parse_pointers(parser, *level, attributes);
    if (!c_accept(parser, '(')) return false;
    c_parse_attributes(parser, attributes);
    int kind = parser->token.kind;
    if (rule != NAME_IS_REQUIRED &&
        (kind == ')' || kind == TOKEN_C_ELLIPSIS || c_starts_type(parser))) {
      return true;
    }
    c_require(parser, ++*level < NESTING_LIMIT, "declaration is nested too deeply");
  }
}

static void parse_suffixes(CParser *parser, int level, Attributes *attributes) {
  for (;;) {
    c_parse_attributes(parser, attributes);
    if (c_accept(parser, '[')) {
      int32_t length = parse_length(parser);
      add_derivation(parser, FOREIGN_KIND_ARRAY, level)->count = length;
    } else if (c_accept(parser, '(')) {
      parse_parameters(parser, level);
    } else if (level-- > 0) {
      c_expect(parser, ')');
    } else {
      return;
    }
  }
}

void c_parse_declarator(CParser *parser, const Specifiers *specifiers, NameRule rule,
                        Declarator *declarator) {
  c_enter(parser);
  int first = parser->derivation_count, first_member = parser->member_count, level = 0;
  *declarator = (Declarator){.attributes = specifiers->attributes};
  bool is_in_parameters = parse_prefixes(parser, rule, &level, &declarator->attributes);
  int middle = parser->derivation_count;
  declarator->spelling = parser->token.spelling;
  if (is_in_parameters) {
    parse_parameters(parser, level);
  } else if (rule == NAME_IS_REQUIRED ||
             (rule == NAME_IS_OPTIONAL && parser->token.kind == TOKEN_C_NAME)) {
    declarator->name = c_expect_name(parser);
  }
  parse_suffixes(parser, level, &declarator->attributes);
  Userdata *base = c_apply_mode(parser, specifiers->type, &declarator->attributes);
  declarator->type = build_type(parser, base, first, middle);
  parser->derivation_count = first;
  parser->member_count = first_member;
  c_leave(parser);
}

Userdata *c_parse_type_name(CParser *parser) {
  Specifiers specifiers;
  Declarator declarator;
  c_parse_specifiers(parser, &specifiers);
  c_require(parser, !specifiers.storage, "a type cannot have a storage class");
  c_parse_declarator(parser, &specifiers, NAME_IS_FORBIDDEN, &declarator);
  return c_apply_alignment(parser, declarator.type, &declarator.attributes);
}
