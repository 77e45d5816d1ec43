// The words that mean something before anything has been declared: keywords, and the names of the
// predefined types. Those are not reserved, so a header may declare them again, to no effect.
#include <wchar.h>

#include "lib/ffi/parser/parser.h"

// GCC spells some keywords `__word` and `__word__`, too or instead.
enum { PLAIN = 1, UNDERSCORED = 2, BOTH = PLAIN | UNDERSCORED };

typedef struct Word {
  const char *text;
  uint8_t length;
  uint8_t spellings;
  uint16_t kind;
  uint16_t detail;
} Word;

#define KEYWORD(text, spellings, kind, detail) \
  {text, sizeof(text) - 1, spellings, TOKEN_C_##kind, detail}
#define PREDEFINED(text, basic) KEYWORD(text, PLAIN, NAME, basic)

static const Word words[] = {
    KEYWORD("int", PLAIN, TYPE_WORD, WORD_INT),
    KEYWORD("void", PLAIN, TYPE_WORD, WORD_VOID),
    KEYWORD("char", PLAIN, TYPE_WORD, WORD_CHAR),
    KEYWORD("short", PLAIN, TYPE_WORD, WORD_SHORT),
    KEYWORD("long", PLAIN, TYPE_WORD, WORD_LONG),
    KEYWORD("float", PLAIN, TYPE_WORD, WORD_FLOAT),
    KEYWORD("double", PLAIN, TYPE_WORD, WORD_DOUBLE),
    KEYWORD("signed", BOTH, TYPE_WORD, WORD_SIGNED),
    KEYWORD("unsigned", PLAIN, TYPE_WORD, WORD_UNSIGNED),
    KEYWORD("bool", PLAIN, TYPE_WORD, WORD_BOOL),
    KEYWORD("_Bool", PLAIN, TYPE_WORD, WORD_BOOL),
    KEYWORD("complex", BOTH, TYPE_WORD, WORD_COMPLEX),
    KEYWORD("_Complex", PLAIN, TYPE_WORD, WORD_COMPLEX),
    KEYWORD("__int8", PLAIN, TYPE_WORD, WORD_CHAR),
    KEYWORD("__int16", PLAIN, TYPE_WORD, WORD_SHORT),
    KEYWORD("__int32", PLAIN, TYPE_WORD, WORD_INT),
    KEYWORD("__int64", PLAIN, TYPE_WORD, WORD_LONG_LONG),
    KEYWORD("int128", UNDERSCORED, TYPE_WORD, WORD_INT128),
    KEYWORD("const", BOTH, QUALIFIER, FOREIGN_IS_CONST),
    KEYWORD("volatile", BOTH, QUALIFIER, FOREIGN_IS_VOLATILE),
    KEYWORD("typedef", PLAIN, STORAGE, STORAGE_TYPEDEF),
    KEYWORD("static", PLAIN, STORAGE, STORAGE_STATIC),
    KEYWORD("extern", PLAIN, STORAGE, STORAGE_OTHER),
    KEYWORD("auto", PLAIN, STORAGE, STORAGE_OTHER),
    KEYWORD("register", PLAIN, STORAGE, STORAGE_OTHER),
    KEYWORD("struct", PLAIN, TAG, FOREIGN_KIND_STRUCT),
    KEYWORD("union", PLAIN, TAG, FOREIGN_KIND_UNION),
    KEYWORD("enum", PLAIN, TAG, FOREIGN_KIND_ENUM),
    KEYWORD("inline", BOTH, IGNORED, 0),
    KEYWORD("restrict", BOTH, IGNORED, 0),
    KEYWORD("extension", UNDERSCORED, IGNORED, 0),
    KEYWORD("cdecl", UNDERSCORED, IGNORED, 0),
    KEYWORD("fastcall", UNDERSCORED, IGNORED, 0),
    KEYWORD("stdcall", UNDERSCORED, IGNORED, 0),
    KEYWORD("thiscall", UNDERSCORED, IGNORED, 0),
    KEYWORD("_Noreturn", PLAIN, IGNORED, 0),
    KEYWORD("__ptr64", PLAIN, IGNORED, 0),
    KEYWORD("__ptr32", PLAIN, POINTER_32, 0),
    KEYWORD("attribute", UNDERSCORED, ATTRIBUTE, 0),
    KEYWORD("__declspec", PLAIN, DECLSPEC, 0),
    KEYWORD("_Alignas", PLAIN, ALIGNAS, 0),
    KEYWORD("typeof", UNDERSCORED, TYPEOF, 0),
    KEYWORD("asm", BOTH, ASM, 0),
    KEYWORD("sizeof", PLAIN, SIZEOF, 0),
    KEYWORD("alignof", UNDERSCORED, ALIGNOF, 0),
    KEYWORD("_Alignof", PLAIN, ALIGNOF, 0),
    KEYWORD("__builtin_offsetof", PLAIN, OFFSETOF, 0),
    KEYWORD("_Static_assert", PLAIN, STATIC_ASSERT, 0),

    PREDEFINED("int8_t", SCALAR_INT8),
    PREDEFINED("int16_t", SCALAR_INT16),
    PREDEFINED("int32_t", SCALAR_INT32),
    PREDEFINED("int64_t", SCALAR_INT64),
    PREDEFINED("uint8_t", SCALAR_UINT8),
    PREDEFINED("uint16_t", SCALAR_UINT16),
    PREDEFINED("uint32_t", SCALAR_UINT32),
    PREDEFINED("uint64_t", SCALAR_UINT64),
    PREDEFINED("intptr_t", SCALAR_INT64),
    PREDEFINED("uintptr_t", SCALAR_UINT64),
    PREDEFINED("ptrdiff_t", SCALAR_INT64),
    PREDEFINED("size_t", SCALAR_UINT64),
    PREDEFINED("ssize_t", SCALAR_INT64),
    PREDEFINED("wchar_t", WCHAR_MIN ? SCALAR_INT32 : SCALAR_UINT32),
    // Both ABIs pass one of these by its address, which is all that a program can do with it.
    PREDEFINED("va_list", SCALAR_POINTER),
    PREDEFINED("__builtin_va_list", SCALAR_POINTER),
    PREDEFINED("__gnuc_va_list", SCALAR_POINTER),
    // The C library's headers take these from GCC.
    PREDEFINED("__int128_t", BASIC_INT128),
    PREDEFINED("__uint128_t", BASIC_UINT128),
    PREDEFINED("_Float32", SCALAR_FLOAT),
    PREDEFINED("_Float32x", SCALAR_DOUBLE),
    PREDEFINED("_Float64", SCALAR_DOUBLE),
    PREDEFINED("_Float64x", BASIC_LONG_DOUBLE),
    PREDEFINED("_Float128", BASIC_LONG_DOUBLE),
    PREDEFINED("__float128", BASIC_LONG_DOUBLE),
};

Spelling c_without_underscores(Spelling spelling) {
  if (spelling.length <= 2 || memcmp(spelling.bytes, "__", 2) != 0) return spelling;
  spelling.bytes += 2;
  spelling.length -= 2;
  if (spelling.length > 2 && memcmp(spelling.bytes + spelling.length - 2, "__", 2) == 0) {
    spelling.length -= 2;
  }
  return spelling;
}

static bool is_text(Spelling spelling, const char *text, size_t length) {
  return spelling.length == length && memcmp(spelling.bytes, text, length) == 0;
}

bool c_spells(Spelling spelling, const char *word) {
  return is_text(c_without_underscores(spelling), word, strlen(word));
}

void c_classify_word(CToken *token) {
  Spelling bare = c_without_underscores(token->spelling);
  bool is_underscored = bare.length < token->spelling.length;
  token->kind = TOKEN_C_NAME;
  for (const Word *word = words; word < words + COUNT_OF(words); word++) {
    if ((word->spellings & PLAIN && is_text(token->spelling, word->text, word->length)) ||
        (word->spellings & UNDERSCORED && is_underscored &&
         is_text(bare, word->text, word->length))) {
      token->kind = word->kind;
      token->detail = word->detail;
      return;
    }
  }
}
