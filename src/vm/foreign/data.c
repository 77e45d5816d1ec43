#include "vm/foreign/data.h"

#include "vm/allocation.h"
#include "vm/errors.h"
#include "vm/foreign/types.h"
#include "vm/frames.h"

// ---- Making ----

static COLD Userdata *allocate_after_collecting(lua_State *L, Userdata *type, size_t size_bytes) {
  vm_push(L, value_userdata(type));
  vm_collect_in_emergency(L);
  L->top--;
  Userdata *data = heap_allocate(L->isolate, TAG_USERDATA, sizeof *data + size_bytes);
  if (!data) vm_throw_out_of_memory(L);
  return data;
}

static ALWAYS_INLINE Userdata *initialise(Userdata *data, Userdata *type, ForeignForm form,
                                          size_t size_bytes) {
  data->user_value_count = 0;
  data->foreign_form = (uint8_t)form;
  data->metatable = NULL;
  data->size_bytes = size_bytes;
  data->foreign_type = type;
  return data;
}

static ALWAYS_INLINE Userdata *allocate(lua_State *L, Userdata *type, ForeignForm form,
                                        size_t size_bytes) {
  Userdata *data = heap_allocate(L->isolate, TAG_USERDATA, sizeof *data + size_bytes);
  if (UNLIKELY(!data)) data = allocate_after_collecting(L, type, size_bytes);
  return initialise(data, type, form, size_bytes);
}

Userdata *foreign_try_new(Isolate *isolate, Userdata *type, size_t size_bytes) {
  assert(foreign_type_of(type)->alignment_bytes <= CELL_UNIT_BYTES);
  Userdata *data = heap_allocate(isolate, TAG_USERDATA, sizeof *data + size_bytes);
  return data ? initialise(data, type, FOREIGN_VALUE, size_bytes) : NULL;
}

Userdata *foreign_new(lua_State *L, Userdata *type, size_t size_bytes) {
  size_t alignment_bytes = foreign_type_of(type)->alignment_bytes;
  Userdata *data;
  if (LIKELY(alignment_bytes <= CELL_UNIT_BYTES)) {
    data = allocate(L, type, FOREIGN_VALUE, size_bytes);
  } else {
    data = allocate(L, type, FOREIGN_REFERENCE, alignment_bytes + size_bytes);
    foreign_align(data, alignment_bytes);
  }
  memset(foreign_address(data), 0, size_bytes);
  return data;
}

static Value new_address(lua_State *L, Userdata *type, ForeignForm form, const void *address) {
  Userdata *data = allocate(L, type, form, sizeof address);
  memcpy(data->user_values, &address, sizeof address);
  return value_userdata(data);
}

Value foreign_new_pointer(lua_State *L, Userdata *type, const void *address) {
  return new_address(L, type, FOREIGN_VALUE, address);
}

Value foreign_new_reference(lua_State *L, Userdata *type, void *address) {
  return new_address(L, type, FOREIGN_REFERENCE, address);
}

// ---- Looking inside ----

// A field of a packed struct may be misaligned.
static void *load_address(const void *address) {
  void *loaded;
  memcpy(&loaded, address, sizeof loaded);
  return loaded;
}

// The bytes of a function are its address, just like those of a reference to it.
ForeignPlace foreign_follow(ForeignPlace place) {
  if (LIKELY(foreign_kind(place.type) != FOREIGN_KIND_REFERENCE)) return place;
  Userdata *type = foreign_element(place.type);
  bool is_function = foreign_kind(type) == FOREIGN_KIND_FUNCTION;
  return (ForeignPlace){type, is_function ? place.address : load_address(place.address)};
}

ForeignPlace foreign_target(ForeignPlace place) {
  switch (foreign_kind(place.type)) {
    case FOREIGN_KIND_POINTER:
      return (ForeignPlace){foreign_element(place.type), load_address(place.address)};
    case FOREIGN_KIND_FUNCTION: return (ForeignPlace){place.type, load_address(place.address)};
    case FOREIGN_KIND_ARRAY: return (ForeignPlace){foreign_element(place.type), place.address};
    default: return (ForeignPlace){0};
  }
}

bool foreign_size_of(Userdata *data, size_t *size_bytes) {
  Userdata *type = foreign_place(data).type;
  const ForeignType *layout = foreign_type_of(type);
  if (!(layout->flags & FOREIGN_IS_VARIABLE)) {
    *size_bytes = layout->size_bytes;
    return foreign_is_complete(type);
  }
  *size_bytes = data->size_bytes - foreign_padding_bytes(data);
  return type == data->foreign_type && foreign_owns_value(data);
}

// ---- Errors ----

void foreign_error(lua_State *L, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  String *message = vm_format(L, format, arguments);
  va_end(arguments);
  heap_touch_thread(L);
  vm_push(L, value_string(message));
  error_add_position(L, frame_is_lua(L->base) ? 0 : 1);
  vm_throw(L);
}

const char *foreign_push_type_text(lua_State *L, Userdata *type) {
  String *text = foreign_type_text(L, type);
  heap_touch_thread(L);
  vm_push(L, value_string(text));
  return text->bytes;
}
