// Answers questions about types, and writes their text. type_making.c makes them.
#include "vm/foreign/types.h"

#include "base/number_text.h"

static Value find_name(lua_State *L, const Userdata *type, int index, String *name) {
  Value table = value_load(&type->user_values[index]);
  if (table.tag != TAG_TABLE) return value_nil();
  READING(L->isolate);
  return table_get(vm_filled(L, table.as.table), value_string(name));
}

int foreign_find_member(lua_State *L, Userdata *type, String *name) {
  Value position = find_name(L, type, TYPE_INDEXES, name);
  return position.tag == TAG_INTEGER ? (int)position.as.integer : -1;
}

Value foreign_find_constant(lua_State *L, Userdata *type, String *name) {
  return find_name(L, type, TYPE_CONSTANTS, name);
}

bool foreign_variable_size(const Userdata *type, int64_t length, size_t *size_bytes) {
  if ((uint64_t)length > FOREIGN_SIZE_LIMIT_BYTES) return false;
  const Userdata *array =
      foreign_is_record(type) ? foreign_member_type(type, foreign_member_count(type) - 1) : type;
  *size_bytes = foreign_type_of(type)->size_bytes +
                (uint64_t)length * foreign_type_of(foreign_element(array))->size_bytes;
  return *size_bytes <= FOREIGN_SIZE_LIMIT_BYTES;
}

// ---- Text ----
// C writes a type from the inside out, so the text grows both ways from the middle of its buffer.

enum { TEXT_HALF_BYTES = 256 };

typedef struct TypeText {
  char bytes[2 * TEXT_HALF_BYTES];
  size_t start, end;
  bool is_too_long;
} TypeText;

static void prepend_bytes(TypeText *text, const char *bytes, size_t length) {
  text->is_too_long |= length > text->start;
  if (text->is_too_long) return;
  text->start -= length;
  memcpy(text->bytes + text->start, bytes, length);
}

static void prepend(TypeText *text, const char *piece) {
  prepend_bytes(text, piece, strlen(piece));
}

static void append(TypeText *text, const char *piece) {
  size_t length = strlen(piece);
  text->is_too_long |= length > sizeof text->bytes - text->end;
  if (text->is_too_long) return;
  memcpy(text->bytes + text->end, piece, length);
  text->end += length;
}

static void prepend_word(TypeText *text, const char *word) {
  if (text->start < text->end) prepend(text, " ");
  prepend(text, word);
}

static const char *number_text(uint64_t number, char buffer[static NUMBER_TEXT_BYTES]) {
  buffer[integer_to_text((int64_t)number, buffer)] = '\0';
  return buffer;
}

static void prepend_qualifiers(TypeText *text, const ForeignType *layout) {
  if (layout->flags & FOREIGN_IS_VOLATILE) prepend_word(text, "volatile");
  if (layout->flags & FOREIGN_IS_CONST) prepend_word(text, "const");
}

// A type with no name is told by its serial number.
static void prepend_name(TypeText *text, const Userdata *type) {
  Value name = value_load(&type->user_values[TYPE_NAME]);
  char buffer[NUMBER_TEXT_BYTES];
  if (name.tag == TAG_STRING) {
    prepend_word(text, "");
    prepend_bytes(text, string_bytes(name.as.string), name.as.string->length);
  } else {
    prepend_word(text, number_text(foreign_type_of(foreign_unqualified(type))->identity, buffer));
  }
}

static void prepend_specifiers(TypeText *text, const Userdata *type) {
  const ForeignType *layout = foreign_type_of(type);
  char buffer[NUMBER_TEXT_BYTES];
  if (layout->kind == FOREIGN_KIND_VECTOR) {
    prepend_word(text, ")))");
    prepend(text, number_text(layout->size_bytes, buffer));
    prepend(text, "__attribute__((vector_size(");
    prepend_name(text, foreign_element(type));
  } else if (layout->kind == FOREIGN_KIND_COMPLEX) {
    const Userdata *part = foreign_element(type);
    if (foreign_type_of(part)->scalar != SCALAR_DOUBLE) prepend_name(text, part);
    prepend_word(text, "complex");
  } else {
    prepend_name(text, type);
    if (layout->kind == FOREIGN_KIND_STRUCT) prepend_word(text, "struct");
    if (layout->kind == FOREIGN_KIND_UNION) prepend_word(text, "union");
    if (layout->kind == FOREIGN_KIND_ENUM) prepend_word(text, "enum");
  }
  prepend_qualifiers(text, layout);
}

static void append_length(TypeText *text, const ForeignType *array) {
  char buffer[NUMBER_TEXT_BYTES];
  append(text, "[");
  if (array->flags & FOREIGN_IS_VARIABLE) {
    append(text, "?");
  } else if (!(array->flags & FOREIGN_IS_INCOMPLETE)) {
    append(text, number_text(array->length, buffer));
  }
  append(text, "]");
}

String *foreign_type_text(lua_State *L, Userdata *type) {
  TypeText text = {.start = TEXT_HALF_BYTES, .end = TEXT_HALF_BYTES};
  for (bool follows_pointer = false; !text.is_too_long; type = foreign_element(type)) {
    const ForeignType *layout = foreign_type_of(type);
    if (layout->scalar == SCALAR_POINTER) {
      prepend_qualifiers(&text, layout);
      prepend(&text, layout->kind == FOREIGN_KIND_POINTER ? "*" : "&");
    } else if (layout->kind == FOREIGN_KIND_ARRAY || layout->kind == FOREIGN_KIND_FUNCTION) {
      if (follows_pointer) {
        prepend(&text, "(");
        append(&text, ")");
      }
      if (layout->kind == FOREIGN_KIND_ARRAY) append_length(&text, layout);
      if (layout->kind == FOREIGN_KIND_FUNCTION) append(&text, "()");
    } else {
      prepend_specifiers(&text, type);
      break;
    }
    follows_pointer = layout->scalar == SCALAR_POINTER;
  }
  if (text.is_too_long) return runtime.strings.single_bytes['?'];
  return vm_new_string(L, text.bytes + text.start, text.end - text.start);
}
