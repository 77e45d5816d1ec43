// The protocol of readers.h. Each stop of the readers ends an *epoch*. A reader that a stop has
// interrupted stays interrupted until it next reads, so later stops pass it by. Hence an idle
// isolate costs writers nothing, and needs no count on a zone that was made after it last read.
#include "heap/readers.h"

#include <time.h>

#include "base/counters.h"
#include "base/memory.h"
#include "heap/private.h"
#include "heap/shared_types.h"
#include "heap/zones.h"
#include "platform/cancellation.h"
#include "platform/process.h"

// A running reader reaches a safepoint within this many looks. One that does not is in a long
// operation, or needs the processor that the writer is on.
enum { LOOKS_BEFORE_SLEEP = 2000, SLEEP_NANOSECONDS = 10000 };

// ---- Stopping. The caller holds LOCK_READERS. ----

static bool is_active(const Reader *reader) {
  return reader && reader->epoch == runtime.sharing.epoch;
}

static bool fence_all_threads(void) {
  Sharing *sharing = &runtime.sharing;
  sharing->can_interrupt = sharing->can_interrupt || process_prepare_fence();
  return sharing->can_interrupt && process_fence();
}

static void wait_for(const Isolate *isolate) {
  WITHOUT_CANCELLATION;
  for (size_t looks = 0; LOAD_ACQUIRE(isolate->is_reading); looks++) {
    if (looks >= LOOKS_BEFORE_SLEEP) nanosleep(&(struct timespec){0, SLEEP_NANOSECONDS}, NULL);
  }
}

static bool stop_all(const Isolate *writer) {
  Sharing *sharing = &runtime.sharing;
  size_t other_count = 0;
  for (const Reader *reader = sharing->readers; is_active(reader); reader = reader->next) {
    isolate_interrupt(reader->isolate, INTERRUPT_SHARED);
    other_count += reader->isolate != writer;
  }
  if (other_count) {
    if (!fence_all_threads()) return false;
    counter_add(COUNTER_SHARED_INTERRUPTS, other_count);
  }
  for (const Reader *reader = sharing->readers; is_active(reader); reader = reader->next) {
    wait_for(reader->isolate);
  }
  STORE_RELAXED(sharing->epoch, sharing->epoch + 1);
  shared_l1_free_backlog();
  return true;
}

// ---- Grace periods. The caller holds LOCK_READERS, and is not reading. ----

// After the fence, a reader that is not seen reading can only find the caches that replaced the
// batch. The same goes for one that is not active, since it must take the lock before it reads.
// Returns false if the system refuses the fence; then each reader must report for itself.
static bool begin_grace_period(const Isolate *isolate) {
  Reader *readers = runtime.sharing.readers;
  bool has_others = is_active(readers) && (readers->isolate != isolate || is_active(readers->next));
  shared_l1_close_batch();
  bool is_fenced = !has_others || fence_all_threads();
  for (Reader *reader = readers; is_active(reader); reader = reader->next) {
    reader->is_awaited = is_fenced ? LOAD_ACQUIRE(reader->isolate->is_reading) : true;
    if (!reader->is_awaited) continue;
    isolate_interrupt(reader->isolate, INTERRUPT_SHARED);
    if (reader->isolate != isolate) counter_increment(COUNTER_SHARED_INTERRUPTS);
  }
  return is_fenced;
}

// An awaited reader may have stopped reading before it saw its interrupt, so this looks at all.
static bool has_grace_period_ended(const Isolate *isolate) {
  bool has_ended = true;
  for (Reader *reader = runtime.sharing.readers; is_active(reader); reader = reader->next) {
    if (!reader->is_awaited) continue;
    reader->is_awaited = runtime.sharing.is_batch_fenced ? LOAD_ACQUIRE(reader->isolate->is_reading)
                                                         : reader->isolate != isolate;
    has_ended = has_ended && !reader->is_awaited;
  }
  return has_ended;
}

static void free_batch_if_safe(const Isolate *isolate) {
  if (!runtime.sharing.batch || !has_grace_period_ended(isolate)) return;
  shared_l1_free_batch();
  counter_increment(COUNTER_SHARED_GRACE_PERIODS);
}

static void report_quiescent(const Isolate *isolate) {
  Sharing *sharing = &runtime.sharing;
  free_batch_if_safe(isolate);
  if (sharing->batch || !shared_l1_backlog_needs_attention()) return;
  sharing->is_batch_fenced = begin_grace_period(isolate);
  free_batch_if_safe(isolate);
}

// ---- Going on ----

static void unlink_reader(const Reader *reader) {
  if (!reader->link) return;
  *reader->link = reader->next;
  if (reader->next) reader->next->link = reader->link;
}

// Turns the counts that patches have lent to the isolate into ordinary ones, which its collector
// will drop if it meets nothing of those zones. Out of memory, the rest stay lent until the next
// time.
static void adopt_loans(Isolate *isolate, PointerList *loans) {
  for (; loans->count; loans->count--) {
    Zone *zone = loans->items[loans->count - 1];
    if (!heap_hold_owner(isolate, &zone->owner)) return;
    zone_release(zone);
  }
  pointer_list_free(loans);
}

// Gives up LOCK_READERS.
static void go_on(Isolate *isolate) {
  Sharing *sharing = &runtime.sharing;
  Reader *reader = isolate->reader;
  unlink_reader(reader);
  reader->next = sharing->readers;
  reader->link = &sharing->readers;
  if (reader->next) reader->next->link = &reader->next;
  sharing->readers = reader;
  reader->epoch = sharing->epoch;
  reader->is_awaited = false;
  AND_RELAXED(isolate->interrupts, ~(uint32_t)INTERRUPT_SHARED);
  STORE_RELAXED(isolate->is_reading, true);
  runtime_unlock(LOCK_READERS);

  // No patch can add a name now, since the isolate is reading.
  if (reader->patched_name_count != sharing->patched_name_count) {
    types_forget_patched_names(isolate->heap, reader->patched_name_count);
    reader->patched_name_count = sharing->patched_name_count;
  }
  adopt_loans(isolate, &reader->loans);
}

COLD void reader_answer(Isolate *isolate) {
  reader_stop(isolate);
  runtime_lock(LOCK_READERS);
  report_quiescent(isolate);
  // If the stop fails, the backlog stays, and shared types get no larger caches.
  if (shared_l1_backlog_is_full() && stop_all(isolate)) {
    counter_increment(COUNTER_SHARED_BACKLOG_STOPS);
  }
  go_on(isolate);
}

COLD void reader_start_slowly(Isolate *isolate) {
  if (LOAD_RELAXED(isolate->interrupts) & INTERRUPT_SHARED) reader_answer(isolate);
  reader_wake(isolate);
}

bool reader_join(Isolate *isolate) {
  assert(isolate->is_reading);
  if (isolate->reader) return true;
  isolate->reader = memory_allocate(MEMORY_SHARED, sizeof(Reader));
  if (!isolate->reader) return false;
  isolate->reader->isolate = isolate;
  reader_answer(isolate);
  return true;
}

void reader_close(Isolate *isolate) {
  Reader *reader = isolate->reader;
  if (!reader) return;
  reader_stop(isolate);
  runtime_lock(LOCK_READERS);
  unlink_reader(reader);
  report_quiescent(isolate);
  if (!runtime.sharing.readers) shared_l1_free_backlog();
  runtime_unlock(LOCK_READERS);
  for (size_t i = 0; i < reader->loans.count; i++) zone_release(reader->loans.items[i]);
  pointer_list_free(&reader->loans);
  memory_free(MEMORY_SHARED, reader, sizeof *reader);
}

// ---- Writers ----

bool readers_stop(Isolate *writer) {
  reader_stop(writer);
  runtime_lock(LOCK_READERS);
  if (!stop_all(writer)) {
    go_on(writer);
    return false;
  }
  // The writer itself may read, since no other can start while it holds the lock.
  STORE_RELAXED(writer->is_reading, true);
  return true;
}

void readers_resume(Isolate *writer) { go_on(writer); }

bool readers_lend(Zone *zone) {
  Reader *reader = runtime.sharing.readers;
  for (; reader && reader->epoch >= zone->first_unlent_epoch; reader = reader->next) {
    if (!pointer_list_reserve(&reader->loans)) return false;
    owner_retain(&zone->owner);
    reader->loans.items[reader->loans.count++] = zone;
  }
  zone->first_unlent_epoch = runtime.sharing.epoch;
  return true;
}
