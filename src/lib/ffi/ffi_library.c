// The functions of `apolune.ffi`, but for those that declare types or load libraries.
#include "lib/ffi/ffi_library.h"

#include "lib/ffi/declarations.h"
#include "lib/ffi/namespaces.h"
#include "lib/library.h"
#include "vm/foreign/compatibility.h"
#include "vm/foreign/conversions.h"
#include "vm/foreign/initialisers.h"
#include "vm/foreign/metatypes.h"
#include "vm/foreign/numbers.h"
#include "vm/foreign/planning.h"
#include "vm/foreign/state.h"

// ---- Making C data ----

int builtin_ffi_new(lua_State *L) {
  plan_builtin(L, PLAN_NEW);
  Userdata *type = ffi_check_type(L, 1);
  value_store(L->base, value_userdata(type));
  return foreign_construct(L);
}

static int ffi_typeof(lua_State *L) {
  return return_new(L, value_userdata(ffi_check_parameterised_type(L)));
}

int builtin_ffi_cast(lua_State *L) {
  plan_builtin(L, PLAN_CAST);
  Userdata *type = ffi_check_type(L, 1);
  Value value = check_any(L, 2);
  check_argument(L, foreign_type_of(type)->scalar != SCALAR_NONE, 1,
                 "a pointer or a number is needed");
  Userdata *data = foreign_new(L, type, foreign_type_of(type)->size_bytes);
  vm_push(L, value_userdata(data));
  if (!foreign_try_store(L, type, foreign_address(data), value, CONVERT_BY_CAST)) {
    argument_error(L, 2, foreign_push_conversion_error(L, type, value));
  }
  vm_poll(L);
  return 1;
}

static int ffi_metatype(lua_State *L) {
  Userdata *type = ffi_check_type(L, 1), *owner = foreign_unqualified(type);
  Value metatable = value_table(check_table(L, 2));
  ForeignKind kind = foreign_kind(type);
  check_argument(
      L, foreign_is_record(type) || kind == FOREIGN_KIND_COMPLEX || kind == FOREIGN_KIND_VECTOR, 1,
      "a struct, a union, a complex number or a vector is needed");
  if (owner->user_values[TYPE_METATABLE].tag != TAG_NIL) {
    library_error(L, "cannot change a protected metatable");
  }
  // The same text gives the same complex or vector type, so that must not be collected and remade.
  if (!foreign_is_record(type)) {
    vm_raw_set(L, foreign_state_table(L, STATE_KEPT_TYPES),
               value_integer((int64_t)foreign_type_of(owner)->identity), value_userdata(owner));
  }
  value_store(&owner->user_values[TYPE_METATABLE], metatable);
  heap_barrier(L->isolate, &owner->object, metatable, NULL);
  return return_new(L, value_userdata(type));
}

static int ffi_gc(lua_State *L) {
  Value data = argument(L, 1), finalizer = check_any(L, 2);
  if (!value_is_foreign_data(data)) argument_type_error(L, 1, "cdata");
  const Userdata *type = foreign_place(data.as.userdata).type;
  check_argument(L,
                 foreign_is_record(type) || foreign_kind(type) == FOREIGN_KIND_POINTER ||
                     foreign_kind(type) == FOREIGN_KIND_ARRAY,
                 1, "a pointer, an array, a struct or a union is needed");
  if (finalizer.tag != TAG_NIL && !tag_is_function(finalizer.tag) &&
      vm_metamethod(L, finalizer, EVENT_CALL).tag == TAG_NIL) {
    argument_type_error(L, 2, "function or nil");
  }
  foreign_set_finalizer(L, data.as.userdata, finalizer);
  return return_new(L, data);
}

// ---- Questions about types ----

static Userdata *check_referred_type(lua_State *L, int number) {
  Userdata *type = ffi_check_type(L, number);
  return foreign_kind(type) == FOREIGN_KIND_REFERENCE ? foreign_element(type) : type;
}

int builtin_ffi_sizeof(lua_State *L) {
  plan_builtin(L, PLAN_SIZEOF);
  Value subject = argument(L, 1);
  Userdata *type = check_referred_type(L, 1);
  size_t size_bytes = foreign_type_of(type)->size_bytes;
  bool is_known = foreign_is_complete(type);
  if (value_is_foreign_data(subject)) {
    is_known = foreign_size_of(subject.as.userdata, &size_bytes);
  } else if (foreign_type_of(type)->flags & FOREIGN_IS_VARIABLE) {
    is_known = foreign_variable_size(type, check_integer(L, 2), &size_bytes);
  }
  return return_new(L, is_known ? value_integer((int64_t)size_bytes) : value_nil());
}

static int ffi_alignof(lua_State *L) {
  return return_new(L, value_integer(foreign_type_of(check_referred_type(L, 1))->alignment_bytes));
}

// A bit field's position counts from the start of the aligned unit of its type that holds it.
static int ffi_offsetof(lua_State *L) {
  Userdata *type = check_referred_type(L, 1);
  String *name = check_string(L, 2);
  int position = foreign_is_record(type) ? foreign_find_member(L, type, name) : -1;
  if (position < 0) return 0;
  const ForeignMember *field = foreign_member(type, position);
  if (!field->bit_count) return return_integer(L, (int64_t)field->offset_bytes);
  uint64_t unit_bytes = foreign_type_of(foreign_member_type(type, position))->size_bytes;
  uint64_t skipped_bytes = field->offset_bytes % unit_bytes;
  vm_push(L, value_integer((int64_t)(field->offset_bytes - skipped_bytes)));
  vm_push(L, value_integer((int64_t)(8 * skipped_bytes + field->first_bit)));
  return 2 + return_integer(L, field->bit_count);
}

int builtin_ffi_istype(lua_State *L) {
  plan_builtin(L, PLAN_ISTYPE);
  const Userdata *type = ffi_check_type(L, 1);
  Value value = check_any(L, 2);
  return return_boolean(
      L, value_is_foreign(value) && foreign_is_instance(type, value.as.userdata->foreign_type));
}

// ---- Bytes ----

static const void *check_source(lua_State *L, int number) {
  foreign_state_require(L);
  void *address;
  if (!foreign_to_address(L, check_any(L, number), &address))
    argument_type_error(L, number, "pointer");
  return address;
}

static void *check_destination(lua_State *L, int number) {
  foreign_state_require(L);
  void *address;
  Value value = check_any(L, number);
  if (!foreign_to_writable_address(L, value, &address)) {
    argument_error(L, number,
                   foreign_push_conversion_error(L, foreign_scalar_type(L, SCALAR_POINTER), value));
  }
  return address;
}

// As in any conversion to a C integer, a float loses its fraction.
static int64_t check_c_integer(lua_State *L, int number) {
  ForeignNumber converted;
  if (!foreign_as_number(argument(L, number), &converted)) return check_integer(L, number);
  return (int64_t)foreign_number_bits(converted);
}

static size_t check_length(lua_State *L, int number) {
  int64_t length = check_c_integer(L, number);
  check_argument(L, length >= 0, number, "the length is negative");
  return (size_t)length;
}

// Only a string's extent is known. Its terminating zero counts.
static void check_extent(lua_State *L, int number, const void *address, size_t length) {
  check_argument(L, address || !length, number, "the pointer is null");
  Value value = argument(L, number);
  check_argument(L, value.tag != TAG_STRING || length <= value.as.string->length + 1, number,
                 "the string is shorter than the length");
}

int builtin_ffi_string(lua_State *L) {
  plan_builtin(L, PLAN_STRING);
  const char *bytes = check_source(L, 1);
  size_t length = !argument_is_absent_or_nil(L, 2) ? check_length(L, 2) : bytes ? strlen(bytes) : 1;
  check_extent(L, 1, bytes, length);
  return return_bytes(L, bytes, length);
}

int builtin_ffi_copy(lua_State *L) {
  plan_builtin(L, PLAN_COPY);
  void *to = check_destination(L, 1);
  const void *from = check_source(L, 2);
  bool is_whole_string = argument_is(L, 2, TAG_STRING) && argument_is_absent_or_nil(L, 3);
  size_t length = is_whole_string ? argument(L, 2).as.string->length + 1 : check_length(L, 3);
  check_extent(L, 1, to, length);
  check_extent(L, 2, from, length);
  if (length) memmove(to, from, length);
  return 0;
}

int builtin_ffi_fill(lua_State *L) {
  plan_builtin(L, PLAN_FILL);
  void *to = check_destination(L, 1);
  size_t length = check_length(L, 2);
  uint8_t byte = argument_is_absent_or_nil(L, 3) ? 0 : (uint8_t)check_c_integer(L, 3);
  check_extent(L, 1, to, length);
  if (length) memset(to, byte, length);
  return 0;
}

// ---- The system ----

static int ffi_errno(lua_State *L) {
  int32_t previous = L->isolate->foreign_errno;
  if (!argument_is_absent_or_nil(L, 1)) L->isolate->foreign_errno = (int32_t)check_c_integer(L, 1);
  return return_integer(L, previous);
}

static int ffi_abi(lua_State *L) {
  static const char *const properties[] = {"64bit", "le", "fpu", "hardfp", "gc64"};
  const char *asked = check_string(L, 1)->bytes;
  for (size_t i = 0; i < COUNT_OF(properties); i++) {
    if (strcmp(asked, properties[i]) == 0) return return_boolean(L, true);
  }
  return return_boolean(L, false);
}

// ---- Opening ----

static const luaL_Reg entries[] = {{"abi", ffi_abi},
                                   {"alignof", ffi_alignof},
                                   {"cast", builtin_ffi_cast},
                                   {"cdef", ffi_cdef},
                                   {"copy", builtin_ffi_copy},
                                   {"errno", ffi_errno},
                                   {"fill", builtin_ffi_fill},
                                   {"gc", ffi_gc},
                                   {"istype", builtin_ffi_istype},
                                   {"load", ffi_load},
                                   {"metatype", ffi_metatype},
                                   {"new", builtin_ffi_new},
                                   {"offsetof", ffi_offsetof},
                                   {"sizeof", builtin_ffi_sizeof},
                                   {"string", builtin_ffi_string},
                                   {"typeof", ffi_typeof},
                                   {"C", NULL},
                                   {"arch", NULL},
                                   {"os", NULL}};

int ffi_open(lua_State *L) {
  Table *module = LIBRARY_OPEN(L, LIBRARY_FFI, entries);
  library_set(L, module, "arch", library_name(L, APOLUNE_PROCESSOR));
  library_set(L, module, "os", library_name(L, "Linux"));
  ffi_push_default_namespace(L);
  library_set(L, module, "C", value_load(L->top - 1));
  L->top--;
  return 1;
}
