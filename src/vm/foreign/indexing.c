// Reads and writes the elements, fields and constants of C data.
#include "vm/foreign/calls.h"
#include "vm/foreign/conversions.h"
#include "vm/foreign/initialisers.h"
#include "vm/foreign/numbers.h"
#include "vm/foreign/operators.h"
#include "vm/foreign/types.h"
#include "vm/type_errors.h"

// What has the names that C data is indexed by: a pointer's target, and otherwise the value itself.
// A type has only constants, so it gives no address.
static ForeignPlace holder_of_names(Userdata *receiver) {
  bool is_type = receiver->foreign_form == FOREIGN_TYPE;
  ForeignPlace place = is_type ? (ForeignPlace){receiver} : foreign_place(receiver);
  if (foreign_kind(place.type) != FOREIGN_KIND_POINTER) return place;
  return is_type ? (ForeignPlace){foreign_element(receiver)} : foreign_target(place);
}

static bool is_named(const String *key, const char *name) {
  return key->length == strlen(name) && memcmp(string_bytes(key), name, key->length) == 0;
}

// False unless the key is a number or the name of a part, and `holder` has elements.
static bool find_element(lua_State *L, ForeignPlace holder, Value key, ForeignPlace *element) {
  ForeignKind kind = foreign_kind(holder.type);
  if (kind == FOREIGN_KIND_COMPLEX && key.tag == TAG_STRING) {
    if (is_named(key.as.string, "re") || is_named(key.as.string, "im")) {
      key = value_integer(is_named(key.as.string, "im"));
    }
  }
  ForeignNumber number;
  if (!foreign_as_number(key, &number)) return false;
  uint64_t index = foreign_number_bits(number);
  if (kind == FOREIGN_KIND_POINTER || kind == FOREIGN_KIND_ARRAY) {
    *element = foreign_target(holder);
  } else if (kind == FOREIGN_KIND_COMPLEX || kind == FOREIGN_KIND_VECTOR) {
    *element = (ForeignPlace){foreign_element(holder.type), holder.address};
    if (kind == FOREIGN_KIND_COMPLEX) index &= 1;
  } else {
    return false;
  }
  if (!foreign_is_complete(element->type)) foreign_refuse_unknown_size(L, element->type);
  uint64_t offset = index * foreign_type_of(element->type)->size_bytes;
  element->address = (void *)((uintptr_t)element->address + offset);
  return true;
}

// The position of a field, or -1.
static int find_field(lua_State *L, const Userdata *receiver, Userdata *holder, String *name) {
  bool has_fields = receiver->foreign_form != FOREIGN_TYPE && foreign_is_record(holder);
  return has_fields ? foreign_find_member(L, holder, name) : -1;
}

bool foreign_index(lua_State *L, Userdata *receiver, Value key, Value *to) {
  Value found = value_nil();
  ForeignPlace element;
  if (receiver->foreign_form != FOREIGN_TYPE &&
      find_element(L, foreign_place(receiver), key, &element)) {
    found = foreign_load(L, element.type, element.address);
  } else if (key.tag == TAG_STRING) {
    ForeignPlace holder = holder_of_names(receiver);
    int position = find_field(L, receiver, holder.type, key.as.string);
    if (position >= 0) {
      found = foreign_load_field(L, holder, position);
    } else if (foreign_kind(holder.type) != FOREIGN_KIND_FUNCTION) {
      found = foreign_find_constant(L, holder.type, key.as.string);
    } else if (receiver->foreign_form != FOREIGN_TYPE && holder.type != receiver->foreign_type) {
      found = foreign_callback_method(key.as.string);
    }
  }
  if (found.tag == TAG_NIL) return false;
  value_store(to, found);
  return true;
}

static NORETURN COLD void refuse_write(lua_State *L) {
  foreign_error(L, "attempt to write to constant location");
}

static void assign(lua_State *L, ForeignPlace place, Value value) {
  place = foreign_follow(place);
  if (foreign_type_of(place.type)->flags & (FOREIGN_IS_CONST | FOREIGN_HOLDS_CONST))
    refuse_write(L);
  foreign_store(L, place.type, place.address, value, CONVERT_IMPLICITLY);
}

static bool set_index(lua_State *L, Userdata *receiver, Value key, Value value) {
  if (receiver->foreign_form != FOREIGN_TYPE) {
    ForeignPlace place = foreign_place(receiver), element;
    if (find_element(L, place, key, &element)) {
      ForeignKind kind = foreign_kind(place.type);
      if (kind == FOREIGN_KIND_COMPLEX || kind == FOREIGN_KIND_VECTOR) refuse_write(L);
      assign(L, element, value);
      return true;
    }
  }
  ForeignPlace holder = holder_of_names(receiver);
  if (!foreign_is_record(holder.type)) return false;
  if (foreign_type_of(holder.type)->flags & FOREIGN_IS_CONST) refuse_write(L);
  if (key.tag != TAG_STRING) return false;
  int position = find_field(L, receiver, holder.type, key.as.string);
  if (position < 0) {
    if (foreign_find_constant(L, holder.type, key.as.string).tag != TAG_NIL) refuse_write(L);
    return false;
  }
  const ForeignMember *field = foreign_member(holder.type, position);
  Userdata *type = foreign_member_type(holder.type, position);
  if (field->bit_count) {
    if (foreign_type_of(type)->flags & FOREIGN_IS_CONST) refuse_write(L);
    foreign_store_field(L, holder, position, value);
  } else {
    assign(L, (ForeignPlace){type, (char *)holder.address + field->offset_bytes}, value);
  }
  return true;
}

bool foreign_set_index(lua_State *L, Userdata *receiver, Value key, Value value) {
  vm_push(L, value);
  bool is_done = set_index(L, receiver, key, value);
  L->top--;
  return is_done;
}

void foreign_refuse_key(lua_State *L, Userdata *receiver, Value key) {
  vm_push(L, key);
  if (key.tag == TAG_STRING) {
    const char *type = foreign_push_type_text(L, holder_of_names(receiver).type);
    foreign_error(L, "'%s' has no member named '%s'", type, vm_string_text(L, key.as.string));
  }
  foreign_error(L, "'%s' cannot be indexed with a %s value",
                foreign_push_type_text(L, receiver->foreign_type), value_type_name(L, key));
}
