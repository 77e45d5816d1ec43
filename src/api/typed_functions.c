// Typed C functions as ordinary values: declaring one, and calling it from anywhere but the machine
// code that knows its signature.
#include "api/index.h"
#include "apolune.h"
#include "heap/strings.h"
#include "lauxlib.h"
#include "model/runtime.h"
#include "model/signature.h"
#include "vm/typed_calls.h"

// ---- Calling ----

typedef struct RegisterArguments {
  uint64_t words[SIGNATURE_WORD_LIMIT];
  double floats[SIGNATURE_PARAMETER_LIMIT];
} RegisterArguments;

// On x86-64 and arm64, words and floats fill their own registers in order, and a function ignores
// those that it does not take. So one prototype for each kind of result serves every signature.
#define CALL(Result, function, w, f)                                                              \
  ((Result(*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, double, double, double, \
              double, double, double, double))(function))(                                        \
      w[0], w[1], w[2], w[3], w[4], w[5], f[0], f[1], f[2], f[3], f[4], f[5], f[6])

// `earlier_count` is the number of userdata parameters before this one.
static void *check_userdata(lua_State *L, int position, const CClosure *closure,
                            int earlier_count) {
  int skipped = earlier_count * TYPED_UPVALUES_PER_USERDATA;
  const Table *metatable = closure->upvalues[TYPED_METATABLE + skipped].as.table;
  Value value = api_value(L, position);
  if (value.tag != TAG_USERDATA || value.as.userdata->metatable != metatable) {
    luaL_typeerror(L, position, closure->upvalues[TYPED_TYPE_NAME + skipped].as.string->bytes);
  }
  return userdata_bytes(value.as.userdata);
}

static void check_arguments(lua_State *L, const CClosure *closure, RegisterArguments *arguments) {
  uint64_t *word = arguments->words;
  double *number = arguments->floats;
  uint32_t parameters = signature_parameters(typed_signature(closure));
  int position = 1, userdata_count = 0;
  while (parameters) {
    CType type = signature_take_parameter(&parameters);
    size_t length;
    switch (type) {
      case C_ISOLATE: *word++ = (uintptr_t)L->isolate; break;
      case C_INTEGER: *word++ = (uint64_t)luaL_checkinteger(L, position++); break;
      case C_NUMBER: *number++ = luaL_checknumber(L, position++); break;
      case C_BOOLEAN: *word++ = (uint64_t)lua_toboolean(L, position++); break;
      case C_TEXT:
      case C_SIZED_TEXT:
        *word++ = (uintptr_t)luaL_checklstring(L, position++, &length);
        if (type == C_SIZED_TEXT) *word++ = length;
        break;
      case C_USERDATA:
        *word++ = (uintptr_t)check_userdata(L, position++, closure, userdata_count++);
        break;
      default: UNREACHABLE();
    }
  }
}

static int call_typed(lua_State *L) {
  const CClosure *closure = L->base[-1].as.c_closure;
  RegisterArguments arguments = {0};
  check_arguments(L, closure, &arguments);
  apolune_Typed function = (apolune_Typed)closure->upvalues[TYPED_FUNCTION].as.c_function;
  CType type = signature_result(typed_signature(closure));
  Payload result;
  L->isolate->is_in_typed_call = true;
  if (type == C_NUMBER) {
    result.number = CALL(double, function, arguments.words, arguments.floats);
  } else {
    result.bits = CALL(uint64_t, function, arguments.words, arguments.floats);
  }
  L->isolate->is_in_typed_call = false;
  typed_call_check(L);
  switch (type) {
    case C_INTEGER: lua_pushinteger(L, result.integer); return 1;
    case C_NUMBER: lua_pushnumber(L, result.number); return 1;
    case C_BOOLEAN: lua_pushboolean(L, (uint8_t)result.bits); return 1;
    case C_TEXT: lua_pushstring(L, result.pointer); return 1;
    default: return 0;
  }
}

void apolune_fail(apolune_Isolate *handle, const char *message) {
  Isolate *isolate = (Isolate *)handle;
  assert(isolate->is_in_typed_call);
  String *copy = string_new(isolate, message, strlen(message));
  isolate->typed_error = copy ? copy : runtime.strings.out_of_memory;
}

void *apolune_extraspace(apolune_Isolate *handle) {
  return lua_getextraspace(((Isolate *)handle)->main_thread);
}

// ---- Declaring ----

typedef struct SignatureReader {
  lua_State *L;
  const char *text;
  const char *rest;
  const char *word;  // the last one read
  size_t word_length;
} SignatureReader;

static NORETURN void refuse(const SignatureReader *d, const char *problem) {
  luaL_error(d->L, "bad signature '%s' (%s)", d->text, problem);
  UNREACHABLE();
}

static bool take_mark(SignatureReader *d, char mark) {
  d->rest += strspn(d->rest, " ");
  if (*d->rest != mark) return false;
  d->rest += mark != '\0';
  return true;
}

static void expect_mark(SignatureReader *d, char mark) {
  if (!take_mark(d, mark)) refuse(d, "expected the form 'result(parameter, ...)'");
}

static bool word_is(const SignatureReader *d, const char *name) {
  return strlen(name) == d->word_length && memcmp(name, d->word, d->word_length) == 0;
}

// A word that is not the name of a type is taken to name a metatable.
static CType read_type(SignatureReader *d) {
  static const char *const names[C_TYPE_COUNT] = {
      [C_ISOLATE] = "isolate", [C_INTEGER] = "integer", [C_NUMBER] = "number",
      [C_BOOLEAN] = "boolean", [C_TEXT] = "string",     [C_SIZED_TEXT] = "lstring"};
  d->word = d->rest + strspn(d->rest, " ");
  d->rest = d->word + strcspn(d->word, "(),");
  d->word_length = (size_t)(d->rest - d->word);
  while (d->word_length && d->word[d->word_length - 1] == ' ') d->word_length--;
  if (!d->word_length) refuse(d, "a type is missing");
  for (CType type = 0; type < C_TYPE_COUNT; type++) {
    if (names[type] && word_is(d, names[type])) return type;
  }
  return C_USERDATA;
}

static CType read_result(SignatureReader *d) {
  CType type = read_type(d);
  return word_is(d, "void") ? C_VOID : type;
}

static void push_metatable_and_name(const SignatureReader *d) {
  lua_State *L = d->L;
  const char *name = lua_pushlstring(L, d->word, d->word_length);
  if (luaL_getmetatable(L, name) != LUA_TTABLE) {
    refuse(d, lua_pushfstring(L, "no metatable is named '%s'", name));
  }
  lua_insert(L, -2);
}

// Pushes the two upvalues of each userdata parameter. It stops at the first fault, so the prototype
// cannot overflow.
static void read_parameters(SignatureReader *d, Prototype *prototype) {
  int count = 0;
  do {
    CType type = read_type(d);
    if (type == C_USERDATA) push_metatable_and_name(d);
    prototype->parameters[count++] = type;
    if (signature_fault(prototype)) return;
  } while (take_mark(d, ','));
  expect_mark(d, ')');
}

void apolune_pushtyped(lua_State *L, apolune_Typed function, const char *text) {
  SignatureReader d = {.L = L, .text = text, .rest = text};
  int top = lua_gettop(L);
  luaL_checkstack(L, TYPED_UPVALUES_PER_USERDATA * SIGNATURE_PARAMETER_LIMIT + LUA_MINSTACK, NULL);
  lua_pushcfunction(L, (lua_CFunction)function);
  lua_pushnil(L);  // the place of TYPED_SIGNATURE
  Prototype prototype = {.result = read_result(&d)};
  expect_mark(&d, '(');
  if (!take_mark(&d, ')')) read_parameters(&d, &prototype);
  if (signature_fault(&prototype)) refuse(&d, signature_fault(&prototype));
  expect_mark(&d, '\0');
  lua_pushcclosure(L, call_typed, lua_gettop(L) - top);
  CClosure *closure = L->top[-1].as.c_closure;
  closure->upvalues[TYPED_SIGNATURE] = value_integer(signature_pack(&prototype));
  closure->is_typed = true;
}
