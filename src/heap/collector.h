// The collector finds the objects that an isolate can no longer reach, and frees them. It *marks*
// what is reachable from the *roots* (the isolate's fields that say so, and the running thread),
// and then *sweeps* away the rest. While marking, an object is *gray* if it has been reached but
// what it refers to has not yet been looked at; looking is called *scanning* it.
//
// Most objects die young. So a *minor* collection, which runs each time a *nursery's* worth has
// been allocated, traces only the *young*. An object that survives twice, or see tenure.c, becomes
// *old*, where it is: the generations are only marks, which stick from one collection to the next
// (Demers and others, "Combining generational and conservative garbage collection", 1990). Old
// objects that may refer to young ones are *remembered* by the write barrier. A *major* collection
// traces everything, in small *steps* between which the program runs.
//
// The collector never moves an object or a stack, never resizes or reshapes a table, and only
// queues finalizers. So machine code can go on after a step with the pointers that it has in
// registers.
#pragma once

#include "heap/heap.h"

// Does the work that is due and clears INTERRUPT_COLLECT. Returns true if it cleared a weak entry
// or changed a table's flags, which makes what was loaded before the step stale.
bool heap_step(lua_State *running);

// Says that all which was allocated since the last step is alive, so that it brings no collection
// nearer.
void heap_expect_survival(Isolate *isolate);

// A whole cycle, even when the collector is stopped. It needs no memory to finish.
void heap_collect(lua_State *running);

// The first of the isolate's threads, which are linked by `next_thread`. Some may be garbage, but
// all that they refer to is intact: a sweep that is under way is finished first.
lua_State *heap_threads(lua_State *running);

// The same without the pause of finishing a sweep, so some may be condemned.
lua_State *heap_unswept_threads(const Isolate *isolate);

// Whether the sweep that is under way is going to free the thread. The values on its stack may have
// been freed already, and so may the machine code that its links return to.
bool heap_has_condemned(lua_State *thread);

// All that lua_gc() can set.
typedef struct CollectorSettings {
  bool is_stopped;
  bool is_generational;
  int pause_percent;
  int step_percent;
  int step_size;  // in bytes, or their logarithm; see DIALECT_HAS_COLLECTOR_PARAMETERS
  int minor_percent;
  int major_percent;
  int back_to_minor_percent;  // only kept, since minor collections follow every major one
} CollectorSettings;

// A change to them counts from the next step on.
CollectorSettings *heap_collector_settings(const Isolate *isolate);

// Replaces them all, and plans the next collection anew.
void heap_set_collector_settings(Isolate *isolate, CollectorSettings settings);

// The collector of an isolate that is closing stays stopped.
void heap_set_stopped(Isolate *isolate, bool is_stopped);

// Steps as if that much had been allocated; zero asks for one basic step, due or not. Returns true
// if a major collection has ended; as in PUC Lua, a minor one does not count as a cycle.
bool heap_step_for_host(lua_State *running, size_t claimed_bytes);

// The memory that a program is told that it uses.
size_t heap_counted_bytes(const Isolate *isolate);

// Queues `object` for finalization when it dies, once, as setting a metatable with __gc does. It
// works even out of memory, because lua_setmetatable() may not fail.
void heap_watch_finalizer(Isolate *isolate, Object *object);

// Makes sure that the next `count` objects to be watched keep their place in the order.
bool heap_reserve_finalizers(Isolate *isolate, size_t count) MUST_CHECK;

// Most of the watched objects, in the order in which they got their finalizers.
Object *const *heap_watched_objects(const Isolate *isolate, size_t *count);

// The next object to finalize, or NULL, which also clears INTERRUPT_FINALIZE.
Object *heap_take_finalizable(Isolate *isolate);

// For lua_close(): queues every watched object, and from now on watches and collects no more.
void heap_queue_all_finalizers(Isolate *isolate);

// Brings the next collection as much nearer as allocating that many bytes would.
void heap_hasten_collection(Isolate *isolate, size_t size_bytes);
