// Only the frames that return into forgotten code go to the interpreter. Any other would lose its
// machine code for nothing, and a long loop would have to be compiled again to get it back.
#include "vm/catching_up.h"

#include <stdlib.h>

#include "base/counters.h"
#include "heap/collector.h"
#include "model/remnants.h"
#include "vm/stack.h"
#include "vm/tiering.h"

// The isolate keeps what it inherits until its next major collection. So each counts as this much
// allocation, or an isolate that allocates little could come to keep all the process's shapes.
enum { INHERITANCE_BYTES = 4 << 10 };

// Ranges never overlap, so this orders them, and also finds the one that a single byte is in.
static int compare_ranges(const void *first, const void *second) {
  const CodeRange *a = first, *b = second;
  return (a->offset >= b->offset + b->size_bytes) - (b->offset >= a->offset + a->size_bytes);
}

static bool is_forgotten(const Arrears *arrears, uint32_t offset) {
  CodeRange site = {offset, 1};
  return bsearch(&site, arrears->ranges, arrears->range_count, sizeof site, compare_ranges);
}

static void leave_forgotten_code(lua_State *thread, const Arrears *arrears) {
  // A hook has no frame, so no link leads back to the code that waits for one.
  if (thread->hooked_site && is_forgotten(arrears, thread->hooked_site)) {
    thread->hooked_site = 0;
    counter_increment(COUNTER_JIT_FRAMES_RECALLED);
  }
  size_t frame_count = 0;
  for (Value *base = thread->base; base > stack_bottom(thread); frame_count++) {
    Link link = frame_link(base);
    if (link & LINK_MACHINE && is_forgotten(arrears, link_site(link))) {
      frame_return_to_interpreter(thread->isolate, base);
      counter_increment(COUNTER_JIT_FRAMES_RECALLED);
    }
    base -= link_distance(link);
  }
  remnants_count_steps(1 + frame_count);
}

void catch_up(lua_State *L) {
  Isolate *isolate = L->isolate;
  if (LOAD_RELAXED(isolate->interrupts) & INTERRUPT_ASLEEP) remnants_wake(isolate);
  AND_RELAXED(isolate->interrupts, ~(uint32_t)INTERRUPT_REMNANTS);
  InternedSet *heir = heap_heir(isolate);
  uint32_t count_before = heir->count;
  Arrears arrears;
  if (!remnants_begin_catching_up(isolate, heir, &arrears)) return;
  if (arrears.range_count) {
    qsort(arrears.ranges, arrears.range_count, sizeof *arrears.ranges, compare_ranges);
    for (lua_State *thread = heap_unswept_threads(isolate); thread; thread = thread->next_thread) {
      if (thread->stack && !heap_has_condemned(thread)) leave_forgotten_code(thread, &arrears);
    }
  }
  remnants_end_catching_up(isolate, &arrears);
  heap_hasten_collection(isolate, (size_t)(heir->count - count_before) * INHERITANCE_BYTES);
}
