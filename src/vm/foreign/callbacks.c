// Callbacks: C function pointers that call Lua functions.
//
// Each has a page to itself, which holds libffi's closure and all that the closure refers to. The
// page is written, and only then made executable. libffi's own allocator is not used, because as
// Debian builds it, it maps pages that are both.
//
// A page lasts until its state closes, and a callback that has been freed leaves its page for the
// next. So a callback may free itself, and C code that calls a freed one raises an error.
#include <errno.h>
#include <sys/mman.h>

#include "base/counters.h"
#include "front/compile.h"
#include "model/script.h"
#include "platform/mappings.h"
#include "vm/allocation.h"
#include "vm/foreign/abi.h"
#include "vm/foreign/calls.h"
#include "vm/foreign/conversions.h"
#include "vm/foreign/libffi.h"
#include "vm/foreign/state.h"
#include "vm/foreign/type_making.h"
#include "vm/jit/foreign_calls.h"

enum { CALLBACK_LIMIT = 4096 };

typedef struct Callback {
  LibffiClosure closure;  // its code comes first, so the page's address is the function pointer
  LibffiSignature signature;
  const LibffiType *parameters[FOREIGN_PARAMETER_LIMIT];
  Isolate *isolate;
  struct Callback *older;
  int64_t number;  // from 1
} Callback;

// Its keys in STATE_CALLBACKS. The function is false while the callback is free.
static int64_t function_key(const Callback *callback) { return 2 * callback->number - 1; }
static int64_t type_key(const Callback *callback) { return 2 * callback->number; }

// ---- Running one ----

// A host may call one while no Lua code is running.
static lua_State *thread_for_callback(const Isolate *isolate) {
  lua_State *L = isolate->current_thread;
  return L && L->c_depth ? L : isolate->main_thread;
}

// Pushes the type and the function, which stay on the stack in case the callback is freed.
static Userdata *push_type_and_function(lua_State *L, const Callback *callback) {
  READING(L->isolate);
  const Table *table = foreign_state_table(L, STATE_CALLBACKS);
  Value function = table_get_integer(table, function_key(callback));
  if (!tag_is_function(function.tag)) foreign_error(L, "attempt to call a freed callback");
  Userdata *type = table_get_integer(table, type_key(callback)).as.userdata;
  vm_reserve(L, (size_t)foreign_member_count(type) + LUA_MINSTACK);
  heap_touch_thread(L);
  vm_push(L, value_userdata(type));
  vm_push(L, function);
  return type;
}

// Pointers are the usual arguments, so they take a short way.
static Value load_argument(lua_State *L, Userdata *type, void *address) {
  if (foreign_kind(type) != FOREIGN_KIND_POINTER) return foreign_load(L, type, address);
  return foreign_new_pointer(L, type, *(void **)address);
}

// The caller of the C function is not at fault, so the position is where the Lua function ends.
static NORETURN COLD void refuse_result(lua_State *L, Userdata *type, Value function) {
  const char *reason = foreign_push_conversion_error(L, type, value_load(L->top - 1));
  if (function.tag != TAG_CLOSURE) foreign_error(L, "bad result from a callback (%s)", reason);
  const FunctionInfo *info = function.as.closure->info;
  const String *chunk_name = info->script->chunk_name;
  char short_name[LUA_IDSIZE] = "?";
  if (chunk_name) chunk_short_name(chunk_name->bytes, chunk_name->length, short_name);
  vm_push_format(L, "%s:%d: bad result from a callback (%s)", short_name, info->last_line, reason);
  vm_throw(L);
}

// What C has called a callback with.
typedef struct Invocation {
  const Callback *callback;
  void **arguments;
  void *result;
} Invocation;

static void invoke(lua_State *L, void *data) {
  const Invocation *invocation = data;
  Userdata *type = push_type_and_function(L, invocation->callback);
  Value function = value_load(L->top - 1);
  vm_push(L, function);
  int count = foreign_member_count(type);
  for (int i = 0; i < count; i++) {
    vm_push(L, load_argument(L, foreign_member_type(type, i), invocation->arguments[i]));
  }
  vm_call(L, L->top - count - 1, 1);
  Userdata *result_type = foreign_element(type);
  ForeignScalar scalar = foreign_type_of(result_type)->scalar;
  if (scalar) {
    uint64_t word;
    if (!foreign_try_pass(L, result_type, value_load(L->top - 1), &word)) {
      refuse_result(L, result_type, function);
    }
    if (scalar == SCALAR_FLOAT) memcpy(invocation->result, &word, sizeof(float));
    if (scalar != SCALAR_FLOAT) memcpy(invocation->result, &word, sizeof word);
  }
  L->top -= 3;
}

// An error leaves by longjmp, through the C code that called the callback.
static void run_callback(LibffiSignature *signature, void *result, void **arguments, void *data) {
  (void)signature;
  Invocation invocation = {data, arguments, result};
  Isolate *isolate = invocation.callback->isolate;
  isolate->foreign_errno = errno;
  if (!foreign_calls_run_callback(isolate, invoke, &invocation)) {
    invoke(thread_for_callback(isolate), &invocation);
  }
  errno = isolate->foreign_errno;
}

// ---- Making one ----

static void check_signature(lua_State *L, const Userdata *type) {
  const Userdata *result = foreign_element(type);
  bool is_possible = !(foreign_type_of(type)->flags & FOREIGN_TAKES_VARARGS) &&
                     (foreign_type_of(result)->scalar || foreign_kind(result) == FOREIGN_KIND_VOID);
  for (int i = 0; i < foreign_member_count(type); i++) {
    is_possible &= foreign_type_of(foreign_member_type(type, i))->scalar != SCALAR_NONE;
  }
  if (!is_possible) {
    foreign_error(L, "a callback can take and return only numbers and pointers, with no '...'");
  }
}

// The page counts toward the memory limit, and is writable.
static Callback *add_page(lua_State *L) {
  Isolate *isolate = L->isolate;
  int64_t number = isolate->newest_callback ? isolate->newest_callback->number + 1 : 1;
  if (number > CALLBACK_LIMIT) foreign_error(L, "too many callbacks");
  ALLOCATE_OR_THROW(L, heap_reserve(isolate, mapping_page_bytes()));
  Callback *callback = mapping_create(mapping_page_bytes());
  if (!callback) {
    heap_end_reservation(isolate, mapping_page_bytes());
    vm_throw_out_of_memory(L);
  }
  callback->isolate = isolate;
  callback->older = isolate->newest_callback;
  callback->number = number;
  counter_increment(COUNTER_FFI_CALLBACK_PAGES);
  return isolate->newest_callback = callback;
}

static bool is_free(lua_State *L, const Callback *callback) {
  return !tag_is_function(
      foreign_state_find(L, STATE_CALLBACKS, value_integer(function_key(callback))).tag);
}

static void protect(lua_State *L, Callback *callback, int access) {
  if (mprotect(callback, mapping_page_bytes(), access) == 0) return;
  if (errno == ENOMEM) vm_throw_out_of_memory(L);
  foreign_error(L, "cannot make a callback: %s", strerror(errno));
}

void *foreign_callback_new(lua_State *L, Userdata *type, Value function) {
  check_signature(L, type);
  const Libffi *libffi = libffi_load(L);
  Table *table = foreign_state_table(L, STATE_CALLBACKS);
  Callback *callback = L->isolate->newest_callback;
  while (callback && !is_free(L, callback)) callback = callback->older;
  if (callback) protect(L, callback, PROT_READ | PROT_WRITE);
  if (!callback) callback = add_page(L);
  // It is free until it is finished, though a snapshot may have left a function under its number.
  vm_raw_set_integer(L, table, function_key(callback), value_boolean(false));

  int count = foreign_member_count(type);
  for (int i = 0; i < count; i++) {
    ForeignScalar scalar = foreign_type_of(foreign_member_type(type, i))->scalar;
    callback->parameters[i] = libffi_scalar_type(scalar);
  }
  const LibffiType *result = libffi_scalar_type(foreign_type_of(foreign_element(type))->scalar);
  if (libffi->prepare_signature(&callback->signature, abi_libffi_number, (unsigned)count, result,
                                callback->parameters) != LIBFFI_OK ||
      libffi->prepare_closure(&callback->closure, &callback->signature, run_callback, callback,
                              callback) != LIBFFI_OK) {
    foreign_error(L, "libffi cannot make this callback");
  }
  protect(L, callback, PROT_READ | PROT_EXEC);
  vm_raw_set_integer(L, table, type_key(callback), value_userdata(type));
  vm_raw_set_integer(L, table, function_key(callback), function);
  return callback;
}

void foreign_calls_close(Isolate *isolate) {
  for (Callback *callback = isolate->newest_callback, *older; callback; callback = older) {
    older = callback->older;
    mapping_destroy(callback, mapping_page_bytes());
    heap_end_reservation(isolate, mapping_page_bytes());
  }
  libffi_forget(isolate);
}

// ---- Its methods ----

static void replace_function(lua_State *L, Value function) {
  Value pointer = L->top > L->base ? value_load(L->base) : value_nil();
  void *address = NULL;
  if (foreign_callable_type(pointer)) foreign_to_address(L, pointer, &address);
  const Callback *callback = L->isolate->newest_callback;
  while (callback && callback != address) callback = callback->older;
  if (!callback || is_free(L, callback)) foreign_error(L, "bad callback");
  vm_raw_set_integer(L, foreign_state_table(L, STATE_CALLBACKS), function_key(callback), function);
}

static int callback_set(lua_State *L) {
  if (L->top < L->base + 2 || !tag_is_function(L->base[1].tag)) {
    foreign_error(L, "bad argument #1 to 'set' (function expected)");
  }
  replace_function(L, value_load(&L->base[1]));
  return 0;
}

static int callback_free(lua_State *L) {
  replace_function(L, value_boolean(false));
  return 0;
}

Value foreign_callback_method(const String *name) {
  const char *bytes = string_bytes(name);
  if (name->length == 3 && memcmp(bytes, "set", 3) == 0) return value_c_function(callback_set);
  if (name->length == 4 && memcmp(bytes, "free", 4) == 0) return value_c_function(callback_free);
  return value_nil();
}
