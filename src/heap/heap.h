// An isolate's memory. Objects never move, because the C API hands out their addresses.
//
// Nothing in this layer runs Lua, throws, or collects unasked. An allocation that fails returns
// NULL or false and changes nothing. One that uses up the allowance raises INTERRUPT_COLLECT, and
// the VM calls heap_step() at its next safepoint.
#pragma once

#include "model/isolate.h"
#include "model/owner.h"

// Makes an isolate with an empty heap and all other fields zero. With a NULL `allocate` the heap
// takes its memory straight from the system; otherwise every byte comes from the host's function.
Isolate *heap_open(lua_Alloc allocate, void *allocate_data);

// Frees every object and the isolate, and releases its owners. Runs no finalizer.
void heap_close(Isolate *isolate);

lua_Alloc heap_allocator(const Isolate *isolate, void **allocate_data);
void heap_set_allocator(Isolate *isolate, lua_Alloc allocate, void *allocate_data);

// ---- The memory limit ----

// What the isolate has taken from its allocator, the scripts that it holds, its reservations, and
// the messages that it has sent and nobody has read.
size_t heap_charged_bytes(const Isolate *isolate);

// Zero for no limit. One below the charge refuses all growth, and takes nothing away.
void heap_set_limit(Isolate *isolate, size_t limit_bytes);
size_t heap_limit_bytes(const Isolate *isolate);

// False proves that heap_has_room() is always true.
bool heap_may_be_capped(const Isolate *isolate);

// Whether the limit, and the host's allocator, leave room for the scripts that the isolate holds
// and for that much more process-wide memory, such as the text of one that it is about to load.
bool heap_has_room(Isolate *isolate, size_t size_bytes) MUST_CHECK;

// Charges the isolate for process-wide memory that is in use while it runs Lua code, such as the
// text that a reader has given so far. False, with nothing charged, if there is no room.
bool heap_reserve(Isolate *isolate, size_t size_bytes) MUST_CHECK;
void heap_end_reservation(Isolate *isolate, size_t size_bytes);

// Whether it has refused anything since this was last asked.
bool heap_take_refusal(Isolate *isolate);

// ---- Allocation ----

// For any size. Only the object's header is initialised.
void *heap_allocate_slow(Isolate *isolate, uint8_t kind, size_t size_bytes) MUST_CHECK;

static ALWAYS_INLINE void *heap_allocate(Isolate *isolate, uint8_t kind, size_t size_bytes) {
  if (size_bytes <= SMALL_OBJECT_BYTES) {
    FreeCell **list = &isolate->free_cells[small_size_class(size_bytes)];
    FreeCell *cell = *list;
    if (LIKELY(cell != NULL)) {
      *list = cell->next;
      __builtin_prefetch(cell->next);
      cell->object.kind = kind;
      cell->object.marks = 0;
      return cell;
    }
  }
  return heap_allocate_slow(isolate, kind, size_bytes);
}

// Objects that the compiler has removed count as if they had been made, toward the next collection
// and in `collectgarbage "count"` until then. So a loop that waits for either still ends.
void heap_charge_removed(Isolate *isolate, size_t size_bytes);

// Blocks are counted but not traced; whoever holds one frees it.
void *heap_block_allocate(Isolate *isolate, size_t size_bytes) MUST_CHECK;
void *heap_block_resize(Isolate *isolate, void *block, size_t old_size_bytes,
                        size_t new_size_bytes) MUST_CHECK;
void heap_block_free(Isolate *isolate, void *block, size_t size_bytes);

// Under --stress=allocation, makes allocations fail from now until the next full collection.
void heap_stress_refuse(Isolate *isolate);

// A thread whose state is zero but for `isolate`. The collector accepts one with no stack yet.
lua_State *heap_new_thread(Isolate *isolate) MUST_CHECK;

// Tells the collector that the stack of `L` may change. The VM calls it when a thread starts to
// run and the API before it stores a reference in one, so that idle coroutines are not scanned.
void heap_remember_thread(lua_State *L);
static inline void heap_touch_thread(lua_State *L) {
  if (UNLIKELY(thread_of(L)->object.marks & MARK_BARRIER)) heap_remember_thread(L);
}

// Takes a count on `owner` unless the isolate has one. It is dropped after a full collection that
// met nothing of the owner's. The charge for it is brought up to date, and may pass the limit.
bool heap_hold_owner(Isolate *isolate, Owner *owner) MUST_CHECK;
bool heap_holds_owner(const Isolate *isolate, const Owner *owner);

// `visit` may not take or give up a count.
typedef void OwnerVisit(Isolate *isolate, Owner *owner, OwnerReview *review);
void heap_visit_owners(Isolate *isolate, OwnerVisit *visit);

// The atoms and shapes on which the isolate has counts of its own; see heap/interned.c. One that is
// added is kept at least until the next major collection ends, and then if that has met it.
InternedSet *heap_interned(Isolate *isolate);

// The set to which it adds what it inherits (model/inheritance.h), and may never have used.
InternedSet *heap_heir(Isolate *isolate);

// Like shape_add_transition(), for a transition that the caller has not found.
Shape *heap_add_transition(Isolate *isolate, Shape *shape, const String *atom);

// `cell` is the table cell that was written, or NULL. It cannot fail.
void heap_record_store(Isolate *isolate, Object *holder, Object *stored, const Payload *cell);

// Follows every store of a value into an object that may have survived a collection.
static ALWAYS_INLINE void heap_barrier(Isolate *isolate, Object *holder, Value stored,
                                       const Payload *cell) {
  if (UNLIKELY(holder->marks & MARK_BARRIER) && tag_is_object(stored.tag)) {
    heap_record_store(isolate, holder, stored.as.object, cell);
  }
}
