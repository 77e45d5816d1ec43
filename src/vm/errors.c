#include "vm/errors.h"

#include <stdlib.h>

#include "base/counters.h"
#include "front/compile.h"
#include "vm/allocation.h"
#include "vm/closing.h"
#include "vm/frames.h"

// Drops the calls that C code has made on `L` since the innermost catcher was made.
static void abandon_host_calls(lua_State *L) {
  Value *outermost = NULL;
  for (Value *base = L->base; base != stack_bottom(L); base -= link_distance(frame_link(base))) {
    Link link = frame_link(base);
    if (link_kind(link) != LINK_HOST) continue;
    if (host_link_is_protected(link) || host_link_number(link) <= L->isolate->catcher_depth) break;
    outermost = base;
  }
  if (!outermost) return;
  closing_forget_from(L, outermost);
  L->base = outermost - link_distance(frame_link(outermost));
  L->top = outermost - 1;
}

// C code can use the API on a thread other than the one that runs it. An error there belongs to
// the thread that does.
static lua_State *move_to_running_thread(lua_State *L) {
  const Catcher *catcher = L->isolate->catcher;
  if (LIKELY(!catcher || catcher->thread == L)) return L;
  heap_touch_thread(catcher->thread);
  vm_push(catcher->thread, value_load(--L->top));
  abandon_host_calls(L);
  return catcher->thread;
}

static NORETURN COLD void panic(lua_State *L, int status) {
  Isolate *isolate = L->isolate;
  // The panic function may jump out, and the host go on using the state.
  isolate->c_depth = 0;
  closing_reset_thread(L, status);
  reader_stop(isolate);
  if (isolate->panic) isolate->panic(L);
  abort();
}

void error_propagate(lua_State *L, int status) {
  L = move_to_running_thread(L);
  Catcher *catcher = L->isolate->catcher;
  if (!catcher) panic(L, status);
  catcher->status = status;
  longjmp(catcher->landing, 1);
}

// The stack index of the message handler that is in force, or 0.
static uint32_t find_handler(const lua_State *L) {
  const Value *base = frame_find_protected(L);
  if (!base) return 0;
  switch (link_kind(frame_link(base))) {
    case LINK_XPCALL: return stack_index(L, base - 2);
    case LINK_HOST: return host_link_number(frame_link(base));
    default: return 0;
  }
}

void vm_throw(lua_State *L) {
  L = move_to_running_thread(L);
  const Value *error = L->top - 1;
  if (error->tag == TAG_STRING && (error->as.string == runtime.out_of_memory ||
                                   error->as.string == runtime.over_memory_limit)) {
    error_propagate(L, LUA_ERRMEM);
  }
  uint32_t handler = find_handler(L);
  if (handler) {
    vm_reserve(L, 3);
    Value *base = frame_push_placeholder(L, 0);
    vm_push(L, value_load(&L->stack[handler]));
    vm_push(L, value_load(base - 2));
    vm_call(L, base, 1);
  }
  error_propagate(L, LUA_ERRRUN);
}

void vm_throw_out_of_memory(lua_State *L) {
  // An exit can run out of memory on its way to throw a typed function's error.
  L->isolate->typed_error = NULL;
  bool is_over_limit = heap_take_refusal(L->isolate);
  if (is_over_limit) counter_increment(COUNTER_LIMITS_MEMORY);
  vm_push(L, value_string(is_over_limit ? runtime.over_memory_limit : runtime.out_of_memory));
  error_propagate(L, LUA_ERRMEM);
}

void error_in_error_handling(lua_State *L) {
  vm_push_format(L, "error in error handling");
  error_propagate(L, LUA_ERRERR);
}

void error_check_c_depth(lua_State *L) {
  uint32_t depth = L->isolate->c_depth;
  if (depth == C_DEPTH_LIMIT) vm_error(L, "C stack overflow");
  if (depth >= C_DEPTH_HANDLER_LIMIT) error_in_error_handling(L);
}

void error_add_position(lua_State *L, int level) {
  Frame frame;
  if (!frame_at_level(L, level, &frame) || !frame_is_lua(frame.base)) return;
  const String *chunk_name = frame_info(frame.base)->script->chunk_name;
  char short_name[LUA_IDSIZE] = "?";
  if (chunk_name) chunk_short_name(chunk_name->bytes, chunk_name->length, short_name);
  vm_push_format(L, "%s:%d: ", short_name, frame_line(&frame));
  Value parts[] = {value_load(L->top - 1), value_load(L->top - 2)};
  value_store(L->top - 2, value_string(vm_join(L, parts, 2)));
  L->top--;
}

void vm_error(lua_State *L, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  String *message = vm_format(L, format, arguments);
  va_end(arguments);
  heap_touch_thread(L);
  vm_push(L, value_string(message));
  error_add_position(L, 0);
  vm_throw(L);
}
