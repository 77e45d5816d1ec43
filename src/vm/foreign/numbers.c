#include "vm/foreign/numbers.h"

#include "vm/foreign/types.h"

// Both processors are little-endian, so the low bytes of a word come first.
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a narrow integer is a prefix of a word");

static ForeignNumber signed_number(int64_t integer) {
  return (ForeignNumber){value_integer(integer), false};
}

#define LOAD(Type)                           \
  __extension__({                            \
    Type loaded;                             \
    memcpy(&loaded, address, sizeof loaded); \
    loaded;                                  \
  })

ForeignNumber foreign_number_load(ForeignScalar scalar, const void *address) {
  switch (scalar) {
    case SCALAR_BOOL: return signed_number(LOAD(uint8_t) != 0);
    case SCALAR_INT8: return signed_number(LOAD(int8_t));
    case SCALAR_UINT8: return signed_number(LOAD(uint8_t));
    case SCALAR_INT16: return signed_number(LOAD(int16_t));
    case SCALAR_UINT16: return signed_number(LOAD(uint16_t));
    case SCALAR_INT32: return signed_number(LOAD(int32_t));
    case SCALAR_UINT32: return signed_number(LOAD(uint32_t));
    case SCALAR_INT64: return signed_number(LOAD(int64_t));
    case SCALAR_UINT64: return (ForeignNumber){value_integer(LOAD(int64_t)), true};
    case SCALAR_FLOAT: return (ForeignNumber){value_float(LOAD(float)), false};
    case SCALAR_DOUBLE: return (ForeignNumber){value_float(LOAD(double)), false};
    default: UNREACHABLE();
  }
}

uint64_t foreign_number_bits(ForeignNumber number) {
  if (LIKELY(number.value.tag == TAG_INTEGER)) return number.value.as.bits;
  double real = number.value.as.number;
  if (real >= -0x1p63 && real < 0x1p63) return (uint64_t)(int64_t)real;
  return real >= 0x1p63 && real < 0x1p64 ? (uint64_t)real : (uint64_t)INT64_MIN;
}

static double number_as_double(ForeignNumber number) {
  return number.is_unsigned ? (double)number.value.as.bits : number_to_float(number.value);
}

#define STORE(Type, value) memcpy(address, &(Type){(Type)(value)}, sizeof(Type))

void foreign_number_store(ForeignScalar scalar, void *address, ForeignNumber number) {
  switch (scalar) {
    case SCALAR_BOOL: STORE(uint8_t, number_as_double(number) != 0); break;
    case SCALAR_INT8:
    case SCALAR_UINT8: STORE(uint8_t, foreign_number_bits(number)); break;
    case SCALAR_INT16:
    case SCALAR_UINT16: STORE(uint16_t, foreign_number_bits(number)); break;
    case SCALAR_INT32:
    case SCALAR_UINT32: STORE(uint32_t, foreign_number_bits(number)); break;
    case SCALAR_INT64:
    case SCALAR_UINT64: STORE(uint64_t, foreign_number_bits(number)); break;
    case SCALAR_FLOAT: STORE(float, number_as_double(number)); break;
    case SCALAR_DOUBLE: STORE(double, number_as_double(number)); break;
    default: UNREACHABLE();
  }
}

// ---- Bit fields ----

__extension__ typedef unsigned __int128 BitWindow;

static size_t window_bytes(const ForeignMember *field) {
  return ((size_t)field->first_bit + field->bit_count + 7) / 8;
}

static BitWindow load_window(const ForeignMember *field, const void *address) {
  BitWindow window = 0;
  memcpy(&window, (const char *)address + field->offset_bytes, window_bytes(field));
  return window;
}

ForeignNumber foreign_bits_load(ForeignScalar scalar, const ForeignMember *field,
                                const void *address) {
  int spare_count = 64 - field->bit_count;
  uint64_t at_top = (uint64_t)(load_window(field, address) >> field->first_bit) << spare_count;
  bool is_signed = scalar == SCALAR_INT8 || scalar == SCALAR_INT16 || scalar == SCALAR_INT32 ||
                   scalar == SCALAR_INT64;
  if (is_signed) return signed_number((int64_t)at_top >> spare_count);
  return (ForeignNumber){value_integer((int64_t)(at_top >> spare_count)), scalar == SCALAR_UINT64};
}

void foreign_bits_store(const ForeignMember *field, void *address, uint64_t bits) {
  BitWindow mask = (((BitWindow)1 << field->bit_count) - 1) << field->first_bit;
  BitWindow window =
      (load_window(field, address) & ~mask) | ((BitWindow)bits << field->first_bit & mask);
  memcpy((char *)address + field->offset_bytes, &window, window_bytes(field));
}

// ---- Boxed numbers ----

bool foreign_as_number(Value value, ForeignNumber *number) {
  if (LIKELY(tag_is_number(value.tag))) {
    *number = (ForeignNumber){value, false};
    return true;
  }
  if (!value_is_foreign_data(value)) return false;
  ForeignPlace place = foreign_place(value.as.userdata);
  ForeignScalar scalar = foreign_type_of(place.type)->scalar;
  if (!scalar_is_number(scalar)) return false;
  *number = foreign_number_load(scalar, place.address);
  return true;
}

Value foreign_to_number(Userdata *data) {
  ForeignNumber number;
  if (foreign_as_number(value_userdata(data), &number)) {
    bool is_too_large = number.is_unsigned && number.value.as.integer < 0;
    return is_too_large ? value_float(number_as_double(number)) : number.value;
  }
  if (data->foreign_form == FOREIGN_TYPE) return value_nil();
  ForeignPlace place = foreign_place(data);
  if (foreign_kind(place.type) != FOREIGN_KIND_COMPLEX) return value_nil();
  ForeignScalar part = foreign_type_of(foreign_element(place.type))->scalar;
  return scalar_is_number(part) ? foreign_number_load(part, place.address).value : value_nil();
}
