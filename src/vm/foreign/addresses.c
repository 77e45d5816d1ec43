#include "vm/foreign/addresses.h"

#include "vm/foreign/types.h"

// `room_bytes` is how much of the object lies from `bytes` on, which bounds a variable array.
static bool has_pointer(const Userdata *type, const char *bytes, size_t room_bytes) {
  const ForeignType *layout = foreign_type_of(type);
  if (layout->scalar == SCALAR_POINTER) return memcmp(bytes, &(void *){NULL}, sizeof(void *)) != 0;
  if (!(layout->flags & FOREIGN_HOLDS_POINTERS)) return false;
  if (layout->kind == FOREIGN_KIND_ARRAY) {
    const Userdata *element = foreign_element(type);
    size_t step_bytes = foreign_type_of(element)->size_bytes;
    size_t end = layout->flags & FOREIGN_IS_VARIABLE ? room_bytes : layout->size_bytes;
    for (size_t offset = 0; step_bytes && offset + step_bytes <= end; offset += step_bytes) {
      if (has_pointer(element, bytes + offset, step_bytes)) return true;
    }
    return false;
  }
  for (int position = 0; position < foreign_member_count(type); position++) {
    size_t offset = foreign_member(type, position)->offset_bytes;
    if (has_pointer(foreign_member_type(type, position), bytes + offset, room_bytes - offset)) {
      return true;
    }
  }
  return false;
}

bool foreign_holds_address(Userdata *data) {
  if (!foreign_owns_value(data)) return data->foreign_form == FOREIGN_REFERENCE;
  return foreign_kind(data->foreign_type) == FOREIGN_KIND_FUNCTION ||
         has_pointer(data->foreign_type, foreign_address(data),
                     data->size_bytes - foreign_padding_bytes(data));
}
