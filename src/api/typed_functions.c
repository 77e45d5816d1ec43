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

typedef struct Arguments {
  uint64_t words[SIGNATURE_WORD_LIMIT];
  double floats[SIGNATURE_PARAMETER_LIMIT];
} Arguments;

// On x86-64 and arm64, words and floats fill their own registers in order, and a function ignores
// those that it does not take. So one prototype for each kind of result serves every signature.
#define CALL(Result, function, w, f)                                                              \
  ((Result(*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, double, double, double, \
              double, double, double, double))(function))(                                        \
      w[0], w[1], w[2], w[3], w[4], w[5], f[0], f[1], f[2], f[3], f[4], f[5], f[6])

// `upvalues` is advanced as far as the metatable's is from the first one.
static void *check_userdata(lua_State *L, int position, const Value *upvalues) {
  Value value = api_value(L, position);
  if (value.tag != TAG_USERDATA ||
      value.as.userdata->metatable != upvalues[TYPED_METATABLE].as.table) {
    luaL_typeerror(L, position, upvalues[TYPED_TYPE_NAME].as.string->bytes);
  }
  return userdata_bytes(value.as.userdata);
}

static void check_arguments(lua_State *L, const CClosure *closure, Arguments *arguments) {
  uint64_t *word = arguments->words;
  double *number = arguments->floats;
  const Value *upvalues = closure->upvalues;
  int position = 1;
  for (int i = 0;; i++) {
    CType type = signature_parameter(closure->signature, i);
    size_t length;
    switch (type) {
      case C_ISOLATE: *word++ = (uintptr_t)L->isolate; break;
      case C_INTEGER: *word++ = (uint64_t)luaL_checkinteger(L, position++); break;
      case C_NUMBER: *number++ = luaL_checknumber(L, position++); break;
      case C_BOOLEAN: *word++ = (uint64_t)lua_toboolean(L, position++); break;
      case C_STRING:
      case C_SIZED_STRING:
        *word++ = (uintptr_t)luaL_checklstring(L, position++, &length);
        if (type == C_SIZED_STRING) *word++ = length;
        break;
      case C_USERDATA:
        *word++ = (uintptr_t)check_userdata(L, position++, upvalues);
        upvalues += TYPED_UPVALUES_PER_USERDATA;
        break;
      default: return;
    }
  }
}

static int call_typed(lua_State *L) {
  const CClosure *closure = L->base[-1].as.c_closure;
  Arguments arguments = {0};
  check_arguments(L, closure, &arguments);
  apolune_Typed function = (apolune_Typed)closure->upvalues[TYPED_FUNCTION].as.c_function;
  CType type = signature_result(closure->signature);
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
    case C_STRING: lua_pushstring(L, result.pointer); return 1;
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

typedef struct Declaration {
  lua_State *L;
  const char *text;
  const char *rest;
  const char *word;  // the last one read
  size_t word_length;
} Declaration;

static NORETURN void refuse(const Declaration *d, const char *problem) {
  luaL_error(d->L, "bad signature '%s' (%s)", d->text, problem);
  UNREACHABLE();
}

static bool take_mark(Declaration *d, char mark) {
  d->rest += strspn(d->rest, " ");
  if (*d->rest != mark) return false;
  d->rest += mark != '\0';
  return true;
}

static void expect_mark(Declaration *d, char mark) {
  if (!take_mark(d, mark)) refuse(d, "expected the form 'result(parameter, ...)'");
}

static bool word_is(const Declaration *d, const char *name) {
  return strlen(name) == d->word_length && memcmp(name, d->word, d->word_length) == 0;
}

static CType read_type(Declaration *d) {
#define AS_NAME(id, name, words) name,
  static const char *const names[] = {C_TYPES(AS_NAME)};
#undef AS_NAME
  d->word = d->rest + strspn(d->rest, " ");
  d->rest = d->word + strcspn(d->word, "(),");
  d->word_length = (size_t)(d->rest - d->word);
  while (d->word_length && d->word[d->word_length - 1] == ' ') d->word_length--;
  if (!d->word_length) refuse(d, "a type is missing");
  for (CType type = 0; type < C_TYPE_COUNT; type++) {
    if (word_is(d, names[type])) return type;
  }
  return C_USERDATA;
}

static CType read_result(Declaration *d) {
  CType type = read_type(d);
  return word_is(d, "void") ? C_VOID : type == C_ISOLATE ? C_NONE : type;
}

static void push_metatable_and_name(const Declaration *d) {
  lua_State *L = d->L;
  const char *name = lua_pushlstring(L, d->word, d->word_length);
  if (luaL_getmetatable(L, name) != LUA_TTABLE) {
    refuse(d, lua_pushfstring(L, "no metatable is named '%s'", name));
  }
  lua_insert(L, -2);
}

void apolune_pushtyped(lua_State *L, apolune_Typed function, const char *text) {
  Declaration d = {.L = L, .text = text, .rest = text};
  int top = lua_gettop(L), count = 0;
  luaL_checkstack(L, TYPED_UPVALUES_PER_USERDATA * SIGNATURE_PARAMETER_LIMIT + LUA_MINSTACK, NULL);
  lua_pushcfunction(L, (lua_CFunction)function);
  Signature signature = read_result(&d);
  expect_mark(&d, '(');
  if (!take_mark(&d, ')')) {
    do {
      CType type = read_type(&d);
      if (type == C_USERDATA) push_metatable_and_name(&d);
      signature |= (Signature)type << ++count * C_TYPE_BITS;
      if (signature_fault(signature)) break;
    } while (take_mark(&d, ','));
    if (!signature_fault(signature)) expect_mark(&d, ')');
  }
  if (signature_fault(signature)) refuse(&d, signature_fault(signature));
  expect_mark(&d, '\0');
  lua_pushcclosure(L, call_typed, lua_gettop(L) - top);
  L->top[-1].as.c_closure->signature = signature;
}
