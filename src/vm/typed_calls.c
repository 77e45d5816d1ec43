// Raises the errors of typed C functions, and finishes a call that machine code has left half done.
#include "vm/typed_calls.h"

#include "heap/strings.h"
#include "model/runtime.h"
#include "vm/errors.h"
#include "vm/frames.h"

void typed_call_check(lua_State *L) {
  String *message = L->isolate->typed_error;
  if (LIKELY(!message)) return;
  L->isolate->typed_error = NULL;
  if (message == runtime.strings.out_of_memory) vm_throw_out_of_memory(L);
  heap_touch_thread(L);
  vm_push(L, value_string(message));
  error_add_position(L, 1);
  vm_throw(L);
}

String *typed_call_string(Isolate *isolate, const char *text) {
  isolate->typed_text = text;
  return string_new(isolate, text, strlen(text));
}

Step typed_call_take_over(lua_State *L) {
  Value *base = L->base + operand_index(frame_bytecode(L->base)->code[L->pc].a) + 1;
  frame_set_link(base, link_make(TAG_C_CLOSURE, LINK_CALL, base - L->base, L->pc));
  L->base = base;
  typed_call_check(L);
  const char *text = L->isolate->typed_text;
  vm_push(L, value_string(vm_new_string(L, text, strlen(text))));
  L->transfer_count = 1;
  L->isolate->next_thread = L;
  return STEP_C_RETURNED;
}
