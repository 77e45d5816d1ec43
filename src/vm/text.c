// Converts a value to text as `tostring` does, for the values that have a text of their own:
// strings, numbers and whatever has __tostring. The auxiliary library describes the rest.
#include "vm/allocation.h"
#include "vm/errors.h"

// This is out of line so that the lookup's large C frame is gone before the metamethod is called,
// which may recurse.
static NOINLINE Value text_method(lua_State *L, Value value) {
  return vm_metamethod(L, value, EVENT_TO_STRING);
}

String *vm_push_text(lua_State *L, Value value) {
  Value method = text_method(L, value);
  if (method.tag != TAG_NIL) {
    vm_push(L, method);
    vm_push(L, value);
    vm_call(L, L->top - 2, 1);
    value = value_load(--L->top);
    if (!tag_is_text(value.tag)) {
      vm_push_format(L, "'__tostring' must return a string");
      error_add_position(L, 1);
      vm_throw(L);
    }
  }
  if (!tag_is_text(value.tag)) return NULL;
  String *text = value.tag == TAG_STRING ? value.as.string : vm_number_to_string(L, value);
  heap_touch_thread(L);
  vm_push(L, value_string(text));
  vm_poll(L);
  return text;
}
