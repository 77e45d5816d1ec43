#include "vm/foreign/conversions.h"

#include "heap/buffers.h"
#include "heap/exposed_strings.h"
#include "lauxlib.h"
#include "vm/allocation.h"
#include "vm/foreign/calls.h"
#include "vm/foreign/compatibility.h"
#include "vm/foreign/initialisers.h"
#include "vm/foreign/numbers.h"

// ---- From C ----

static Value number_to_lua(ForeignScalar scalar, ForeignNumber number) {
  return scalar == SCALAR_BOOL ? value_boolean(number.value.as.integer != 0) : number.value;
}

Value foreign_load_scalar(ForeignScalar scalar, const void *address) {
  return number_to_lua(scalar, foreign_number_load(scalar, address));
}

static Userdata *box(lua_State *L, Userdata *type, const void *address) {
  size_t size_bytes = foreign_type_of(type)->size_bytes;
  Userdata *data = foreign_new(L, type, size_bytes);
  memcpy(foreign_address(data), address, size_bytes);
  return data;
}

Value foreign_box_integer(lua_State *L, uint64_t bits, bool is_unsigned) {
  return value_userdata(
      box(L, foreign_scalar_type(L, is_unsigned ? SCALAR_UINT64 : SCALAR_INT64), &bits));
}

Value foreign_load(lua_State *L, Userdata *type, void *address) {
  ForeignPlace place = foreign_follow((ForeignPlace){type, address});
  ForeignScalar scalar = foreign_type_of(place.type)->scalar;
  switch (foreign_kind(place.type)) {
    case FOREIGN_KIND_NUMBER:
      if (scalar == SCALAR_NONE) break;
      return foreign_load_scalar(scalar, place.address);
    case FOREIGN_KIND_ARRAY:
    case FOREIGN_KIND_STRUCT:
    case FOREIGN_KIND_UNION: return foreign_new_reference(L, place.type, place.address);
    case FOREIGN_KIND_FUNCTION:
      return foreign_new_pointer(L, place.type, foreign_target(place).address);
    default:
      if (!foreign_is_complete(place.type)) break;
      return value_userdata(box(L, foreign_unqualified(place.type), place.address));
  }
  foreign_error(L, "cannot convert '%s' to a Lua value", foreign_push_type_text(L, place.type));
}

Value foreign_load_copy(lua_State *L, Userdata *type, void *address) {
  if (!foreign_is_record(type)) return foreign_load(L, type, address);
  Userdata *data = box(L, type, address);
  foreign_watch_if_finalized(L, data);
  return value_userdata(data);
}

Value foreign_load_field(lua_State *L, ForeignPlace record, int position) {
  const ForeignMember *field = foreign_member(record.type, position);
  Userdata *type = foreign_member_type(record.type, position);
  if (UNLIKELY(field->bit_count)) {
    ForeignScalar scalar = foreign_type_of(type)->scalar;
    return number_to_lua(scalar, foreign_bits_load(scalar, field, record.address));
  }
  // A reference into a const struct must not allow what the struct does not.
  unsigned flags = foreign_type_of(record.type)->flags & (FOREIGN_IS_CONST | FOREIGN_IS_VOLATILE);
  if (UNLIKELY(flags) && (foreign_is_record(type) || foreign_kind(type) == FOREIGN_KIND_ARRAY)) {
    type = foreign_qualified(L, type, flags);
  }
  return foreign_load(L, type, (char *)record.address + field->offset_bytes);
}

// ---- Addresses ----

// The bytes that lua_tolstring() would give, so they last as long as any equal string does.
static void *string_address(lua_State *L, String *string) {
  return (void *)(string_is_view(string) ? vm_view_text(L, (StringView *)string)
                                         : string_expose(L->isolate, string)->bytes);
}

// A closed file gives a null pointer.
static void *userdata_address(lua_State *L, Userdata *userdata) {
  if (!userdata->metatable || userdata->size_bytes < sizeof(luaL_Stream)) {
    return userdata_bytes(userdata);
  }
  READING(L->isolate);
  String *name = vm_new_string(L, LUA_FILEHANDLE, strlen(LUA_FILEHANDLE));
  Value files = table_get_string(L->isolate->registry.as.table, name);
  if (!vm_raw_equal(files, value_table(userdata->metatable))) return userdata_bytes(userdata);
  const luaL_Stream *stream = userdata_bytes(userdata);
  return stream->closef ? stream->f : NULL;
}

// A program may write through the address, and a borrowed string may be in use in other isolates.
static bool buffer_address(lua_State *L, Buffer *buffer, void **address) {
  if (L->isolate->libraries.is_sandboxed) return false;
  if (!buffer_borrows_c_data(buffer)) ALLOCATE_OR_THROW(L, buffer_reserve(L->isolate, buffer, 0));
  *address = buffer_contents(buffer);
  return true;
}

// What C data points to when it is taken as a pointer. The `type` is NULL if it cannot be.
static ForeignPlace target_of(Userdata *data) {
  if (data->foreign_form == FOREIGN_TYPE) return (ForeignPlace){0};
  ForeignPlace place = foreign_place(data);
  return foreign_is_record(place.type) ? place : foreign_target(place);
}

bool foreign_to_address(lua_State *L, Value value, void **address) {
  if (LIKELY(value_is_foreign(value))) {
    ForeignPlace target = target_of(value.as.userdata);
    *address = target.address;
    return target.type != NULL;
  }
  if (value_is_buffer(value)) return buffer_address(L, buffer_of(value.as.userdata), address);
  switch (value.tag) {
    case TAG_NIL: *address = NULL; return true;
    case TAG_LIGHT_USERDATA: *address = value.as.pointer; return true;
    case TAG_STRING: *address = string_address(L, value.as.string); return true;
    case TAG_USERDATA: *address = userdata_address(L, value.as.userdata); return true;
    default: return false;
  }
}

bool foreign_to_writable_address(lua_State *L, Value value, void **address) {
  if (value.tag == TAG_STRING || !foreign_to_address(L, value, address)) return false;
  return !value_is_foreign(value) ||
         !(foreign_type_of(target_of(value.as.userdata).type)->flags & FOREIGN_IS_CONST);
}

// ---- To C ----

// A complex number gives its real part.
static bool to_number(Value value, ForeignNumber *number) {
  if (foreign_as_number(value, number)) return true;
  *number =
      (ForeignNumber){value_is_foreign(value) ? foreign_to_number(value.as.userdata) : value_nil()};
  return number->value.tag != TAG_NIL;
}

static bool store_number(lua_State *L, Userdata *type, void *address, Value value, Conversion how) {
  ForeignScalar scalar = foreign_type_of(type)->scalar;
  if (scalar == SCALAR_NONE) return false;
  ForeignNumber number;
  if (value.tag == TAG_FALSE || value.tag == TAG_TRUE) {
    value = value_integer(value.tag == TAG_TRUE);
  } else if (value.tag == TAG_STRING && foreign_kind(type) == FOREIGN_KIND_ENUM) {
    value = foreign_find_constant(L, type, value.as.string);
    if (value.tag == TAG_NIL) return false;
  }
  if (!to_number(value, &number)) {
    if (how != CONVERT_BY_CAST || scalar_is_float(scalar)) return false;
    number = (ForeignNumber){value_integer(0), true};
    if (!foreign_to_address(L, value, &number.value.as.pointer)) return false;
  }
  foreign_number_store(scalar, address, number);
  return true;
}

// Whether an address that foreign_to_address() gives for `value` may be taken to point to `target`.
static bool may_point_to(const Userdata *target, Value value) {
  if (value.tag == TAG_STRING) {
    return foreign_type_of(target)->flags & FOREIGN_IS_CONST &&
           (foreign_is_byte(target) || foreign_kind(target) == FOREIGN_KIND_VOID);
  }
  if (!value_is_foreign(value)) return true;
  const Userdata *source = target_of(value.as.userdata).type;
  return source && foreign_target_converts(target, source);
}

static bool store_pointer(lua_State *L, Userdata *type, void *address, Value value,
                          Conversion how) {
  Userdata *target = foreign_element(type);
  void *pointer;
  ForeignNumber number;
  if (tag_is_function(value.tag)) {
    if (foreign_kind(target) != FOREIGN_KIND_FUNCTION) return false;
    pointer = foreign_callback_new(L, target, value);
  } else if (how == CONVERT_BY_CAST && foreign_as_number(value, &number)) {
    if (value_is_foreign(value) && number.value.tag == TAG_FLOAT) return false;
    pointer = (void *)(uintptr_t)foreign_number_bits(number);
  } else if ((how != CONVERT_BY_CAST && !may_point_to(target, value)) ||
             !foreign_to_address(L, value, &pointer)) {
    return false;
  }
  memcpy(address, &pointer, sizeof pointer);
  return true;
}

// Sets `*place` to the value of C data of that kind.
static bool is_data_of_kind(Value value, ForeignKind kind, ForeignPlace *place) {
  if (!value_is_foreign_data(value)) return false;
  *place = foreign_place(value.as.userdata);
  return foreign_kind(place->type) == kind;
}

static bool store_complex(Userdata *type, char *address, Value value) {
  const ForeignType *part = foreign_type_of(foreign_element(type));
  ForeignNumber real, imaginary = {value_integer(0)};
  if (part->scalar == SCALAR_NONE || !to_number(value, &real)) return false;
  ForeignPlace source;
  if (is_data_of_kind(value, FOREIGN_KIND_COMPLEX, &source)) {
    const ForeignType *source_part = foreign_type_of(foreign_element(source.type));
    imaginary =
        foreign_number_load(source_part->scalar, (char *)source.address + source_part->size_bytes);
  }
  foreign_number_store(part->scalar, address, real);
  foreign_number_store(part->scalar, address + part->size_bytes, imaginary);
  return true;
}

static bool store_vector(Userdata *type, char *address, Value value) {
  size_t size_bytes = foreign_type_of(type)->size_bytes;
  ForeignPlace source;
  if (is_data_of_kind(value, FOREIGN_KIND_VECTOR, &source)) {
    if (foreign_type_of(source.type)->size_bytes != size_bytes) return false;
    memmove(address, source.address, size_bytes);
    return true;
  }
  const ForeignType *element = foreign_type_of(foreign_element(type));
  ForeignNumber number;
  if (element->scalar == SCALAR_NONE || !to_number(value, &number)) return false;
  for (size_t offset = 0; offset < size_bytes; offset += element->size_bytes) {
    foreign_number_store(element->scalar, address + offset, number);
  }
  return true;
}

bool foreign_try_store(lua_State *L, Userdata *type, void *address, Value value, Conversion how) {
  switch (foreign_kind(type)) {
    case FOREIGN_KIND_NUMBER:
    case FOREIGN_KIND_ENUM: return store_number(L, type, address, value, how);
    case FOREIGN_KIND_POINTER:
    case FOREIGN_KIND_REFERENCE: return store_pointer(L, type, address, value, how);
    case FOREIGN_KIND_COMPLEX:
      if (value.tag != TAG_TABLE) return store_complex(type, address, value);
      break;
    case FOREIGN_KIND_VECTOR:
      if (value.tag != TAG_TABLE) return store_vector(type, address, value);
      break;
    case FOREIGN_KIND_VOID:
    case FOREIGN_KIND_FUNCTION: return false;
    case FOREIGN_KIND_ARRAY:
    case FOREIGN_KIND_STRUCT:
    case FOREIGN_KIND_UNION: break;
  }
  return foreign_try_fill(L, (ForeignPlace){type, address}, FOREIGN_ROOM_UNKNOWN, value);
}

void foreign_refuse_conversion(lua_State *L, Userdata *type, Value value) {
  foreign_error(L, "%s", foreign_push_conversion_error(L, type, value));
}

void foreign_store(lua_State *L, Userdata *type, void *address, Value value, Conversion how) {
  if (!foreign_try_store(L, type, address, value, how)) foreign_refuse_conversion(L, type, value);
}

void foreign_store_field(lua_State *L, ForeignPlace record, int position, Value value) {
  const ForeignMember *field = foreign_member(record.type, position);
  Userdata *type = foreign_member_type(record.type, position);
  uint64_t bits = 0;
  foreign_store(L, type,
                field->bit_count ? (char *)&bits : (char *)record.address + field->offset_bytes,
                value, CONVERT_IMPLICITLY);
  if (field->bit_count) foreign_bits_store(field, record.address, bits);
}

const char *foreign_push_conversion_error(lua_State *L, Userdata *type, Value value) {
  Value *message = L->top;
  const char *from =
      value_is_foreign_data(value) ? foreign_push_type_text(L, value.as.userdata->foreign_type)
      : value_is_foreign(value)    ? "ctype"
                                   : runtime.strings.type_names[tag_public_type(value.tag)]->bytes;
  vm_push_format(L, "cannot convert '%s' to '%s'", from, foreign_push_type_text(L, type));
  value_copy(message, L->top - 1);
  L->top = message + 1;
  return message->as.string->bytes;
}
