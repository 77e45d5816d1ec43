// The collector: generational by sticky marks, with incremental full collections.
//
// Its roots are the isolate's fields that say so, and the `running` thread.
// It never moves a stack, never resizes or reshapes a table, and only queues finalizers, so
// machine code can go on after a step with the pointers that it has in registers.
#pragma once

#include "heap/heap.h"

// Does the work that is due and clears INTERRUPT_COLLECT. Returns true if it cleared a weak entry,
// which makes values loaded before the step stale.
bool heap_step(lua_State *running);

// Says that all which was allocated since the last step is alive, so that it brings no collection
// nearer.
void heap_expect_survival(Isolate *isolate);

// A whole cycle, even when the collector is stopped. It needs no memory to finish.
void heap_collect(lua_State *running);

// The first of the isolate's threads, which are linked by `next_thread`. Some may be garbage, but
// all that they refer to is intact: a sweep that is under way is finished first.
lua_State *heap_threads(lua_State *running);

// lua_gc() for every option; `arguments` are its integers. Finalizers are left queued.
int heap_control(lua_State *running, int option, const int arguments[static 3]);

// Queues `object` for finalization when it dies, once, as setting a metatable with __gc does. It
// works even out of memory, because lua_setmetatable() may not fail.
void heap_watch_finalizer(Isolate *isolate, Object *object);

// Makes sure that the next `count` objects to be watched keep their place in the order.
bool heap_reserve_finalizers(Isolate *isolate, size_t count) MUST_CHECK;

// The next object to finalize, or NULL, which also clears INTERRUPT_FINALIZE.
Object *heap_take_finalizable(Isolate *isolate);

// For lua_close(): queues every watched object, and from now on watches and collects no more.
void heap_queue_all_finalizers(Isolate *isolate);
