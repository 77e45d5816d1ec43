#include "vm/foreign/compatibility.h"

#include "vm/foreign/numbers.h"

static unsigned qualifiers_of(const Userdata *type) {
  return foreign_type_of(type)->flags & (FOREIGN_IS_CONST | FOREIGN_IS_VOLATILE);
}

static bool is_integer(const ForeignType *layout) {
  return scalar_is_number(layout->scalar) && !scalar_is_float(layout->scalar) &&
         layout->scalar != SCALAR_BOOL;
}

static bool have_one_extent(const ForeignType *a, const ForeignType *b) {
  return a->size_bytes == b->size_bytes &&
         !((a->flags ^ b->flags) & (FOREIGN_IS_INCOMPLETE | FOREIGN_IS_VARIABLE));
}

bool foreign_are_compatible(const Userdata *a, const Userdata *b) {
  for (;; a = foreign_element(a), b = foreign_element(b)) {
    if (foreign_unqualified(a) == foreign_unqualified(b)) return true;
    const ForeignType *left = foreign_type_of(a), *right = foreign_type_of(b);
    if (is_integer(left) && is_integer(right)) return left->size_bytes == right->size_bytes;
    if (left->kind != right->kind) return false;
    switch (foreign_kind(a)) {
      case FOREIGN_KIND_FUNCTION: return true;
      case FOREIGN_KIND_POINTER:
      case FOREIGN_KIND_REFERENCE:
        if (qualifiers_of(foreign_element(a)) != qualifiers_of(foreign_element(b))) return false;
        break;
      case FOREIGN_KIND_ARRAY:
      case FOREIGN_KIND_COMPLEX:
      case FOREIGN_KIND_VECTOR:
        if (!have_one_extent(left, right)) return false;
        break;
      default: return false;
    }
  }
}

bool foreign_target_converts(const Userdata *to, const Userdata *from) {
  if (qualifiers_of(from) & ~qualifiers_of(to)) return false;
  return foreign_kind(to) == FOREIGN_KIND_VOID || foreign_kind(from) == FOREIGN_KIND_VOID ||
         foreign_are_compatible(to, from);
}

static const Userdata *without_reference(const Userdata *type) {
  return foreign_kind(type) == FOREIGN_KIND_REFERENCE ? foreign_element(type) : type;
}

bool foreign_is_instance(const Userdata *wanted, const Userdata *actual) {
  wanted = without_reference(wanted);
  actual = without_reference(actual);
  if (foreign_is_record(wanted) && foreign_kind(actual) == FOREIGN_KIND_POINTER) {
    actual = foreign_element(actual);
  }
  if (foreign_unqualified(wanted) == foreign_unqualified(actual)) return true;
  if (foreign_kind(wanted) != foreign_kind(actual)) return false;
  switch (foreign_kind(wanted)) {
    case FOREIGN_KIND_NUMBER:
      return foreign_type_of(wanted)->scalar != SCALAR_NONE &&
             foreign_type_of(wanted)->scalar == foreign_type_of(actual)->scalar;
    case FOREIGN_KIND_POINTER:
      return foreign_are_compatible(foreign_element(wanted), foreign_element(actual));
    case FOREIGN_KIND_ARRAY: return foreign_are_compatible(wanted, actual);
    default: return false;
  }
}
