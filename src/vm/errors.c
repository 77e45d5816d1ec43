// Throws errors, in the three steps that errors.h describes: find the message handler in force,
// call it, and jump to a catcher. This file also guards the depth of the C stack, and puts a
// position before a message.
#include "vm/errors.h"

#include <stdlib.h>

#include "front/compile.h"
#include "vm/allocation.h"
#include "vm/catching.h"
#include "vm/closing.h"
#include "vm/coroutine.h"
#include "vm/frames.h"
#include "vm/interrupts.h"
#include "vm/traps.h"

COLD void catcher_abandon_coroutines(const Catcher *catcher, const lua_State *L) {
  lua_State *coroutine = L->isolate->current_thread;
  while (coroutine && coroutine->resume_catcher == catcher &&
         coroutine->resume_depth > L->resume_depth) {
    lua_State *resumer = coroutine->resumer;
    coroutine_forget_calls(coroutine);
    finalizers_end(coroutine);
    coroutine = resumer;
  }
}

REPLACEABLE void catcher_jump(Catcher *catcher, lua_State *L, int status) {
  if (UNLIKELY(L->isolate->current_thread != L)) catcher_abandon_coroutines(catcher, L);
  L->isolate->next_thread = L;
  catcher->status = status;
  longjmp(catcher->landing, 1);
}

REPLACEABLE bool catcher_jump_is_unstoppable(void) { return true; }

static NORETURN COLD void throw_unprotected(lua_State *L, int status) {
  Isolate *isolate = L->isolate;
  lua_State *main_thread = isolate->main_thread;
  status = closing_reset_thread(L, status);
  // Its calls are over, even if the panic function jumps out and the host goes on.
  coroutine_forget_calls(L);
  L->status = (uint8_t)status;
  if (main_thread->catcher) {
    heap_touch_thread(main_thread);
    vm_push(main_thread, value_load(L->top - 1));
    catcher_jump(main_thread->catcher, main_thread, status);
  }
  reader_stop(isolate);
  if (isolate->host.panic) isolate->host.panic(L);
  abort();
}

void error_propagate(lua_State *L, int status) {
  if (UNLIKELY(!L->catcher)) throw_unprotected(L, status);
  catcher_jump(L->catcher, L, status);
}

uint32_t error_find_handler(const lua_State *L) {
  const Value *base = frame_find_protected(L);
  if (!base) return 0;
  switch (link_kind(frame_link(base))) {
    case LINK_XPCALL: return stack_index(L, base - 2);
    case LINK_HOST_PROTECTED: return link_handler_index(frame_link(base));
    default: return 0;
  }
}

// Throws the value on top, which any message handler has seen already.
static NORETURN void propagate_value(lua_State *L) {
  if (DIALECT_REPLACES_NIL_ERRORS && L->top[-1].tag == TAG_NIL) {
    L->top--;
    vm_push_format(L, "<no error object>");
  }
  error_propagate(L, LUA_ERRRUN);
}

void error_call_handler(lua_State *L) {
  uint32_t handler = error_find_handler(L);
  vm_reserve(L, 3);
  Value *base = frame_push_placeholder(L, LINK_CALL);
  if (!L->handler_frame) L->handler_frame = stack_index(L, base);
  vm_push(L, value_load(&L->stack[handler]));
  vm_push(L, value_load(base - 2));
  vm_call(L, base, 1);
  propagate_value(L);
}

void vm_throw(lua_State *L) {
  if (traps_are_on(L)) upper_layers.debugger.meet_error(L);
  const Value *error = L->top - 1;
  if (error->tag == TAG_STRING && (error->as.string == runtime.strings.out_of_memory ||
                                   error->as.string == runtime.strings.over_memory_limit)) {
    error_propagate(L, LUA_ERRMEM);
  }
  if (!error_find_handler(L)) propagate_value(L);
  // A message handler that fails is called again with its own error, and that can repeat up to the
  // limit of C calls. The C frames of each failure may be large, and the next call needs only the
  // Lua stack. So once the C stack is deep, they are dropped first, by a jump to the catcher.
  if (UNLIKELY(L->handler_frame) && vm_is_deep_in_c(L) && L->catcher) {
    catcher_jump(L->catcher, L, STATUS_AWAITS_HANDLER);
  }
  error_call_handler(L);
}

void vm_throw_out_of_memory(lua_State *L) {
  // An exit can run out of memory on its way to throw a typed function's error.
  L->isolate->typed_error = NULL;
  vm_push(L, vm_take_memory_error(L));
  error_propagate(L, LUA_ERRMEM);
}

void error_in_error_handling(lua_State *L) {
  vm_push_format(L, "error in error handling");
  error_propagate(L, LUA_ERRERR);
}

void error_check_c_depth(lua_State *L) {
  uint32_t depth = L->c_depth;
  if (depth == C_DEPTH_LIMIT) vm_error(L, "C stack overflow");
  if (depth >= C_DEPTH_HANDLER_LIMIT) error_in_error_handling(L);
}

void error_add_position(lua_State *L, int level) {
  Frame frame;
  if (!frame_at_level(L, level, &frame) || !frame_is_lua(frame.base)) return;
  const String *chunk_name = frame_info(frame.base)->script->chunk_name;
  char short_name[LUA_IDSIZE] = "?";
  if (chunk_name) chunk_short_name(chunk_name->bytes, chunk_name->length, short_name);
  int line = frame_line(&frame);
  vm_push_format(L, line < 0 ? "%s:" DIALECT_UNKNOWN_LINE ": " : "%s:%d: ", short_name, line);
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
