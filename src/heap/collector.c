// When to collect, and how much. This is the *pace*: allocation is counted, and at a threshold the
// heap asks for a step, which does work in proportion to what was allocated.
//
// Both of Lua's modes run this one collector: minor collections while idle, and now and then a
// major one, in steps. The mode chooses which parameters apply, and what a step asked for by the
// host does.
#include "base/counters.h"
#include "heap/dead_keys.h"
#include "heap/lasting_strings.h"
#include "heap/private.h"
#include "heap/vacancies.h"
#include "heap/verify.h"

enum {
  // The nursery doubles from the first size, so that an isolate that does little stays small.
  FIRST_NURSERY_BYTES = 64 << 10,
  SMALL_NURSERY_BYTES = MOST_SPARE_BYTES,  // for a heap where much survives
  USUAL_NURSERY_BYTES = 1 << 20,
  LARGEST_NURSERY_BYTES = 4 << 20,
  MINOR_WORK_BYTES = 3 << 20,
  LEAST_MAJOR_GROWTH_BYTES = 256 << 10,
  // Old garbage is found in the end, even in a heap that has stopped growing: after this many times
  // its size has been allocated.
  MAJOR_WITHIN_HEAP_SIZES = 32,
  // A heap that has just grown past this size may be in a spike, so it is looked at again sooner.
  LEAST_SPIKE_BYTES = 16 << 20,
  PATIENCE_AFTER_GROWTH = 2,
  PATIENCE_MULTIPLIER = 4,
  // Bytes of work for each byte allocated, at the default step multiplier. No minor collection
  // runs during a major one, so the heap grows by the inverse of this.
  WORK_PER_BYTE = 32,
  LEAST_WORK_PER_BYTE = 4,
  // An object with a finalizer stands for something scarcer than its own memory, such as a file, so
  // it counts as this much more.
  FINALIZER_BYTES = 64,
  LEAST_FINALIZER_ALLOWANCE_BYTES = 4 << 10,
  // The standard libraries make a few, which must not slow the start of every state.
  FEW_FINALIZERS = 8,
  STRESS_STEP_BYTES = 1 << 10,
};

enum { PERCENT_LIMIT = 1000, STEP_SIZE_LOG_LIMIT = 40 };

static size_t percent_of(size_t bytes, int percent) {
  return bytes / 100 * (size_t)MINIMUM(MAXIMUM(percent, 0), PERCENT_LIMIT);
}

// ---- The pace ----

static size_t paced_bytes(const Heap *heap) { return heap->bytes + heap->owner_bytes; }

// Taking hold of a shared table counts as growth. But holding one costs a collection nothing, so it
// must not let each holder keep that much more garbage of its own.
static size_t without_zones(const Heap *heap, size_t bytes) {
  return bytes - MINIMUM(bytes, heap->zone_bytes);
}

static size_t allocated_since_step(const Heap *heap) {
  return heap->bytes - MINIMUM(heap->bytes, heap->bytes_after_step) + heap->virtual_bytes;
}

void collector_charge_virtually(Heap *heap, size_t size_bytes) {
  heap->virtual_bytes += size_bytes;
  heap->step_at_bytes -= MINIMUM(heap->step_at_bytes, size_bytes);
  heap_charge(heap, 0);
}

// Holding a script that another isolate sponsors takes no more memory, and no minor collection can
// free it. So it fills no nursery until a major one is due, and for such scripts every heap has the
// greatest spare.
void collector_note_shared_script(Heap *heap, size_t size_bytes) {
  if (heap->phase == PHASE_IDLE && !heap->is_stressed && !heap->limit_bytes) {
    size_t latest_bytes = heap->live_bytes + MOST_SPARE_BYTES;
    if (heap->major_at_bytes < latest_bytes) {
      heap->major_at_bytes = MINIMUM(heap->major_at_bytes + size_bytes, latest_bytes);
    }
    if (paced_bytes(heap) < heap->major_at_bytes) return;
  }
  collector_charge_virtually(heap, size_bytes);
}

void heap_hasten_collection(Isolate *isolate, size_t size_bytes) {
  collector_charge_virtually(isolate->heap, size_bytes);
}

// Removed objects take no room, and a nursery that they had half filled would give real ones half
// the time to die. So they have a nursery's allowance to themselves, unless something waits for the
// next step.
void heap_charge_removed(Isolate *isolate, size_t size_bytes) {
  Heap *heap = isolate->heap;
  heap->removed_bytes += size_bytes;
  if (heap->phase != PHASE_IDLE || heap->has_finalizer_pace || heap->is_stressed) {
    collector_charge_virtually(heap, size_bytes);
  } else if (heap->removed_bytes >= heap->nursery_bytes) {
    size_t left_bytes = heap->step_at_bytes - MINIMUM(heap->step_at_bytes, heap->bytes);
    collector_charge_virtually(heap, MAXIMUM(left_bytes, size_bytes));
  }
}

static size_t step_bytes(const Heap *heap) {
  if (heap->is_stressed) return STRESS_STEP_BYTES;
  if (DIALECT_HAS_COLLECTOR_PARAMETERS) return (size_t)MAXIMUM(heap->settings.step_size, 1);
  return (size_t)1 << MINIMUM(MAXIMUM(heap->settings.step_size, 0), STEP_SIZE_LOG_LIMIT);
}

static bool asks_for_whole_collections(const CollectorSettings *settings) {
  return DIALECT_HAS_COLLECTOR_PARAMETERS && (!settings->step_percent || !settings->step_size);
}

static size_t work_for(const Heap *heap, size_t allocated_bytes) {
  if (asks_for_whole_collections(&heap->settings)) return SIZE_MAX;
  size_t rate = percent_of(100 * WORK_PER_BYTE, heap->settings.step_percent) / DIALECT_STEP_PERCENT;
  return allocated_bytes *
         (heap->is_stressed ? LEAST_WORK_PER_BYTE : MAXIMUM(rate, LEAST_WORK_PER_BYTE));
}

// An emergency collection is slow and runs no finalizer, so the ordinary ones come before the limit
// does: each may let the heap take a third of the room that is left.
static size_t within_limit(const Heap *heap, size_t growth_bytes) {
  if (!heap->limit_bytes) return growth_bytes;
  size_t used_bytes = without_zones(heap, paced_bytes(heap)) + heap_unread_bytes(heap);
  used_bytes = MINIMUM(used_bytes, heap->limit_bytes);
  return MINIMUM(growth_bytes,
                 MAXIMUM((heap->limit_bytes - used_bytes) / 3, heap->limit_bytes / 32));
}

// How much the heap may grow before a major collection. The versions of Lua have other defaults for
// this, which suit their own collectors. Here each default lets the heap double, and any other
// value acts in proportion.
static int major_growth_percent(const Heap *heap) {
  const CollectorSettings *settings = &heap->settings;
  int percent = settings->major_percent, default_percent = DIALECT_MAJOR_PERCENT;
  if (!settings->is_generational) {
    percent = MAXIMUM(settings->pause_percent, 100) - 100;
    default_percent = DIALECT_PAUSE_PERCENT - 100;
  } else if (DIALECT_HAS_COLLECTOR_PARAMETERS && percent == 0) {
    return PERCENT_LIMIT;
  }
  return (int)MINIMUM((int64_t)percent * 100 / default_percent, PERCENT_LIMIT);
}

// The least sizes of the nursery and of the growth before a major collection make a small heap
// fast, and cost it only memory. They would also let thousands of dead files stay open. So while a
// program makes objects with finalizers, the pace is the one that Lua's parameters state.
static size_t share_for_finalizers(const Heap *heap, int percent) {
  return MAXIMUM(percent_of(without_zones(heap, heap->live_bytes), percent),
                 LEAST_FINALIZER_ALLOWANCE_BYTES);
}

static bool has_many_finalizers(const Heap *heap) { return heap->watched.count > FEW_FINALIZERS; }

// How much may be allocated before the collection that finalizes young objects.
static size_t finalizer_allowance(const Heap *heap) {
  return share_for_finalizers(heap, heap->settings.is_generational ? heap->settings.minor_percent
                                                                   : major_growth_percent(heap));
}

// A close bound on the bytes in a list of free cells, which is much quicker than following it. A
// list runs through its page in the order of addresses, so its cells are among the unsettled ones
// from its first on. The others there are young objects.
static size_t most_free_bytes(const FreeCell *first) {
  if (!first) return 0;
  const Page *page = page_of(&first->object);
  uint32_t index =
      (uint32_t)((const char *)first - (char *)page_cell(page, 0)) / (uint32_t)page->cell_bytes;
  size_t count = (size_t)__builtin_popcountll(page->unsettled[index / 64] >> index % 64);
  for (size_t word = index / 64 + 1; word * 64 < page->cell_count; word++)
    count += (size_t)__builtin_popcountll(page->unsettled[word]);
  return count * page->cell_bytes;
}

// Cells are counted a page at a time, as the allocator takes them, and one page may be more than
// that whole allowance. So this counts the cells that are still free, and if the step is not truly
// due, puts it off.
static bool step_is_premature(Heap *heap) {
  size_t allowance = finalizer_allowance(heap);
  if (heap->phase != PHASE_IDLE || heap->is_stressed || !heap->has_finalizer_pace ||
      MAXIMUM(allowance, allocated_since_step(heap)) >= FIRST_NURSERY_BYTES * 2 ||
      heap->limit_bytes) {
    return false;
  }
  size_t used_bytes = allocated_since_step(heap);
  size_t free_bytes = 0;
  for (size_t i = 0; i < SMALL_CLASS_COUNT; i++)
    free_bytes += most_free_bytes(heap->isolate->free_cells[i]);
  for (size_t i = 0; i < COUNT_OF(heap->slow_cells); i++)
    free_bytes += most_free_bytes(heap->slow_cells[i]);
  used_bytes -= MINIMUM(used_bytes, free_bytes);
  if (used_bytes >= allowance) return false;
  heap->step_at_bytes = heap->bytes + (allowance - used_bytes) / 2 + 1;
  return true;
}

void collector_note_finalizer(Heap *heap) {
  if (heap->phase == PHASE_IDLE && !heap->has_finalizer_pace && has_many_finalizers(heap)) {
    heap->has_finalizer_pace = true;
    size_t allowance = finalizer_allowance(heap);
    heap->step_at_bytes = MINIMUM(heap->step_at_bytes, heap->bytes_after_step + allowance -
                                                           MINIMUM(allowance, heap->virtual_bytes));
  }
  collector_charge_virtually(heap, FINALIZER_BYTES);
}

static void schedule_step(Heap *heap) {
  size_t allowance = step_bytes(heap);
  if (heap->phase == PHASE_IDLE) {
    size_t nursery_bytes = heap->nursery_bytes;
    heap->has_finalizer_pace =
        heap->has_finalizers_due ||
        (has_many_finalizers(heap) && heap->first_young_watched < heap->watched.count);
    if (heap->has_finalizer_pace) nursery_bytes = MINIMUM(nursery_bytes, finalizer_allowance(heap));
    // Each minor collection scans the active stacks whole, so deep ones must make them rarer.
    allowance = heap->is_stressed ? allowance + heap->stack_bytes / 4
                                  : MAXIMUM(nursery_bytes, heap->stack_bytes);
    allowance = within_limit(heap, allowance);
    allowance -= MINIMUM(allowance, heap->born_while_sweeping_bytes);
    heap->born_while_sweeping_bytes = 0;
  }
  heap->bytes_after_step = heap->bytes;
  heap->virtual_bytes = 0;
  heap->step_at_bytes = heap->bytes + allowance;
}

static void schedule_major(Heap *heap) {
  heap->live_bytes = paced_bytes(heap);
  size_t growth = percent_of(without_zones(heap, heap->live_bytes), major_growth_percent(heap));
  size_t least_growth =
      MAXIMUM(heap->nursery_bytes, MINIMUM(heap->spare_bytes, LEAST_MAJOR_GROWTH_BYTES));
  heap->major_at_bytes = heap->live_bytes + within_limit(heap, MAXIMUM(growth, least_growth));
  heap->live_watched_count = heap->watched.count;
  heap->allocated_bytes = heap->stepped_bytes = 0;
  heap->has_finalizers_due = false;
}

// Only a major collection finalizes the old, and in incremental mode the young too.
static bool finalizers_need_major(const Heap *heap) {
  size_t allowance = within_limit(heap, share_for_finalizers(heap, major_growth_percent(heap)));
  size_t gained = heap->watched.count - MINIMUM(heap->watched.count, heap->live_watched_count);
  if (!(gained && has_many_finalizers(heap)) && !heap->has_finalizers_due) return false;
  // This runs once for each minor collection, which comes after about one allowance. Waiting for
  // the whole of it would often mean waiting for a second.
  if (!heap->settings.is_generational) return heap->allocated_bytes >= allowance / 2;
  return paced_bytes(heap) + gained * FINALIZER_BYTES >= heap->live_bytes + allowance;
}

static size_t major_patience_bytes(const Heap *heap) {
  if (runtime.options.stress & STRESS_LIFETIME) return 0;
  if (heap->is_stressed) return paced_bytes(heap) / 2;
  return heap->patience * without_zones(heap, heap->major_at_bytes);
}

static void adjust_patience(Heap *heap) {
  if (heap->bytes >= MAXIMUM(heap->grown_to_bytes / 2 * 3, LEAST_SPIKE_BYTES)) {
    heap->grown_to_bytes = heap->bytes;
    heap->patience = PATIENCE_AFTER_GROWTH;
  } else {
    heap->grown_to_bytes = MINIMUM(heap->grown_to_bytes, heap->bytes);
    heap->patience = MINIMUM(heap->patience * PATIENCE_MULTIPLIER, MAJOR_WITHIN_HEAP_SIZES);
  }
}

// Code ages by major collections. A small heap with little spare has many more of them, which must
// not make its code seem older.
static bool is_early_for_want_of_spare(const Heap *heap) {
  return MAXIMUM(heap->spare_bytes, heap->live_bytes) < LEAST_MAJOR_GROWTH_BYTES &&
         heap->unreviewed_bytes < (size_t)MAJOR_WITHIN_HEAP_SIZES * LEAST_MAJOR_GROWTH_BYTES;
}

static bool memory_needs_major(const Heap *heap) {
  return paced_bytes(heap) >= heap->major_at_bytes ||
         heap->allocated_bytes >= major_patience_bytes(heap) || lasting_strings_need_major(heap);
}

// A larger nursery lets more die young, until the survivors make the pause too long.
static void resize_nursery(Heap *heap, size_t traced_bytes) {
  size_t size = heap->nursery_bytes;
  if (traced_bytes > MINOR_WORK_BYTES && size > SMALL_NURSERY_BYTES) {
    size /= 2;
  } else if (traced_bytes < MINOR_WORK_BYTES / 2 || size < SMALL_NURSERY_BYTES) {
    size *= 2;
  }
  size_t usual = MINIMUM(MAXIMUM(heap->bytes / 2, heap->spare_bytes), USUAL_NURSERY_BYTES);
  size_t wanted = MAXIMUM(percent_of(heap->bytes, heap->settings.minor_percent), usual);
  heap->nursery_bytes = MINIMUM(size, MINIMUM(wanted, LARGEST_NURSERY_BYTES));
}

void collector_open(Heap *heap) {
  heap->is_stressed = runtime.options.stress & (STRESS_GC | STRESS_LIFETIME);
  if (runtime.options.stress & STRESS_ALLOCATION) refusal_stress_rest(heap);
  heap->settings = (CollectorSettings){.pause_percent = DIALECT_PAUSE_PERCENT,
                                       .step_percent = DIALECT_STEP_PERCENT,
                                       .step_size = DIALECT_STEP_SIZE,
                                       .minor_percent = 20,
                                       .major_percent = DIALECT_MAJOR_PERCENT,
                                       .back_to_minor_percent = 50};
  heap->patience = MAJOR_WITHIN_HEAP_SIZES;
  heap->nursery_bytes = MINIMUM(heap->spare_bytes, FIRST_NURSERY_BYTES);
  collector_heed_limit(heap);
}

void collector_heed_limit(Heap *heap) {
  if (heap->phase != PHASE_IDLE) return;
  schedule_major(heap);
  schedule_step(heap);
}

void heap_expect_survival(Isolate *isolate) {
  Heap *heap = isolate->heap;
  if (heap->phase != PHASE_IDLE) return;
  heap->nursery_bytes = MAXIMUM(heap->nursery_bytes, MINIMUM(heap->bytes, USUAL_NURSERY_BYTES));
  schedule_major(heap);
  schedule_step(heap);
}

// ---- Collections ----

// Machine code pays for removed objects in advance, and `charges_left` is what it has not used.
static size_t removed_object_bytes(const Heap *heap) {
  return heap->removed_bytes - (size_t)heap->isolate->charges_left;
}

// Removed objects never escape, so had they been made, this collection would have freed them.
static void forget_removed_objects(Heap *heap) {
  heap->removed_bytes -= removed_object_bytes(heap);
}

static void collect_young(Heap *heap, lua_State *running) {
  heap->is_minor = true;
  heap->work_bytes = heap->stack_bytes = 0;
  tenure_choose(heap);
  mark_finish(heap, running);
  heap->is_minor = false;
  tenure_learn(heap, sweep_young(heap));
  heap->isolate->harmless_marks = MARK_OLD | MARK_SHARED;
  counter_increment(COUNTER_GC_MINOR);
  spare_note_minor(heap);
  // Promoting early saves tracing everything twice, and that is not to be spent on more memory.
  size_t traced_bytes = heap->work_bytes - heap->stack_bytes;
  resize_nursery(heap, heap->survivor_marks & MARK_AGED ? 2 * traced_bytes : traced_bytes);
  forget_removed_objects(heap);
}

// It `is_requested` by the program, or for an allocation that has failed; or else by the pace.
static void begin_major(Heap *heap, lua_State *running, bool is_requested) {
  heap->phase = PHASE_MARKING;
  heap->ages_code = true;
  heap->isolate->harmless_marks = 0;
  heap->born_while_sweeping_bytes = heap->tenure.aged_count = 0;
  heap->remembered.count = 0;
  heap->remembered_overflowed = false;
  owners_begin_major(heap);
  interned_begin_major(heap);
  lasting_strings_begin_major(heap);
  copies_begin_major(heap, is_requested);
  mark_roots(heap, running);
}

static void end_major(Heap *heap) {
  heap->phase = PHASE_IDLE;
  ObjectList *lists[] = {&heap->gray, &heap->weak, &heap->open_upvalues, &heap->doubtful_tables};
  for (size_t i = 0; i < COUNT_OF(lists); i++) {
    if (lists[i]->capacity > KEPT_LIST_CAPACITY) list_free(heap, lists[i]);
  }
  list_trim(heap, &heap->remembered, heap->remembered.count);
  list_trim(heap, &heap->watched, heap->watched.count);
  list_trim(heap, &heap->finalizable, (size_t)heap->finalizable.count + heap->watched.count);
  adjust_patience(heap);
  schedule_major(heap);
  forget_removed_objects(heap);
  counter_increment(COUNTER_GC_MAJOR);
  if (heap->ages_code) {
    heap->unreviewed_bytes = 0;
    isolate_interrupt(heap->isolate, INTERRUPT_REVIEW);
  }
  assert(!heap->is_stressed || !heap_verify(heap->isolate));
}

// Returns true if that finished it.
static bool advance_major(Heap *heap, lua_State *running, size_t budget_bytes) {
  heap->work_bytes = 0;
  if (heap->phase == PHASE_MARKING) {
    if (!mark_some(heap, budget_bytes)) return false;
    heap->stack_bytes = 0;
    mark_finish(heap, running);
    usage_note_peak(heap);
    owners_drop_unmet(heap);
    interned_drop_unmet(heap);
    deposit_trim(heap);
    sweep_begin(heap);
    heap->phase = PHASE_SWEEPING;
    heap->isolate->harmless_marks = MARK_OLD | MARK_SHARED;
  }
  if (!sweep_some(heap, budget_bytes)) return false;
  end_major(heap);
  return true;
}

// Does the work for that much allocation. Returns true if a major collection ended.
static bool step(Heap *heap, lua_State *running, size_t allocated_bytes) {
  if (heap->phase == PHASE_SWEEPING) heap->born_while_sweeping_bytes += allocated_since_step(heap);
  if (heap->phase != PHASE_IDLE) {
    return advance_major(heap, running, work_for(heap, MAXIMUM(allocated_bytes, step_bytes(heap))));
  }
  heap_touch_thread(running);
  if (UNLIKELY(heap->remembered_overflowed)) {
    begin_major(heap, running, false);
    return false;
  }
  collect_young(heap, running);
  heap->allocated_bytes += allocated_bytes;
  heap->unreviewed_bytes += allocated_bytes;
  spare_trim_if_due(heap, allocated_bytes);
  if (memory_needs_major(heap)) {
    begin_major(heap, running, false);
    heap->ages_code = !is_early_for_want_of_spare(heap);
  } else if (finalizers_need_major(heap)) {
    begin_major(heap, running, false);
    // Code ages by major collections, and these can come thousands of times a second.
    heap->ages_code = heap->unreviewed_bytes >= major_patience_bytes(heap);
  }
  return false;
}

bool heap_step(lua_State *running) {
  Heap *heap = running->isolate->heap;
  AND_RELAXED(running->isolate->interrupts, ~(uint32_t)INTERRUPT_COLLECT);
  if (refusal_stress_is_on(heap)) refusal_stress_count_again(heap);
  heap->has_changed_values = types_make_pending(heap);
  if (heap->table_to_map) heap->has_changed_values |= vacancies_map_if_due(heap->table_to_map);
  heap->table_to_map = NULL;
  if (heap->bytes >= heap->step_at_bytes && !heap->settings.is_stopped &&
      !step_is_premature(heap)) {
    step(heap, running, allocated_since_step(heap));
    schedule_step(heap);
  }
  return heap->has_changed_values;
}

static void unmark(Heap *heap, Object *object) {
  (void)heap;
  object->marks &= ~MARK_REACHED;
  object->rare_marks &= ~RARE_MARK_PENDING;
  if (object->kind == KIND_TABLE) ((Table *)object)->heap_flags &= ~TABLE_IS_WEAK;
}

void heap_collect(lua_State *running) {
  Heap *heap = running->isolate->heap;
  if (heap->is_closing) return;
  if (heap->phase == PHASE_MARKING) {
    // The marking under way is thrown out, because what it has reached may have died since.
    dead_keys_forget(heap);
    pages_visit(heap, MARK_REACHED, unmark);
    heap->gray.count = heap->weak.count = heap->open_upvalues.count = 0;
    heap->gray_overflowed = heap->weak_overflowed = false;
  } else if (heap->phase == PHASE_SWEEPING) {
    advance_major(heap, running, SIZE_MAX);
  }
  begin_major(heap, running, true);
  heap->has_run_while_marking = false;
  advance_major(heap, running, SIZE_MAX);
  pages_release_empty(heap, SIZE_MAX);
  spare_trim_if_due(heap, SIZE_MAX);
  schedule_step(heap);
  if (refusal_stress_is_on(heap)) refusal_stress_rest(heap);
}

lua_State *heap_threads(lua_State *running) {
  Heap *heap = running->isolate->heap;
  if (heap->phase == PHASE_SWEEPING) {
    advance_major(heap, running, SIZE_MAX);
    schedule_step(heap);
  }
  return heap->threads;
}

// ---- lua_gc() ----

CollectorSettings *heap_collector_settings(const Isolate *isolate) {
  return &isolate->heap->settings;
}

void heap_set_collector_settings(Isolate *isolate, CollectorSettings settings) {
  isolate->heap->settings = settings;
  collector_heed_limit(isolate->heap);
}

void heap_set_stopped(Isolate *isolate, bool is_stopped) {
  isolate->heap->settings.is_stopped = is_stopped || isolate->heap->is_closing;
}

bool heap_step_for_host(lua_State *running, size_t claimed_bytes) {
  Heap *heap = running->isolate->heap;
  claimed_bytes = MINIMUM(claimed_bytes, (size_t)1 << STEP_SIZE_LOG_LIMIT);
  if (heap->is_closing) return false;
  if (heap->phase == PHASE_IDLE && heap->settings.is_generational) {
    heap->step_at_bytes -= MINIMUM(heap->step_at_bytes, claimed_bytes);
    if (claimed_bytes && heap->bytes < heap->step_at_bytes) return false;
    step(heap, running, claimed_bytes + MAXIMUM(allocated_since_step(heap), heap->nursery_bytes));
    if (heap->phase == PHASE_IDLE) {
      schedule_step(heap);
      return false;
    }
  } else if (heap->phase == PHASE_IDLE) {
    heap->stepped_bytes += claimed_bytes;
    if (claimed_bytes && paced_bytes(heap) + heap->stepped_bytes < heap->major_at_bytes)
      return false;
    begin_major(heap, running, true);
  }
  // A generational step is a whole collection to a program, so a small heap finishes its own.
  if (heap->settings.is_generational)
    claimed_bytes += FIRST_NURSERY_BYTES * (heap->is_stressed ? 16 : 1);
  bool has_ended = step(heap, running, claimed_bytes);
  schedule_step(heap);
  return has_ended;
}

// Programs expect the count to come back once their objects are gone, whatever the VM has cached.
// The bytes of a host's strings are the host's.
size_t heap_counted_bytes(const Isolate *isolate) {
  Heap *heap = isolate->heap;
  size_t used_bytes = heap->bytes - pages_free_cell_bytes(heap) + removed_object_bytes(heap);
  return used_bytes - MINIMUM(heap->type_bytes + heap->host_string_bytes, used_bytes);
}
