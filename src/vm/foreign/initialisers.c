// The recursion here follows the types that a type holds by value, so their limit of depth bounds
// it, whatever cycles the tables have.
#include "vm/foreign/initialisers.h"

#include "vm/foreign/compatibility.h"
#include "vm/foreign/conversions.h"
#include "vm/foreign/numbers.h"

// The initialisers of an aggregate, in order: a constructor's arguments, or the items of a table up
// to its first nil.
typedef struct Initialisers {
  const Table *table;  // or NULL
  const Value *arguments;
  int64_t next;
  int64_t end;  // of the arguments
} Initialisers;

static bool take(Initialisers *list, Value *value) {
  if (list->table) {
    *value = table_get_integer(list->table, list->next++);
    return value->tag != TAG_NIL;
  }
  if (list->next == list->end) return false;
  *value = value_load(&list->arguments[list->next++]);
  return true;
}

static NORETURN COLD void refuse_excess(lua_State *L, Userdata *type) {
  foreign_error(L, "too many initializers for '%s'", foreign_push_type_text(L, type));
}

static bool has_fixed_size(const Userdata *type) {
  return !(foreign_type_of(type)->flags & (FOREIGN_IS_INCOMPLETE | FOREIGN_IS_VARIABLE));
}

// ---- Arrays, complex numbers and vectors ----

// An array inside an aggregate. One that has no length must keep within `room_bytes`.
static void fill_inner_array(lua_State *L, ForeignPlace array, size_t room_bytes, Value value) {
  if (!foreign_try_fill(L, array, room_bytes, value))
    foreign_refuse_conversion(L, array.type, value);
}

// One initialiser is repeated, unless it is from a table and the length is variable.
static void fill_elements(lua_State *L, ForeignPlace array, size_t room_bytes, Initialisers list) {
  Userdata *element = foreign_element(array.type);
  size_t step_bytes = foreign_type_of(element)->size_bytes, offset = 0, count = 0;
  char *bytes = array.address;
  for (Value value; take(&list, &value); offset += step_bytes, count++) {
    if (room_bytes - offset < step_bytes) refuse_excess(L, array.type);
    if (foreign_kind(element) == FOREIGN_KIND_ARRAY) {
      fill_inner_array(L, (ForeignPlace){element, bytes + offset}, step_bytes, value);
    } else {
      foreign_store(L, element, bytes + offset, value, CONVERT_IMPLICITLY);
    }
  }
  if (list.table && !has_fixed_size(array.type)) return;
  if (count != 1) return (void)memset(bytes + offset, 0, room_bytes - offset);
  for (; offset < room_bytes; offset *= 2) {
    memcpy(bytes + offset, bytes, MINIMUM(offset, room_bytes - offset));
  }
}

static void fill_with_text(char *bytes, size_t room_bytes, const String *text) {
  memcpy(bytes, string_bytes(text), MINIMUM(text->length, room_bytes));
  if (text->length < room_bytes) bytes[text->length] = '\0';
}

// ---- Structs and unions ----

// The last field may be an array that takes whatever room is left.
static void fill_field(lua_State *L, ForeignPlace record, size_t room_bytes, int position,
                       Value value) {
  Userdata *type = foreign_member_type(record.type, position);
  if (LIKELY(foreign_kind(type) != FOREIGN_KIND_ARRAY)) {
    return foreign_store_field(L, record, position, value);
  }
  size_t offset = foreign_member(record.type, position)->offset_bytes;
  ForeignPlace field = {type, (char *)record.address + offset};
  if (room_bytes != FOREIGN_ROOM_UNKNOWN) room_bytes -= offset;
  fill_inner_array(L, field, room_bytes, value);
}

static void fill_fields_in_order(lua_State *L, ForeignPlace record, size_t room_bytes,
                                 Initialisers list) {
  Value value;
  for (int position = 0; position < foreign_member_count(record.type); position++) {
    if (foreign_member(record.type, position)->is_alternative) continue;
    if (!take(&list, &value)) return;
    fill_field(L, record, room_bytes, position, value);
  }
  if (!list.table && take(&list, &value)) refuse_excess(L, record.type);
}

// Of the members of a union, the first that the table names wins.
static void fill_fields_by_name(lua_State *L, ForeignPlace record, size_t room_bytes,
                                const Table *table) {
  uint64_t filled_bits = 0;
  for (int position = 0; position < foreign_member_count(record.type); position++) {
    const ForeignMember *field = foreign_member(record.type, position);
    uint64_t first_bit = 8 * field->offset_bytes + field->first_bit;
    if (field->is_alternative && first_bit < filled_bits) continue;
    Value value = table_get(table, foreign_member_name(record.type, position));
    if (value.tag == TAG_NIL) continue;
    fill_field(L, record, room_bytes, position, value);
    uint64_t size_bytes = foreign_type_of(foreign_member_type(record.type, position))->size_bytes;
    filled_bits = first_bit + (field->bit_count ? field->bit_count : 8 * size_bytes);
  }
}

// ---- From one value ----

static void fill_from_table(lua_State *L, ForeignPlace place, size_t room_bytes, Table *table) {
  READING(L->isolate);
  vm_filled(L, table);
  Initialisers list = {table, .next = table_get_integer(table, 0).tag == TAG_NIL};
  if (!foreign_is_record(place.type)) return fill_elements(L, place, room_bytes, list);
  memset(place.address, 0, foreign_type_of(place.type)->size_bytes);
  if (table_get_integer(table, list.next).tag == TAG_NIL) {
    fill_fields_by_name(L, place, room_bytes, table);
  } else {
    fill_fields_in_order(L, place, room_bytes, list);
  }
}

static bool try_copy(ForeignPlace place, size_t room_bytes, Userdata *data) {
  ForeignPlace source = foreign_place(data);
  bool are_arrays = foreign_kind(place.type) == FOREIGN_KIND_ARRAY &&
                    foreign_kind(source.type) == FOREIGN_KIND_ARRAY;
  bool are_alike = are_arrays ? foreign_target_converts(foreign_element(place.type),
                                                        foreign_element(source.type))
                              : foreign_unqualified(place.type) == foreign_unqualified(source.type);
  size_t size_bytes;
  if (!are_alike || !foreign_size_of(data, &size_bytes) || size_bytes != room_bytes) return false;
  memmove(place.address, source.address, size_bytes);
  return true;
}

bool foreign_try_fill(lua_State *L, ForeignPlace place, size_t room_bytes, Value value) {
  bool is_array = foreign_kind(place.type) == FOREIGN_KIND_ARRAY;
  if (!is_array && !foreign_is_complete(place.type)) return false;
  size_t size_bytes =
      has_fixed_size(place.type) ? foreign_type_of(place.type)->size_bytes : room_bytes;
  if (value.tag == TAG_TABLE) {
    fill_from_table(L, place, size_bytes, value.as.table);
    return true;
  }
  if (value.tag == TAG_STRING && is_array && foreign_is_byte(foreign_element(place.type))) {
    // An array of no length is the old way to write a flexible one.
    fill_with_text(place.address, size_bytes ? size_bytes : room_bytes, value.as.string);
    return true;
  }
  return value_is_foreign_data(value) && try_copy(place, size_bytes, value.as.userdata);
}

// ---- Constructors ----

static void initialise(lua_State *L, ForeignPlace place, size_t size_bytes, const Value *values,
                       int count) {
  Initialisers list = {.arguments = values, .end = count};
  ForeignKind kind = foreign_kind(place.type);
  if (kind == FOREIGN_KIND_ARRAY || foreign_is_record(place.type)) {
    if (count == 1 && foreign_try_fill(L, place, size_bytes, value_load(values))) return;
    if (kind != FOREIGN_KIND_ARRAY) return fill_fields_in_order(L, place, size_bytes, list);
  } else if (count == 1) {
    return foreign_store(L, place.type, place.address, value_load(values), CONVERT_IMPLICITLY);
  } else if (kind != FOREIGN_KIND_COMPLEX && kind != FOREIGN_KIND_VECTOR) {
    refuse_excess(L, place.type);
  }
  fill_elements(L, place, size_bytes, list);
}

size_t foreign_check_size(lua_State *L, Userdata *type, Value length) {
  ForeignNumber number;
  size_t size_bytes;
  if (!foreign_as_number(length, &number)) {
    foreign_error(L, "'%s' needs a length", foreign_push_type_text(L, type));
  }
  if (!foreign_variable_size(type, (int64_t)foreign_number_bits(number), &size_bytes)) {
    foreign_error(L, "the length of '%s' is negative or too large",
                  foreign_push_type_text(L, type));
  }
  return size_bytes;
}

int foreign_construct(lua_State *L) {
  // The debug library can hand this function to a program.
  if (L->top == L->base || !value_is_foreign_type(*L->base)) foreign_error(L, "C type expected");
  Userdata *type = L->base->as.userdata;
  const Value *values = L->base + 1;
  size_t size_bytes = foreign_type_of(type)->size_bytes;
  if (foreign_type_of(type)->flags & FOREIGN_IS_VARIABLE) {
    size_bytes = foreign_check_size(L, type, values < L->top ? value_load(values++) : value_nil());
  } else if (!foreign_is_complete(type)) {
    foreign_refuse_unknown_size(L, type);
  }
  int count = (int)(L->top - values);
  Userdata *data = foreign_new(L, type, size_bytes);
  vm_push(L, value_userdata(data));
  if (count) initialise(L, (ForeignPlace){type, foreign_address(data)}, size_bytes, values, count);
  foreign_watch_if_finalized(L, data);
  vm_poll(L);
  return 1;
}

void foreign_refuse_unknown_size(lua_State *L, Userdata *type) {
  foreign_error(L, "the size of '%s' is unknown", foreign_push_type_text(L, type));
}
