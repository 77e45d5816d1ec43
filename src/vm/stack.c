// Grows and shrinks stacks, and raises "stack overflow". A stack is one block, which doubles when
// it is full. The only pointers into it are the thread's own and those of its open upvalues, so
// moving it is cheap: links hold distances, not addresses.
#include "vm/stack.h"

#include "base/counters.h"
#include "heap/collector.h"
#include "vm/errors.h"

// The host's frame must have LUA_MINSTACK slots, and so must that of `coroutine.yield`. A coroutine
// gets all the slots that fit in a cell of the same size class, which lets it yield from a few
// calls deep without growing. The main thread's first stack is no cell, and more would be waste.
enum { MAIN_THREAD_SLOTS = 32, COROUTINE_SLOTS = 39, LEAST_GROWN_SLOTS = 64 };
_Static_assert(MAIN_THREAD_SLOTS > LUA_MINSTACK, "the host's frame fits");

enum { PCALL_DEPTH_LIMIT = 200 };

_Static_assert(STACK_SLOT_LIMIT + STACK_OVERFLOW_SLOTS + STACK_RESERVE < LINK_DISTANCE_LIMIT,
               "a link can span the whole stack");

static size_t stack_size_bytes(size_t slots) {
  return stack_allocated_slots(slots) * sizeof(Value);
}
static size_t stack_slots(const lua_State *L) { return stack_index(L, L->stack_limit); }

bool stack_open(lua_State *L) {
  size_t slots = L->isolate->main_thread ? COROUTINE_SLOTS : MAIN_THREAD_SLOTS;
  Value *stack = heap_block_allocate(L->isolate, stack_size_bytes(slots));
  if (!stack) return false;
  values_clear(stack, stack + stack_allocated_slots(slots));
  L->stack = stack;
  L->stack_limit = stack + slots;
  L->top = L->base = stack_bottom(L);
  frame_set_link(L->base, link_make(TAG_NIL, LINK_NONE, 0, 0));
  return true;
}

static Value *rebase(const Value *slot, uintptr_t old_address, Value *stack) {
  return stack + ((uintptr_t)slot - old_address) / sizeof(Value);
}

static bool resize(lua_State *L, size_t slots) {
  size_t old_bytes = stack_size_bytes(stack_slots(L));
  size_t new_bytes = stack_size_bytes(slots);
  // The old address is needed after the block has been freed. Without `volatile` the C compiler
  // takes it from the freed pointer then, which is undefined.
  volatile uintptr_t old_address = (uintptr_t)L->stack;
  Value *stack = heap_block_resize(L->isolate, L->stack, old_bytes, new_bytes);
  if (!stack) return false;
  if (new_bytes > old_bytes) memset((char *)stack + old_bytes, 0, new_bytes - old_bytes);
  L->stack = stack;
  L->stack_limit = stack + slots;
  L->top = rebase(L->top, old_address, stack);
  L->base = rebase(L->base, old_address, stack);
  for (Upvalue *upvalue = L->open_upvalues; upvalue; upvalue = upvalue->open.next) {
    upvalue->location = rebase(upvalue->location, old_address, stack);
  }
  return true;
}

// Each level of an endless recursion through `pcall` may rethrow a longer message, which takes
// quadratic time. Counting the levels only when the stack must grow keeps `pcall` itself free.
static bool nests_too_many_pcalls(const lua_State *L) {
  int count = 0;
  for (const Value *base = L->base; base > stack_bottom(L);) {
    Link link = frame_link(base);
    count += link_kind(link) == LINK_PCALL || link_kind(link) == LINK_XPCALL;
    base -= link_distance(link);
  }
  return count > PCALL_DEPTH_LIMIT;
}

static bool exceeds_limit(const lua_State *L, size_t count) {
  return count > STACK_SLOT_LIMIT || stack_index(L, L->top) + count > STACK_SLOT_LIMIT;
}

static bool enlarge(lua_State *L, size_t count) {
  size_t slots = stack_slots(L);
  size_t doubled =
      slots <= COROUTINE_SLOTS ? LEAST_GROWN_SLOTS : MINIMUM(2 * slots, STACK_SLOT_LIMIT);
  return resize(L, MAXIMUM(doubled, stack_index(L, L->top) + count));
}

bool vm_try_grow_stack(lua_State *L, size_t count) {
  if (count > STACK_SLOT_LIMIT) return false;
  if (L->stack_limit - L->top < (ptrdiff_t)count &&
      (exceeds_limit(L, count) || nests_too_many_pcalls(L) || !enlarge(L, count))) {
    return false;
  }
  uint32_t promised = (uint32_t)(L->top + count - L->base);
  if (promised > L->promised_slots) L->promised_slots = promised;
  return true;
}

StackRoom vm_make_room(lua_State *L, size_t count) {
  if (vm_try_grow_stack(L, count)) return STACK_HAS_ROOM;
  if (exceeds_limit(L, count) || nests_too_many_pcalls(L)) return STACK_AT_LIMIT;
  vm_collect_in_emergency(L);
  return vm_try_grow_stack(L, count) ? STACK_HAS_ROOM : STACK_OUT_OF_MEMORY;
}

void vm_grow_stack(lua_State *L, size_t count) {
  StackRoom room = vm_make_room(L, count);
  if (room == STACK_HAS_ROOM) return;
  if (room == STACK_OUT_OF_MEMORY) vm_throw_out_of_memory(L);
  // An overflow leaves room for the message handler.
  bool is_full = exceeds_limit(L, count);
  if (is_full && stack_has_overflowed(L)) error_in_error_handling(L);
  bool has_room = is_full ? resize(L, STACK_SLOT_LIMIT + STACK_OVERFLOW_SLOTS) : enlarge(L, count);
  if (!has_room) vm_throw_out_of_memory(L);
  vm_error(L, "stack overflow");
}

// ---- Shrinking ----

// Whether all the C functions on the stack have finished with it. Only the host may then still use
// room that it was promised.
static bool is_at_rest(const lua_State *L) {
  return !L->c_depth && L->status == LUA_YIELD && !L->continuation_count;
}

// A frame may use the room that it was promised at any later time. Every live frame starts at or
// below the innermost, so the largest promise, counted from there, covers them all.
static size_t needed_slots(const lua_State *L) {
  size_t promised = is_at_rest(L) ? L->checked_slots : L->promised_slots;
  return MAXIMUM(stack_index(L, L->base) + promised, (size_t)stack_index(L, L->top) + STACK_SLACK);
}

// A stack that is in use keeps room to spare, as it is likelier to grow again.
static size_t fitting_slots(const lua_State *L) {
  return (is_at_rest(L) ? 1 : 2) * needed_slots(L);
}

// An overflowed stack is left to whoever catches the error.
bool stack_is_oversized(const lua_State *L) {
  return L->stack && stack_slots(L) > 2 * STACK_SLACK && !stack_has_overflowed(L) &&
         stack_slots(L) > 2 * fitting_slots(L);
}

void stack_shrink(lua_State *L) {
  bool leaves_overflow = stack_has_overflowed(L) && stack_index(L, L->top) <= STACK_SLOT_LIMIT;
  if (!leaves_overflow && !stack_is_oversized(L)) return;
  if (is_at_rest(L)) L->promised_slots = L->checked_slots;
  if (resize(L, MINIMUM(fitting_slots(L), STACK_SLOT_LIMIT)))
    counter_increment(COUNTER_STACKS_SHRUNK);
}

void stacks_shrink(lua_State *running) {
  AND_RELAXED(running->isolate->interrupts, ~(uint32_t)INTERRUPT_SHRINK);
  for (lua_State *thread = heap_threads(running); thread; thread = thread->next_thread) {
    if (stack_is_oversized(thread)) stack_shrink(thread);
  }
}
