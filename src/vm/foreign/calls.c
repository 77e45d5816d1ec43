// Calls a C function: converts the arguments, makes the call, and converts the result.
//
// Both ABIs hand out integer and float registers independently. So one C prototype can call every
// function whose scalars all fit in registers, as machine code does, and libffi is needed only for
// the rest.
#include "vm/foreign/calls.h"

#include <errno.h>

#include "base/counters.h"
#include "vm/foreign/abi.h"
#include "vm/foreign/conversions.h"
#include "vm/foreign/libffi.h"
#include "vm/foreign/type_making.h"

// What x86-64 has for arguments. arm64 has no fewer.
enum { INTEGER_REGISTER_COUNT = 6, FLOAT_REGISTER_COUNT = 8 };

// An argument that has been converted, or the place for a result.
typedef struct Passed {
  ForeignScalar scalar;
  Userdata *aggregate;  // if it is a struct, a union or a complex number: a copy, on the Lua stack
  uint64_t word;        // otherwise
} Passed;

typedef struct Registers {
  int integer_count, float_count;
} Registers;

static bool is_float(ForeignScalar scalar) {
  return scalar == SCALAR_FLOAT || scalar == SCALAR_DOUBLE;
}

static void take_register(Registers *used, ForeignScalar scalar) {
  ++*(is_float(scalar) ? &used->float_count : &used->integer_count);
}

static bool registers_suffice(Registers used) {
  return used.integer_count <= INTEGER_REGISTER_COUNT && used.float_count <= FLOAT_REGISTER_COUNT;
}

// ---- Converting ----

static NORETURN COLD void refuse_type(lua_State *L, Userdata *type) {
  String *text = foreign_type_text(L, type);
  vm_push(L, value_string(text));
  foreign_error(L, "cannot pass or return '%s' by value", text->bytes);
}

// The copy has room for whole pieces, which libffi reads and writes.
static NOINLINE Userdata *push_aggregate(lua_State *L, Userdata *type) {
  const ForeignType *layout = foreign_type_of(type);
  if (layout->flags & (FOREIGN_IS_INCOMPLETE | FOREIGN_IS_VARIABLE) || !layout->size_bytes ||
      layout->size_bytes > FOREIGN_BY_VALUE_LIMIT_BYTES || !abi_classify(layout, &(AbiPieces){0}) ||
      !(foreign_is_record(type) || layout->kind == FOREIGN_KIND_COMPLEX)) {
    refuse_type(L, type);
  }
  vm_reserve(L, LUA_MINSTACK);
  Userdata *copy = foreign_new(L, type, ROUND_UP(layout->size_bytes, sizeof(uint64_t)));
  vm_push(L, value_userdata(copy));
  return copy;
}

static NORETURN COLD void refuse_argument(lua_State *L, int number, Userdata *type) {
  const char *reason = foreign_push_conversion_error(L, type, value_load(&L->base[number]));
  foreign_error(L, "bad argument #%d to a C function (%s)", number, reason);
}

static Passed convert_parameter(lua_State *L, int number, Userdata *type) {
  Passed passed = {.scalar = foreign_type_of(type)->scalar};
  if (!passed.scalar) passed.aggregate = push_aggregate(L, type);
  Value value = value_load(&L->base[number]);
  bool converts = passed.scalar ? foreign_try_pass(L, type, value, &passed.word)
                                : foreign_try_store(L, type, foreign_address(passed.aggregate),
                                                    value, CONVERT_IMPLICITLY);
  if (!converts) refuse_argument(L, number, type);
  return passed;
}

static Passed passed_double(double number) {
  return (Passed){.scalar = SCALAR_DOUBLE, .word = value_float(number).as.bits};
}

// With no parameter to say what is wanted, a value keeps its own type, after C's promotions.
static Passed convert_variable_argument(lua_State *L, int number) {
  Value value = value_load(&L->base[number]);
  if (value.tag == TAG_FLOAT) return passed_double(value.as.number);
  if (value.tag == TAG_INTEGER) return (Passed){.scalar = SCALAR_INT64, .word = value.as.bits};
  if (value.tag == TAG_TRUE || value.tag == TAG_FALSE) {
    return (Passed){.scalar = SCALAR_INT64, .word = value.tag == TAG_TRUE};
  }
  void *address;
  if (foreign_to_address(L, value, &address)) {
    return (Passed){.scalar = SCALAR_POINTER, .word = (uintptr_t)address};
  }
  if (!value_is_foreign(value) || value_is_foreign_type(value)) {
    refuse_argument(L, number, foreign_scalar_type(L, SCALAR_POINTER));
  }
  Passed passed = convert_parameter(L, number, value.as.userdata->foreign_type);
  if (passed.scalar == SCALAR_FLOAT) {
    return passed_double(foreign_load_scalar(SCALAR_FLOAT, &passed.word).as.number);
  }
  if (passed.scalar && passed.scalar != SCALAR_DOUBLE) passed.scalar = SCALAR_INT64;
  return passed;
}

// ---- In registers ----

// A prototype with `...` also tells a function on x86-64 that float registers are in use. Registers
// that the function has no parameter for do it no harm.
__attribute__((no_sanitize("undefined"))) static void call_in_registers(Isolate *isolate,
                                                                        void *function,
                                                                        const Passed *arguments,
                                                                        int count, Passed *result) {
  uint64_t words[INTEGER_REGISTER_COUNT] = {0};
  double floats[FLOAT_REGISTER_COUNT] = {0};
  Registers used = {0};
  for (int i = 0; i < count; i++) {
    void *place = is_float(arguments[i].scalar) ? (void *)&floats[used.float_count++]
                                                : (void *)&words[used.integer_count++];
    memcpy(place, &arguments[i].word, sizeof(uint64_t));
  }
#define CALL_RETURNING(Type)                                                                     \
  ((Type(*)(uint64_t, ...))function)(words[0], words[1], words[2], words[3], words[4], words[5], \
                                     floats[0], floats[1], floats[2], floats[3], floats[4],      \
                                     floats[5], floats[6], floats[7])
  errno = isolate->foreign_errno;
  result->word = is_float(result->scalar) ? value_float(CALL_RETURNING(double)).as.bits
                                          : CALL_RETURNING(uint64_t);
  isolate->foreign_errno = errno;
#undef CALL_RETURNING
}

// ---- Through libffi ----

// A struct of libffi's that it passes as the ABI passes our aggregate.
typedef struct Description {
  LibffiType type;
  const LibffiType *elements[ABI_PIECE_LIMIT + 1];
} Description;

static AbiPieces describe(const Userdata *aggregate, Description *description) {
  // libffi works nothing out for a struct that has a size. One with this inside goes in memory.
  static const LibffiType byte = {1, 1, 5};
  static const LibffiType *const bytes[] = {&byte, NULL};
  static const LibffiType too_large = {1024, 1, LIBFFI_STRUCT, bytes};
  const ForeignType *layout = foreign_type_of(aggregate);
  AbiPieces pieces;
  abi_classify(layout, &pieces);
  bool is_of_floats = pieces.count && pieces.scalars[0] == SCALAR_FLOAT;
  *description = (Description){
      .type = {is_of_floats ? layout->size_bytes : ROUND_UP(layout->size_bytes, 8),
               (unsigned short)layout->alignment_bytes, LIBFFI_STRUCT, description->elements},
      .elements = {&too_large}};
  for (int i = 0; i < pieces.count; i++) {
    description->elements[i] = libffi_scalar_type(pieces.scalars[i]);
  }
  return pieces;
}

typedef struct LibffiArguments {
  const LibffiType **types;
  void **addresses;
  unsigned count;
  Registers used;
} LibffiArguments;

static void add_argument(LibffiArguments *list, const LibffiType *type, void *address) {
  list->types[list->count] = type;
  list->addresses[list->count++] = address;
}

// When a struct's first piece takes the last integer register on x86-64, libffi 3.4.4 copies the
// rest of it over the first float argument. So a struct that has one integer piece, and after it a
// float or nothing, is passed as separate scalars if those fit. Both ABIs pass them alike.
static void add_aggregate(LibffiArguments *list, Userdata *aggregate, Description *description) {
  AbiPieces pieces = describe(aggregate, description);
  char *bytes = foreign_address(aggregate);
  Registers wanted = list->used;
  for (int i = 0; i < pieces.count; i++) take_register(&wanted, pieces.scalars[i]);
  bool fits = registers_suffice(wanted);
  if (fits) list->used = wanted;
  if (!fits || pieces.scalars[0] != SCALAR_UINT64 || pieces.scalars[1] == SCALAR_UINT64) {
    return add_argument(list, &description->type, bytes);
  }
  for (int i = 0; i < pieces.count; i++) {
    add_argument(list, description->elements[i], bytes + i * sizeof(uint64_t));
  }
}

static NOINLINE void call_through_libffi(lua_State *L, void *function, Passed *arguments, int count,
                                         Passed *result) {
  const Libffi *libffi = libffi_load(L);
  const LibffiType *types[2 * count + 1];
  void *addresses[2 * count + 1];
  Description descriptions[count + 1];
  LibffiArguments list = {types, addresses};
  const LibffiType *result_type = libffi_scalar_type(result->scalar);
  if (result->aggregate) {
    // The address of a result in memory takes a register.
    list.used.integer_count = describe(result->aggregate, &descriptions[count]).count == 0;
    result_type = &descriptions[count].type;
  }
  for (int i = 0; i < count; i++) {
    if (arguments[i].aggregate) {
      add_aggregate(&list, arguments[i].aggregate, &descriptions[i]);
      continue;
    }
    add_argument(&list, libffi_scalar_type(arguments[i].scalar), &arguments[i].word);
    Registers wanted = list.used;
    take_register(&wanted, arguments[i].scalar);
    if (registers_suffice(wanted)) list.used = wanted;
  }
  LibffiSignature signature;
  if (libffi->prepare_signature(&signature, abi_libffi_number, list.count, result_type, types) !=
      LIBFFI_OK) {
    foreign_error(L, "libffi cannot make this call");
  }
  counter_increment(COUNTER_FFI_LIBFFI_CALLS);
  errno = L->isolate->foreign_errno;
  libffi->call(&signature, function,
               result->aggregate ? foreign_address(result->aggregate) : &result->word, addresses);
  L->isolate->foreign_errno = errno;
}

// ---- The whole call ----

static Userdata *check_callee(lua_State *L, void **function) {
  Value callee = L->top > L->base ? value_load(L->base) : value_nil();
  Userdata *type = foreign_callable_type(callee);
  if (!type) foreign_error(L, "C function expected");
  memcpy(function, foreign_address(callee.as.userdata), sizeof *function);
  if (!*function) foreign_error(L, "attempt to call a null pointer");
  if (!APOLUNE_HAS_JIT) libffi_load(L);
  return type;
}

int foreign_call(lua_State *L) {
  void *function;
  Userdata *type = check_callee(L, &function);
  int count = (int)(L->top - L->base) - 1, parameter_count = foreign_member_count(type);
  if (count < parameter_count ||
      (count > parameter_count && !(foreign_type_of(type)->flags & FOREIGN_TAKES_VARARGS))) {
    foreign_error(L, "wrong number of arguments for function call");
  }
  if (count > FOREIGN_PARAMETER_LIMIT) foreign_error(L, "too many arguments");

  Passed arguments[count + 1];
  Registers used = {0};
  size_t aggregate_bytes = 0;
  for (int i = 0; i < count; i++) {
    arguments[i] = i < parameter_count ? convert_parameter(L, i + 1, foreign_member_type(type, i))
                                       : convert_variable_argument(L, i + 1);
    take_register(&used, arguments[i].scalar);
    if (arguments[i].aggregate)
      aggregate_bytes += foreign_type_of(arguments[i].aggregate)->size_bytes;
  }
  if (aggregate_bytes > FOREIGN_BY_VALUE_LIMIT_BYTES) foreign_error(L, "too many arguments");
  Userdata *result_type = foreign_element(type);
  bool is_void = foreign_kind(result_type) == FOREIGN_KIND_VOID;
  Passed result = {.scalar = foreign_type_of(result_type)->scalar};
  if (!result.scalar && !is_void) result.aggregate = push_aggregate(L, result_type);

  assert(!L->isolate->is_reading);
  if (!aggregate_bytes && !result.aggregate && registers_suffice(used)) {
    call_in_registers(L->isolate, function, arguments, count, &result);
  } else {
    call_through_libffi(L, function, arguments, count, &result);
  }
  if (is_void) return 0;
  void *address = result.aggregate ? foreign_address(result.aggregate) : &result.word;
  vm_push(L, foreign_load_copy(L, result_type, address));
  return 1;
}
