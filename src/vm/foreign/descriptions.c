// What `tostring` gives for C data that has no __tostring.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/number_text.h"
#include "vm/allocation.h"
#include "vm/foreign/metatypes.h"
#include "vm/foreign/numbers.h"
#include "vm/foreign/types.h"

// The sign of a NaN depends on the processor that made it, so it is not shown.
static double part_at(ForeignScalar scalar, const void *address) {
  double part = number_to_float(foreign_number_load(scalar, address).value);
  return isnan(part) ? fabs(part) : part;
}

// Writes the text of a 64-bit integer or a complex number, and returns false for anything else.
static bool describe_number(ForeignPlace place, char *text, size_t size_bytes) {
  ForeignScalar scalar = foreign_type_of(place.type)->scalar;
  if (foreign_kind(place.type) == FOREIGN_KIND_COMPLEX) {
    const ForeignType *part = foreign_type_of(foreign_element(place.type));
    if (part->scalar == SCALAR_NONE) return false;
    double imaginary = part_at(part->scalar, (char *)place.address + part->size_bytes);
    snprintf(text, size_bytes, "%.14g%+.14g%c", part_at(part->scalar, place.address), imaginary,
             isfinite(imaginary) ? 'i' : 'I');
  } else if (foreign_kind(place.type) != FOREIGN_KIND_NUMBER) {
    return false;
  } else if (scalar == SCALAR_INT64 || scalar == SCALAR_UINT64) {
    Payload bits = foreign_number_load(scalar, place.address).value.as;
    if (scalar == SCALAR_INT64) snprintf(text, size_bytes, "%" PRId64 "LL", bits.integer);
    if (scalar == SCALAR_UINT64) snprintf(text, size_bytes, "%" PRIu64 "ULL", bits.bits);
  } else {
    return false;
  }
  return true;
}

static void push_description(lua_State *L, Userdata *data) {
  if (data->foreign_form == FOREIGN_TYPE) {
    return vm_push_format(L, "ctype<%s>", foreign_push_type_text(L, data));
  }
  ForeignPlace place = foreign_place(data), target = foreign_target(place);
  char number[2 * NUMBER_TEXT_BYTES];
  if (describe_number(place, number, sizeof number)) return vm_push_format(L, "%s", number);
  const char *type = foreign_push_type_text(L, data->foreign_type);
  if (foreign_kind(place.type) == FOREIGN_KIND_ENUM) {
    ForeignNumber value = foreign_number_load(foreign_type_of(place.type)->scalar, place.address);
    return vm_push_format(L, "cdata<%s>: %I", type, (lua_Integer)value.value.as.integer);
  }
  void *address = target.type ? target.address : place.address;
  vm_push_format(L, address ? "cdata<%s>: %p" : "cdata<%s>: NULL", type, address);
}

int foreign_describe(lua_State *L) {
  if (L->top == L->base || !value_is_foreign(*L->base)) foreign_error(L, "C data expected");
  push_description(L, L->base->as.userdata);
  vm_poll(L);
  return 1;
}
