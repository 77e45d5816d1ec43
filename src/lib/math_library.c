// The math library.
#include "lib/direct.h"
#include "lib/math_random.h"
#include "lualib.h"

// ---- Functions of one float ----

static double to_degrees(double radians) { return radians * (180.0 / M_PI); }
static double to_radians(double degrees) { return degrees * (M_PI / 180.0); }

#define FLOAT_FUNCTION(name, function) \
  int name(lua_State *L) { return return_float(L, function(check_float(L, 1))); }

// clang-format off
FLOAT_FUNCTION(builtin_math_sqrt, sqrt)
FLOAT_FUNCTION(builtin_math_sin, sin)
FLOAT_FUNCTION(builtin_math_cos, cos)
FLOAT_FUNCTION(builtin_math_exp, exp)
static FLOAT_FUNCTION(math_tan, tan)
static FLOAT_FUNCTION(math_asin, asin)
static FLOAT_FUNCTION(math_acos, acos)
static FLOAT_FUNCTION(math_deg, to_degrees)
static FLOAT_FUNCTION(math_rad, to_radians)

// ---- Rounding and subtypes ----

// A whole float, as an integer if it fits one.
static Value narrow(double whole) {
  // clang-format on
  int64_t integer;
  return float_to_integer(whole, &integer) ? value_integer(integer) : value_float(whole);
}

int builtin_math_floor(lua_State *L) {
  if (argument_is(L, 1, TAG_INTEGER)) return return_value(L, argument(L, 1));
  return return_value(L, narrow(floor(check_float(L, 1))));
}

int builtin_math_ceil(lua_State *L) {
  if (argument_is(L, 1, TAG_INTEGER)) return return_value(L, argument(L, 1));
  return return_value(L, narrow(ceil(check_float(L, 1))));
}

static int math_modf(lua_State *L) {
  if (argument_is(L, 1, TAG_INTEGER)) {
    vm_push(L, argument(L, 1));
    return 1 + return_float(L, 0);
  }
  double number = check_float(L, 1), whole = trunc(number);
  vm_push(L, narrow(whole));
  return 1 + return_float(L, isinf(number) ? 0 : number - whole);
}

Value direct_math_tointeger(Value value) {
  Value number = tag_is_number(value.tag) ? value : vm_to_number(value);
  int64_t integer;
  bool is_whole = number.tag != TAG_NIL && number_to_integer(number, &integer);
  return is_whole ? value_integer(integer) : value_nil();
}

int builtin_math_tointeger(lua_State *L) {
  return return_value(L, direct_math_tointeger(check_any(L, 1)));
}

Value direct_math_type(Value value) {
  if (!tag_is_number(value.tag)) return value_nil();
  return value_string(
      runtime.strings.results[value.tag == TAG_INTEGER ? TEXT_INTEGER : TEXT_FLOAT]);
}

int builtin_math_type(lua_State *L) { return return_value(L, direct_math_type(check_any(L, 1))); }

// ---- Arithmetic ----

int builtin_math_abs(lua_State *L) {
  if (!argument_is(L, 1, TAG_INTEGER)) return return_float(L, fabs(check_float(L, 1)));
  int64_t integer = check_integer(L, 1);
  return return_integer(L, integer < 0 ? integer_subtract(0, integer) : integer);
}

Value direct_math_fmod(Value dividend, Value divisor) {
  if (dividend.tag == TAG_INTEGER && divisor.tag == TAG_INTEGER) {
    if (divisor.as.integer == 0) return value_of_tag(TAG_UNRESOLVED);
    // The processor traps on INT64_MIN % -1.
    return value_integer(divisor.as.integer == -1 ? 0 : dividend.as.integer % divisor.as.integer);
  }
  if (!tag_is_number(dividend.tag) || !tag_is_number(divisor.tag))
    return value_of_tag(TAG_UNRESOLVED);
  return value_float(fmod(number_to_float(dividend), number_to_float(divisor)));
}

int builtin_math_fmod(lua_State *L) {
  if (argument_is(L, 1, TAG_INTEGER) && argument_is(L, 2, TAG_INTEGER)) {
    check_argument(L, check_integer(L, 2) != 0, 2, "zero");
    return return_value(L, direct_math_fmod(argument(L, 1), argument(L, 2)));
  }
  double divisor = check_float(L, 2);
  return return_float(L, fmod(check_float(L, 1), divisor));
}

int builtin_math_log(lua_State *L) {
  double number = check_float(L, 1);
  if (argument_is_absent_or_nil(L, 2)) return return_float(L, log(number));
  double base = check_float(L, 2);
  if (base == 2) return return_float(L, log2(number));
  return return_float(L, base == 10 ? log10(number) : log(number) / log(base));
}

static int math_atan(lua_State *L) {
  double y = check_float(L, 1);
  return return_float(L, atan2(y, argument_is_absent_or_nil(L, 2) ? 1 : check_float(L, 2)));
}

static int math_frexp(lua_State *L) {
  int exponent;
  vm_push(L, value_float(frexp(check_float(L, 1), &exponent)));
  return 1 + return_integer(L, exponent);
}

static int math_ldexp(lua_State *L) {
  double fraction = check_float(L, 1);
  return return_float(L, ldexp(fraction, (int)check_integer(L, 2)));
}

// ---- Comparing ----

static ALWAYS_INLINE bool is_less(lua_State *L, Value a, Value b) {
  if (a.tag == TAG_INTEGER && b.tag == TAG_INTEGER) return a.as.integer < b.as.integer;
  if (a.tag == TAG_FLOAT && b.tag == TAG_FLOAT) return a.as.number < b.as.number;
  return vm_less(L, a, b);
}

// Anything that `<` orders will do, not only numbers.
static ALWAYS_INLINE int extreme(lua_State *L, bool wants_greatest) {
  Value best = check_any(L, 1);
  for (int number = 2; number <= argument_count(L); number++) {
    Value other = argument(L, number);
    if (wants_greatest ? is_less(L, best, other) : is_less(L, other, best)) best = other;
  }
  return return_value(L, best);
}

int builtin_math_max(lua_State *L) { return extreme(L, true); }
int builtin_math_min(lua_State *L) { return extreme(L, false); }

static int math_ult(lua_State *L) {
  uint64_t left = (uint64_t)check_integer(L, 1);
  return return_boolean(L, left < (uint64_t)check_integer(L, 2));
}

// ---- What Lua 5.3 deprecated ----

#if DIALECT_HAS_DEPRECATED_MATH
static int math_pow(lua_State *L) {
  double base = check_float(L, 1);
  return return_float(L, pow(base, check_float(L, 2)));
}

// clang-format off
static FLOAT_FUNCTION(math_sinh, sinh)
static FLOAT_FUNCTION(math_cosh, cosh)
static FLOAT_FUNCTION(math_tanh, tanh)
static FLOAT_FUNCTION(math_log10, log10)

#define DEPRECATED(name, function) {name, function},
#else
#define DEPRECATED(name, function)
#endif

// ---- Opening ----

static const luaL_Reg entries[] = {
    {"abs", builtin_math_abs},       {"acos", math_acos},            {"asin", math_asin},
    {"atan", math_atan},             DEPRECATED("atan2", math_atan)  {"ceil", builtin_math_ceil},
    {"cos", builtin_math_cos},       DEPRECATED("cosh", math_cosh)   {"deg", math_deg},
    {"exp", builtin_math_exp},       {"floor", builtin_math_floor},  {"fmod", builtin_math_fmod},
    {"frexp", math_frexp},           {"ldexp", math_ldexp},          {"log", builtin_math_log},
    DEPRECATED("log10", math_log10)  {"max", builtin_math_max},      {"min", builtin_math_min},
    {"modf", math_modf},             DEPRECATED("pow", math_pow)     {"rad", math_rad},
    {"random", builtin_math_random}, {"randomseed", math_randomseed},
    {"sin", builtin_math_sin},       DEPRECATED("sinh", math_sinh)   {"sqrt", builtin_math_sqrt},
    {"tan", math_tan},               DEPRECATED("tanh", math_tanh)   {"type", builtin_math_type},
    {"tointeger", builtin_math_tointeger},                           {"ult", math_ult},
    {"huge", NULL}, {"maxinteger", NULL}, {"mininteger", NULL}, {"pi", NULL}};
// clang-format on

int luaopen_math(lua_State *L) {
  Table *library = LIBRARY_OPEN(L, LIBRARY_MATH, entries);
  library_set(L, library, "huge", value_float(HUGE_VAL));
  library_set(L, library, "maxinteger", value_integer(INT64_MAX));
  library_set(L, library, "mininteger", value_integer(INT64_MIN));
  library_set(L, library, "pi", value_float(M_PI));
  random_seed_afresh(L->isolate, (int64_t[2]){0});
  return 1;
}
