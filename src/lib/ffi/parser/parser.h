// The parser of C declarations, by recursive descent with one token of lookahead. It reads each
// token once, and builds types as it goes, with no syntax tree.
//
// All of its memory is Lua objects, so it counts toward the memory limit and an error leaks
// nothing. It passes no safepoint, so no Lua code runs while it works. But any allocation may
// collect, so each name and type that it makes is *anchored* in a table until the parse ends.
#pragma once

#include "vm/foreign/type_making.h"

// How deeply the parser may recurse, and how many pointers, arrays and functions the declarators
// that are open may have between them.
enum { NESTING_LIMIT = 128, PACK_STACK_LIMIT = 32 };

// ---- Tokens ----

// A token of one character has that as its kind.
typedef enum {
  TOKEN_C_END = 256,
  TOKEN_C_NAME,
  TOKEN_C_INTEGER,
  TOKEN_C_STRING,
  TOKEN_C_OTHER_NUMBER,  // such as a float, which only the body of a function may have
  TOKEN_C_TYPE,          // a `$` that stands for one
  TOKEN_C_ELLIPSIS,
  TOKEN_C_ARROW,
  TOKEN_C_SHIFT_LEFT,
  TOKEN_C_SHIFT_RIGHT,
  TOKEN_C_LESS_EQUAL,
  TOKEN_C_GREATER_EQUAL,
  TOKEN_C_EQUAL,
  TOKEN_C_NOT_EQUAL,
  TOKEN_C_AND,
  TOKEN_C_OR,

  // Keywords, with what their `detail` is.
  TOKEN_C_TYPE_WORD,  // a TypeWord
  TOKEN_C_QUALIFIER,  // FOREIGN_IS_CONST or FOREIGN_IS_VOLATILE
  TOKEN_C_STORAGE,    // a Storage
  TOKEN_C_TAG,        // a ForeignKind
  TOKEN_C_IGNORED,    // such as `inline`, `restrict` and the calling conventions
  TOKEN_C_ATTRIBUTE,
  TOKEN_C_DECLSPEC,
  TOKEN_C_ALIGNAS,
  TOKEN_C_POINTER_32,
  TOKEN_C_TYPEOF,
  TOKEN_C_ASM,
  TOKEN_C_SIZEOF,
  TOKEN_C_ALIGNOF,
  TOKEN_C_OFFSETOF,
  TOKEN_C_STATIC_ASSERT,
} CTokenKind;

typedef enum {
  WORD_VOID = 1 << 0,
  WORD_BOOL = 1 << 1,
  WORD_CHAR = 1 << 2,
  WORD_SHORT = 1 << 3,
  WORD_INT = 1 << 4,
  WORD_LONG = 1 << 5,
  WORD_LONG_LONG = 1 << 6,  // the second `long`, or __int64
  WORD_INT128 = 1 << 7,
  WORD_FLOAT = 1 << 8,
  WORD_DOUBLE = 1 << 9,
  WORD_SIGNED = 1 << 10,
  WORD_UNSIGNED = 1 << 11,
  WORD_COMPLEX = 1 << 12,
} TypeWord;

typedef enum { STORAGE_NONE, STORAGE_TYPEDEF, STORAGE_STATIC, STORAGE_OTHER } Storage;

// What an error says of a token.
typedef struct Spelling {
  const char *bytes;
  uint32_t length;
  int line;
} Spelling;

typedef struct CToken {
  int kind;  // a CTokenKind or a character
  // For an integer, its ForeignScalar. For a name, the basic type that it is predefined as, or 0.
  int detail;
  Spelling spelling;
  union {
    String *name;
    int64_t integer;
    Userdata *type;
  };
} CToken;

// ---- The parser ----

// One pointer, reference, array or function in a declarator; see declarators.c.
typedef struct Derivation {
  uint8_t kind;  // a ForeignKind
  uint8_t flags;
  bool is_narrow;  // by __ptr32
  uint16_t level;  // how many parentheses are around it
  int32_t count;   // an array's length, or a function's parameters
  int32_t first_parameter;
} Derivation;

typedef struct CParser {
  lua_State *L;
  TypeLifetime lifetime;

  // The lexer's.
  const char *cursor, *end;  // there is a zero at `end`
  int line;
  CToken token;
  int next_argument, argument_end;  // the numbers of those that `$` stands for
  uint8_t pack_bytes;
  uint8_t pack_stack[PACK_STACK_LIMIT];
  int pack_depth;

  Table *anchors;
  int64_t anchor_count;
  Table *journal;  // what to take back after an error; see scope.c
  int64_t journal_length;

  // Two stacks, which all that is being parsed shares.
  DeclaredMember *members;  // it moves when it grows
  int member_count, member_capacity;
  Derivation derivations[NESTING_LIMIT];
  int derivation_count;

  int depth;
  int parameter_depth;         // how many parameter lists are open
  ScopedConstants *constants;  // of the innermost struct or union that is open, or NULL
  bool has_defined;            // it has met the body of a struct, a union or an enum
} CParser;

// ---- lexer.c ----

// Reads the first token of a flat string, which must be reachable.
void c_lexer_start(CParser *parser, const String *text);
void c_advance(CParser *parser);
bool c_accept(CParser *parser, int kind);
void c_expect(CParser *parser, char character);
String *c_expect_name(CParser *parser);

// Passes over a bracket, which is the current token, and all up to its partner.
void c_skip_brackets(CParser *parser, char opener, char closer);

// Reads adjacent string literals, and returns their length. What fits of them is put in `bytes`.
size_t c_read_strings(CParser *parser, char *bytes, size_t capacity);

NORETURN COLD void c_fail_at(CParser *parser, Spelling spelling, const char *message);
NORETURN COLD void c_fail(CParser *parser, const char *message);

static inline void c_require(CParser *parser, bool holds, const char *message) {
  if (UNLIKELY(!holds)) c_fail(parser, message);
}

// Every cycle of calls in the parser passes through these.
static inline void c_enter(CParser *parser) {
  c_require(parser, ++parser->depth <= NESTING_LIMIT, "declaration is nested too deeply");
}
static inline void c_leave(CParser *parser) { parser->depth--; }

// ---- keywords.c ----

// Sets the kind and the detail of a token that is spelt like a name.
void c_classify_word(CToken *token);

// Whether it is `word`, or that between two pairs of underscores.
bool c_spells(Spelling spelling, const char *word);
Spelling c_without_underscores(Spelling spelling);

// ---- scope.c ----

void c_anchor(CParser *parser, Value value);
Userdata *c_anchor_type(CParser *parser, Userdata *type);
void c_push_member(CParser *parser, DeclaredMember member);

// `table` is a key of the FFI's state. The first gives NULL for a name that is not there.
Userdata *c_find_type(CParser *parser, int table, String *name);
Value c_find(CParser *parser, int table, String *name);

// The name is not in that table yet.
void c_declare(CParser *parser, int table, String *name, Value value);

// Whether it is a typedef, a function, a variable or a constant.
bool c_is_declared(CParser *parser, String *name);

// Each fails at `spelling` if the name is taken.
void c_declare_constant(CParser *parser, Spelling spelling, String *name, Userdata *type,
                        int64_t value);
void c_add_constant(CParser *parser, ScopedConstants *constants, Spelling spelling, String *name,
                    int64_t value);

// Comes before a type is completed.
void c_note_completion(CParser *parser, Userdata *type);

// Takes back all that has been declared and completed, and empties the journal. It neither
// allocates nor throws.
void c_take_back(CParser *parser);

// ---- expressions.c ----

// An expression need have no value, if only its type is wanted or it is never evaluated.
typedef struct COperand {
  Userdata *type;
  int64_t value;
  bool is_constant;
} COperand;

COperand c_parse_expression(CParser *parser);
COperand c_parse_constant(CParser *parser);

// The value that an integer type gives to these bits.
int64_t c_convert_integer(const Userdata *type, int64_t value);

// `int` if that holds the value, and otherwise the first of the wider types that does.
Userdata *c_type_of_constant(CParser *parser, int64_t value);

// What `sizeof` and the like apply to: a type in parentheses, or an operand.
Userdata *c_parse_type_operand(CParser *parser);

void c_parse_static_assertion(CParser *parser);

// ---- attributes.c ----

typedef struct Attributes {
  // A type takes the last alignment that is asked for, and a field the largest. Each may be 0.
  uint32_t last_alignment_bytes;
  uint32_t largest_alignment_bytes;
  uint32_t vector_bytes;  // or 0
  uint8_t mode_bytes;     // or 0
  bool mode_is_float;
  bool is_packed;
  bool has_declspec;
} Attributes;

// Adds any attributes that come next, and passes over the keywords that mean nothing to us.
void c_parse_attributes(CParser *parser, Attributes *attributes);

// Applies `mode` and `vector_size`.
Userdata *c_apply_mode(CParser *parser, Userdata *type, const Attributes *attributes);

// Applies `aligned`, for a typedef or the name of a type.
Userdata *c_apply_alignment(CParser *parser, Userdata *type, const Attributes *attributes);

// ---- specifiers.c ----

typedef struct Specifiers {
  Userdata *type;
  Attributes attributes;
  Storage storage;
  bool has_tag;  // they have `struct`, `union` or `enum`, and so need no declarator
} Specifiers;

bool c_starts_type(CParser *parser);
void c_parse_specifiers(CParser *parser, Specifiers *specifiers);

// ---- bodies.c ----

// Parses from `struct`, `union` or `enum` on. `before` has the attributes that came earlier.
Userdata *c_parse_tagged(CParser *parser, const Attributes *before);

// Parses what follows the declarator of a `static const`.
int64_t c_parse_initialiser(CParser *parser, Userdata *type);

// ---- declarators.c ----

typedef enum { NAME_IS_REQUIRED, NAME_IS_OPTIONAL, NAME_IS_FORBIDDEN } NameRule;

typedef struct Declarator {
  Userdata *type;
  String *name;  // or NULL
  Spelling spelling;
  Attributes attributes;  // with those of the specifiers
} Declarator;

void c_parse_declarator(CParser *parser, const Specifiers *specifiers, NameRule rule,
                        Declarator *declarator);

// A type as a cast has it.
Userdata *c_parse_type_name(CParser *parser);

// `length` may be LENGTH_UNKNOWN or LENGTH_VARIABLE.
Userdata *c_array_of(CParser *parser, Userdata *element, int64_t length);
