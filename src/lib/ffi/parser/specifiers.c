// Parses the words before a declarator, such as `static const unsigned long`, in any order.
#include <limits.h>

#include "lib/ffi/parser/parser.h"
#include "vm/foreign/state.h"

enum { SIGNS = WORD_SIGNED | WORD_UNSIGNED };

// The type that the current token names by itself, or NULL.
static Userdata *named_type(CParser *parser) {
  const CToken *token = &parser->token;
  if (token->kind == TOKEN_C_TYPE) return token->type;
  if (token->kind != TOKEN_C_NAME) return NULL;
  if (token->detail) return foreign_basic_type(parser->L, token->detail);
  return c_find_type(parser, STATE_TYPEDEFS, token->name);
}

bool c_starts_type(CParser *parser) {
  switch (parser->token.kind) {
    case TOKEN_C_TYPE_WORD:
    case TOKEN_C_QUALIFIER:
    case TOKEN_C_STORAGE:
    case TOKEN_C_TAG:
    case TOKEN_C_ATTRIBUTE:
    case TOKEN_C_DECLSPEC:
    case TOKEN_C_TYPEOF: return true;
    default: return named_type(parser) != NULL;
  }
}

static bool is_floating(CParser *parser, const Userdata *type) {
  ForeignScalar scalar = foreign_type_of(type)->scalar;
  return scalar == SCALAR_FLOAT || scalar == SCALAR_DOUBLE ||
         foreign_unqualified(type) == foreign_basic_type(parser->L, BASIC_LONG_DOUBLE);
}

static int basic_type_of(CParser *parser, unsigned words) {
  bool is_signed = !(words & WORD_UNSIGNED);
  switch (words) {
    case WORD_VOID: return SCALAR_NONE;
    case WORD_FLOAT: return SCALAR_FLOAT;
    case WORD_DOUBLE: return SCALAR_DOUBLE;
    case WORD_LONG | WORD_DOUBLE: return BASIC_LONG_DOUBLE;
    case WORD_CHAR: is_signed = CHAR_MIN < 0; break;
    default: break;
  }
  unsigned width = words & ~(unsigned)(SIGNS | WORD_INT);
  size_t size_bytes = width == 0                                           ? 4
                      : width == WORD_SHORT                                ? 2
                      : !(width & ~(unsigned)(WORD_LONG | WORD_LONG_LONG)) ? 8
                      : words & WORD_INT                                   ? 0
                      : width == WORD_CHAR                                 ? 1
                      : width == WORD_INT128                               ? 16
                                                                           : 0;
  c_require(parser, size_bytes && (words & SIGNS) != SIGNS, "invalid combination of type words");
  return foreign_basic_integer(size_bytes, is_signed);
}

// `named` is the type that something other than a word gave, or NULL.
static NOINLINE Userdata *resolve_words(CParser *parser, unsigned words, Userdata *named) {
  lua_State *L = parser->L;
  c_require(parser, words || named, "declaration specifier expected");
  if (!named && words == WORD_BOOL) return foreign_scalar_type(L, SCALAR_BOOL);
  // Old headers say `typedef int bool;`, where the last word must change nothing.
  unsigned rest = words & ~(unsigned)(WORD_BOOL | WORD_COMPLEX);
  c_require(parser, !named || !rest, "invalid combination of type words");
  Userdata *type =
      named ? named : foreign_basic_type(L, rest ? basic_type_of(parser, rest) : SCALAR_DOUBLE);
  if (!(words & WORD_COMPLEX)) return type;
  c_require(parser, is_floating(parser, type), "invalid combination of type words");
  return c_anchor_type(parser, foreign_derived(L, FOREIGN_KIND_COMPLEX, type, 2, parser->lifetime));
}

static unsigned add_word(CParser *parser, unsigned words) {
  unsigned word = (unsigned)parser->token.detail;
  if (word == WORD_LONG && words & WORD_LONG) word = WORD_LONG_LONG;
  c_require(parser, !(words & word), "invalid combination of type words");
  return words | word;
}

// Once there is a type, the name of another is what is being declared. Only `complex` can be
// followed by one, as in `_Complex _Float128`.
static Userdata *find_type_for_specifier(CParser *parser, unsigned words, const Userdata *named) {
  if (named || words & ~(unsigned)WORD_COMPLEX) return NULL;
  Userdata *type = named_type(parser);
  return type && (!words || is_floating(parser, type)) ? type : NULL;
}

void c_parse_specifiers(CParser *parser, Specifiers *specifiers) {
  c_enter(parser);
  *specifiers = (Specifiers){0};
  const CToken *token = &parser->token;
  unsigned words = 0, qualifiers = 0;
  Userdata *named = NULL;
  for (;;) {
    c_parse_attributes(parser, &specifiers->attributes);
    if (token->kind == TOKEN_C_TAG || token->kind == TOKEN_C_TYPEOF) {
      c_require(parser, !named, "';' expected");
      specifiers->has_tag = !c_accept(parser, TOKEN_C_TYPEOF);
      named = specifiers->has_tag ? c_parse_tagged(parser, &specifiers->attributes)
                                  : c_parse_type_operand(parser);
      continue;
    }
    if (token->kind == TOKEN_C_TYPE_WORD) {
      words = add_word(parser, words);
    } else if (token->kind == TOKEN_C_QUALIFIER) {
      qualifiers |= (unsigned)token->detail;
    } else if (token->kind == TOKEN_C_STORAGE) {
      c_require(parser, !specifiers->storage, "more than one storage class");
      specifiers->storage = (Storage)token->detail;
    } else {
      Userdata *type = find_type_for_specifier(parser, words, named);
      if (!type) break;
      named = type;
    }
    c_advance(parser);
  }
  specifiers->type = foreign_qualified(parser->L, resolve_words(parser, words, named), qualifiers);
  c_leave(parser);
}
