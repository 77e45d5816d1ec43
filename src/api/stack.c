// The C API: moving values about the stack, and pushing new ones.
#include "api/index.h"
#include "heap/exposed_strings.h"
#include "heap/strings.h"
#include "model/foreign.h"
#include "vm/allocation.h"
#include "vm/closing.h"
#include "vm/state.h"

int lua_gettop(lua_State *L) { return (int)(L->top - L->base); }

int lua_absindex(lua_State *L, int index) {
  return index > 0 || index <= LUA_REGISTRYINDEX ? index : lua_gettop(L) + index + 1;
}

// Returns where `level` is afterwards.
static COLD Value *close_down_to(lua_State *L, Value *level) {
  uint32_t index = stack_index(L, level);
  while (closing_is_pending(L, L->stack + index)) vm_call(L, closing_push_call(L), 0);
  return L->stack + index;
}

void lua_settop(lua_State *L, int index) {
  Value *top = index >= 0 ? L->base + index : L->top + index + 1;
  if (UNLIKELY(top > L->top)) values_clear(L->top, top);
  L->top = UNLIKELY(closing_is_pending(L, top)) ? close_down_to(L, top) : top;
}

void lua_toclose(lua_State *L, int index) {
  frame_set_link(L->base, frame_link(L->base) | LINK_RETURNS_SLOWLY);
  closing_mark(L, api_stack_slot(L, index));
}

void lua_closeslot(lua_State *L, int index) {
  close_down_to(L, api_stack_slot(L, index))->tag = TAG_NIL;
}

void lua_pushvalue(lua_State *L, int index) { api_push(L, api_value(L, index)); }
void lua_copy(lua_State *L, int from, int to) { api_store(L, to, api_value(L, from)); }

// Swaps the blocks from `first` to `middle` and from there to `end`, by exchanging each slot with
// the one that belongs there.
static void swap_blocks(Value *first, Value *middle, const Value *end) {
  for (Value *next = middle; first != next && middle != end;) {
    Value displaced = value_load(first);
    value_copy(first++, next);
    value_store(next++, displaced);
    if (next == end) {
      next = middle;
    } else if (first == middle) {
      middle = next;
    }
  }
}

void lua_rotate(lua_State *L, int index, int count) {
  Value *first = api_stack_slot(L, index);
  if (count == 1) {
    stack_insert(L, first, api_pop(L));
  } else if (count == -1) {
    Value lowest = value_load(first);
    values_copy(first, first + 1, L->top - 1 - first);
    value_store(L->top - 1, lowest);
  } else {
    swap_blocks(first, count >= 0 ? L->top - count : first - count, L->top);
  }
}

int lua_checkstack(lua_State *L, int count) {
  ptrdiff_t needed = L->top - L->base + count;
  if (LIKELY(needed <= L->checked_slots && count <= L->stack_limit - L->top)) return true;
  if (count < 0) return true;
  if (vm_make_room(L, (size_t)count) != STACK_HAS_ROOM) return false;
  L->checked_slots = MAXIMUM(L->checked_slots, (uint32_t)needed);
  return true;
}

void lua_xmove(lua_State *from, lua_State *to, int count) {
  if (from == to) return;
  from->top -= count;
  values_copy(to->top, from->top, count);
  to->top += count;
  heap_touch_thread(to);
}

// ---- Pushing ----

void lua_pushnil(lua_State *L) { L->top++->tag = TAG_NIL; }
void lua_pushboolean(lua_State *L, int truth) { L->top++->tag = truth ? TAG_TRUE : TAG_FALSE; }
void lua_pushinteger(lua_State *L, lua_Integer n) { vm_push(L, value_integer(n)); }
void lua_pushnumber(lua_State *L, lua_Number n) { vm_push(L, value_float(n)); }

void lua_pushlightuserdata(lua_State *L, void *pointer) {
  vm_push(L, value_pointer(TAG_LIGHT_USERDATA, pointer));
}

static ALWAYS_INLINE const char *push_string(lua_State *L, String *string) {
  String *exposed = string_expose(L->isolate, string);
  // C gets the bytes of the exposed copy (heap/exposed_strings.h). An atom is still what is pushed,
  // because it is the faster key, and it keeps that copy alive.
  api_push_new(L, value_string(string->object.marks & MARK_SHARED ? string : exposed));
  return exposed->bytes;
}

const char *lua_pushlstring(lua_State *L, const char *bytes, size_t length) {
  return push_string(L, ALLOCATE_OR_THROW(L, string_new(L->isolate, bytes, length)));
}

const char *lua_pushstring(lua_State *L, const char *text) {
  if (text) return push_string(L, ALLOCATE_OR_THROW(L, string_from_c(L->isolate, text)));
  lua_pushnil(L);
  return NULL;
}

#if DIALECT_HAS_HOST_STRINGS
const char *lua_pushexternalstring(lua_State *L, const char *bytes, size_t length,
                                   lua_Alloc release, void *data) {
  const HostBytes host = {bytes, length, release, data};
  String *string = ALLOCATE_OR_FAIL(L, host_string_new(L->isolate, &host));
  if (!string) {
    host_bytes_release(&host);
    vm_throw_out_of_memory(L);
  }
  api_push_new(L, value_string(string));
  return string_atom_id(string) ? string->bytes : bytes;
}
#endif

const char *lua_pushvfstring(lua_State *L, const char *format, va_list arguments) {
  String *string = (DIALECT_FORMAT_NEVER_RAISES ? vm_try_format : vm_format)(L, format, arguments);
  if (string) return push_string(L, string);
  api_push(L, vm_take_memory_error(L));
  return NULL;
}

const char *lua_pushfstring(lua_State *L, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = push_string(L, vm_format(L, format, arguments));
  va_end(arguments);
  return text;
}

void lua_pushcclosure(lua_State *L, lua_CFunction function, int upvalue_count) {
  if (upvalue_count == 0) {
    vm_push(L, value_c_function(function));
    return;
  }
  size_t size_bytes = sizeof(CClosure) + (size_t)upvalue_count * sizeof(Value);
  CClosure *closure = ALLOCATE_OR_THROW(L, heap_allocate(L->isolate, TAG_C_CLOSURE, size_bytes));
  closure->function = function;
  closure->upvalue_count = (uint8_t)upvalue_count;
  closure->is_typed = false;
  L->top -= upvalue_count;
  values_copy(closure->upvalues, L->top, upvalue_count);
  api_push_new(L, value_pointer(TAG_C_CLOSURE, closure));
}

void *lua_newuserdatauv(lua_State *L, size_t size_bytes, int user_value_count) {
  size_t header_bytes = sizeof(Userdata) + (size_t)user_value_count * sizeof(Value);
  if (size_bytes > PTRDIFF_MAX - header_bytes)
    vm_error(L, "memory allocation error: block too big");
  Userdata *userdata =
      ALLOCATE_OR_THROW(L, heap_allocate(L->isolate, TAG_USERDATA, header_bytes + size_bytes));
  userdata->user_value_count = (uint16_t)user_value_count;
  userdata->foreign_form = FOREIGN_NONE;
  userdata->is_buffer = false;
  userdata->metatable = NULL;
  userdata->size_bytes = size_bytes;
  values_clear(userdata->user_values, userdata->user_values + user_value_count);
  api_push_new(L, value_pointer(TAG_USERDATA, userdata));
  return userdata_bytes(userdata);
}

void lua_createtable(lua_State *L, int item_count, int field_count) {
  Table *table =
      vm_new_table(L, (uint32_t)MAXIMUM(field_count, 0), (uint32_t)MAXIMUM(item_count, 0));
  table_expect_items(table);
  api_push_new(L, value_table(table));
}

int lua_pushthread(lua_State *L) {
  api_push(L, value_pointer(TAG_THREAD, thread_of(L)));
  return L == L->isolate->main_thread;
}

lua_State *lua_newthread(lua_State *L) {
  lua_State *thread = state_new_thread(L);
  api_push_new(L, value_pointer(TAG_THREAD, thread_of(thread)));
  return thread;
}
