#include "lib/debug_information.h"

#include "api/debug.h"
#include "lib/standard_names.h"

// In the order of their fields in the table.
#define OPTIONS(X) X(S, 'S') X(l, 'l') X(n, 'n') X(r, 'r') X(u, 'u') X(t, 't') X(f, 'f') X(L, 'L')

#define AS_ENUM(name, letter) OPTION_##name,
enum { OPTIONS(AS_ENUM) OPTION_COUNT };
#undef AS_ENUM
static_assert(RECORD_INFORMATION + (1 << OPTION_COUNT) <= RECORD_DATE,
              "each set of options is a kind");

enum { FIELD_LIMIT = 17 };
static_assert(FIELD_LIMIT + 3 <= LUA_MINSTACK, "the function, its lines and the table fit too");

// The values are on top of the stack.
typedef struct Fields {
  lua_State *L;
  int count;
  uint8_t names[FIELD_LIMIT];
} Fields;

static ALWAYS_INLINE void add(Fields *fields, StandardName name, Value value) {
  fields->names[fields->count++] = name;
  vm_push(fields->L, value);
}

static ALWAYS_INLINE void add_text(Fields *fields, StandardName name, const char *text) {
  add(fields, name, text ? string_value(fields->L, text, strlen(text)) : value_nil());
}

// `pushed` is the function, and above it the lines if they were asked for.
static void add_fields(Fields *fields, unsigned wanted, const lua_Debug *record,
                       const Value *pushed) {
  if (wanted & 1 << OPTION_S) {
    add(fields, NAME_source, string_value(fields->L, record->source, record->srclen));
    add_text(fields, NAME_short_src, record->short_src);
    add_text(fields, NAME_what, record->what);
    add(fields, NAME_linedefined, value_integer(record->linedefined));
    add(fields, NAME_lastlinedefined, value_integer(record->lastlinedefined));
  }
  if (wanted & 1 << OPTION_l) add(fields, NAME_currentline, value_integer(record->currentline));
  if (wanted & 1 << OPTION_n) {
    add_text(fields, NAME_name, record->name);
    add_text(fields, NAME_namewhat, record->namewhat);
  }
  if (wanted & 1 << OPTION_r) {
    add(fields, NAME_ftransfer, value_integer(record->ftransfer));
    add(fields, NAME_ntransfer, value_integer(record->ntransfer));
  }
  if (wanted & 1 << OPTION_u) {
    add(fields, NAME_nups, value_integer(record->nups));
    add(fields, NAME_nparams, value_integer(record->nparams));
    add(fields, NAME_isvararg, value_boolean(record->isvararg));
  }
  if (wanted & 1 << OPTION_t) add(fields, NAME_istailcall, value_boolean(record->istailcall));
  if (DIALECT_COUNTS_EXTRA_ARGUMENTS && wanted & 1 << OPTION_t) {
    add(fields, NAME_extraargs, value_integer(debug_extra_argument_count(record)));
  }
  if (wanted & 1 << OPTION_f) add(fields, NAME_func, value_load(&pushed[0]));
  if (wanted & 1 << OPTION_L) add(fields, NAME_activelines, value_load(&pushed[1]));
}

bool debug_push_information(lua_State *L, Value function, lua_Debug *record, const char *options) {
#define AS_BIT(name, letter) [letter] = 1 << OPTION_##name,
  static const uint8_t bits[UINT8_MAX + 1] = {OPTIONS(AS_BIT)};
#undef AS_BIT
  // The request has each option once, after those that make lua_getinfo() push the function.
  char request[sizeof ">f" + OPTION_COUNT] = ">f", *end = request + 2;
  unsigned wanted = 0;
  for (; *options; options++) {
    unsigned bit = bits[(uint8_t)*options];
    if (!bit) return false;
    if (!(wanted & bit)) *end++ = *options;
    wanted |= bit;
  }
  int pushed_at = argument_count(L);
  bool is_frame = !tag_is_function(function.tag);
  if (!is_frame) vm_push(L, function);
  lua_getinfo(L, request + is_frame, record);
  Fields fields = {.L = L};
  add_fields(&fields, wanted, record, L->base + pushed_at);
  standard_record(L, RECORD_INFORMATION + (int)wanted, fields.names, fields.count);
  return true;
}
