// Keeps each thread's lists of open upvalues and to-be-closed variables, and closes them when a
// scope ends, an error unwinds or the thread is reset. Where a __close may yield, this only pushes
// the call, and the driver runs it.
#include "vm/closing.h"

#include "vm/allocation.h"
#include "vm/driver.h"
#include "vm/errors.h"
#include "vm/frames.h"
#include "vm/interrupts.h"
#include "vm/limits.h"
#include "vm/slices.h"

Upvalue *upvalue_open(lua_State *L, Value *slot, uint8_t assigners) {
  Upvalue **place = &L->open_upvalues;
  while (*place && (*place)->location > slot) place = &(*place)->open.next;
  if (*place && (*place)->location == slot) return *place;
  Upvalue *upvalue = heap_allocate(L->isolate, KIND_UPVALUE, sizeof(Upvalue));
  if (UNLIKELY(!upvalue)) return NULL;
  upvalue->content = content_when_opened(value_load(slot), assigners);
  upvalue->location = slot;
  upvalue->open.next = *place;
  upvalue->open.thread = L;
  return *place = upvalue;
}

void upvalues_note_change(const lua_State *L, const Value *slot) {
  for (Upvalue *each = L->open_upvalues; each && each->location >= slot; each = each->open.next) {
    if (each->location == slot) upvalue_note_change(each);
  }
}

void upvalues_close(lua_State *L, const Value *level) {
  while (upvalues_are_open_from(L, level)) {
    Upvalue *upvalue = L->open_upvalues;
    L->open_upvalues = upvalue->open.next;
    Value value = value_load(upvalue->location);
    upvalue->location = &upvalue->closed;
    value_store(upvalue->location, value);
    // upvalue_settle() would read the value back, and wait for the store of its tag.
    if (upvalue->content == CONTENT_PENDING) upvalue->content = content_of(value);
    heap_barrier(L->isolate, &upvalue->object, value, NULL);
  }
}

Closure *closure_capture(lua_State *L, FunctionInfo *info, Value *base) {
  Closure *closure = closure_allocate(L->isolate, info);
  if (UNLIKELY(!closure)) return NULL;
  Upvalue *const *enclosing = base[-1].as.closure->upvalues;
  for (int i = 0; i < info->upvalue_count; i++) {
    const UpvalueInfo *source = &info->upvalues[i];
    closure->upvalues[i] = source->is_register
                               ? upvalue_open(L, base + source->index, source->assigners)
                               : enclosing[source->index];
    if (UNLIKELY(!closure->upvalues[i])) return NULL;
  }
  return closure;
}

static Value close_method(lua_State *L, Value variable) {
  return vm_read_metamethod(L, variable, EVENT_CLOSE);
}

static void make_room_to_mark(lua_State *L) {
  if (L->to_close_count < L->to_close_capacity) return;
  uint32_t *grown = vm_try_grow_array(L, L->to_close, &L->to_close_capacity, sizeof *grown);
  if (!grown) vm_throw_out_of_memory(L);
  L->to_close = grown;
}

void closing_mark(lua_State *L, Value *slot) {
  READING(L->isolate);
  if (!tag_is_truthy(slot->tag)) return;
  if (close_method(L, *slot).tag == TAG_NIL) {
    const char *name = "(C temporary)";
    if (frame_is_lua(L->base)) {
      name = local_variable_name(frame_bytecode(L->base), L->pc, (int)(slot - L->base));
    }
    vm_error(L, "variable '%s' got a non-closable value", name ? name : "(temporary)");
  }
  make_room_to_mark(L);
  L->to_close[L->to_close_count++] = stack_index(L, slot);
  // Room for the next variable is made now. If that fails, this one is already on the list, and the
  // error closes it.
  make_room_to_mark(L);
}

static Value *push_call(lua_State *L, bool passes_error, Value error) {
  READING(L->isolate);
  Value variable = value_load(&L->stack[L->to_close[--L->to_close_count]]);
  Value *function = L->top;
  vm_push(L, close_method(L, variable));
  vm_push(L, variable);
  if (passes_error) vm_push(L, error);
  return function;
}

Value *closing_push_call(lua_State *L) {
  return push_call(L, DIALECT_CLOSE_GETS_NIL_ERROR, value_nil());
}

Value *closing_push_unwinding_call(lua_State *L, int status) {
  Value error = value_load(L->top - 1);
  L->top = &L->stack[L->to_close[L->to_close_count - 1] + 1];
  vm_push(L, error);
  return push_call(L, DIALECT_CLOSE_GETS_NIL_ERROR || status != LUA_OK, error);
}

// Forgets what the thread keeps about the frames whose bases are at `index` or above.
static void forget_frames(lua_State *L, uint32_t index) {
  while (L->continuation_count && L->continuations[L->continuation_count - 1].base_index >= index) {
    L->continuation_count--;
  }
  if (L->hooked_frame >= index) L->hooked_frame = L->hooked_site = 0;
  if (L->handler_frame >= index) L->handler_frame = 0;
  if (L->finalizer_frame >= index) finalizers_end(L);
}

void closing_leave_frames(lua_State *L, const Value *level) {
  upvalues_close(L, level);
  forget_frames(L, stack_index(L, level));
}

int closing_unwind(lua_State *L, Value *level, int status) {
  uint32_t index = stack_index(L, level);
  upvalues_close(L, level);
  // The frame at L->base stays, even if `level` is its base.
  forget_frames(L, index + 1);
  uint16_t depth = limits_join_calls(L);
  while (closing_is_pending(L, L->stack + index)) {
    // If the call fails, its error is left on top and replaces the old one. If not, the old one is
    // on top again.
    int outcome =
        driver_protected_call(L, closing_push_unwinding_call(L, status), 0, error_find_handler(L));
    if (outcome != LUA_OK) status = outcome;
  }
  L->c_depth = depth;
  value_copy(L->stack + index, L->top - 1);
  L->top = L->stack + index + 1;
  stack_shrink(L);
  return status;
}

int closing_reset_thread(lua_State *L, int status) {
  heap_touch_thread(L);
  if (status == LUA_YIELD) status = LUA_OK;
  if (status == LUA_OK || L->top == stack_bottom(L)) vm_push(L, value_nil());
  L->status = LUA_OK;
  L->hook_has_announced = false;
  L->slice_phase = SLICE_NONE;
  L->base = stack_bottom(L);
  status = closing_unwind(L, L->base, status);
  if (status == LUA_OK) L->top--;
  return status;
}
