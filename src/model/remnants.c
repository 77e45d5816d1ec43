// The bookkeeping of remnants.h. Each remnant counts its holders, so freeing one takes no search.
#include "model/remnants.h"

#include "base/counters.h"
#include "base/memory.h"
#include "model/code_space.h"
#include "model/inheritance.h"
#include "model/retirement.h"
#include "model/runtime.h"
#include "platform/process.h"

// Isolates that went to sleep at many different times could otherwise keep a copy of the process's
// code for each of those times.
enum { REMNANTS_LIMIT_BYTES = 32 << 20 };

typedef struct Remnant {
  struct Remnant *older;
  Era first_era;  // in which it may have been used
  Era last_era;
  Code *code;
  size_t size_bytes;  // of this record
  size_t holder_count;
  size_t shape_count;
  uint16_t shape_ids[];  // each with a count
} Remnant;

static Remnants *const remnants = &runtime.remnants;

// ---- Remnants ----

static size_t kept_bytes(const Remnant *remnant) {
  size_t size_bytes = remnant->size_bytes;
  for (const Code *code = remnant->code; code; code = code->older) {
    size_bytes += code->size_bytes + code->metadata_bytes;
  }
  return size_bytes;
}

static void free_first(Remnant **link) {
  Remnant *remnant = *link;
  *link = remnant->older;
  remnants->kept_bytes -= kept_bytes(remnant);
  code_free_all(remnant->code);
  for (size_t i = 0; i < remnant->shape_count; i++) shape_id_release(remnant->shape_ids[i]);
  memory_free(MEMORY_CODE, remnant, remnant->size_bytes);
  counter_increment(COUNTER_JIT_REMNANTS_FREED);
}

// The list is in the order of `last_era`, so those that an isolate may hold are at its start.
static bool has_outlasted(const Remnant *remnant, Era era) {
  return remnant && remnant->last_era >= era;
}

// Lets go of what the isolate holds among the remnants that were made before `end`.
static void release_before(const Isolate *isolate, Era end) {
  const Presence *presence = &isolate->presence;
  for (Remnant **link = &remnants->newest; has_outlasted(*link, presence->first_era);) {
    Remnant *remnant = *link;
    bool is_released = remnant->last_era < end && remnant->first_era <= presence->last_era;
    if (is_released && --remnant->holder_count == 0) {
      free_first(link);
    } else {
      link = &remnant->older;
    }
  }
}

// ---- Isolates ----

static void unlink_isolate(const Isolate *isolate) {
  const Presence *presence = &isolate->presence;
  *presence->link = presence->next;
  if (presence->next) presence->next->presence.link = presence->link;
  remnants->awake_count -= presence->last_era == ERA_NEVER;
}

static void link_isolate(Isolate *isolate, Era last_era) {
  Presence *presence = &isolate->presence;
  Isolate **first = last_era == ERA_NEVER ? &remnants->awake : &remnants->asleep;
  presence->last_era = last_era;
  presence->link = first;
  presence->next = *first;
  if (presence->next) presence->next->presence.link = &presence->next;
  *first = isolate;
  remnants->awake_count += last_era == ERA_NEVER;
}

void remnants_join(Isolate *isolate) {
  runtime_lock(LOCK_REMNANTS);
  isolate->presence.first_era = remnants->era;
  link_isolate(isolate, ERA_NEVER);
  runtime_unlock(LOCK_REMNANTS);
}

void remnants_leave(Isolate *isolate) {
  runtime_lock(LOCK_REMNANTS);
  release_before(isolate, ERA_NEVER);
  unlink_isolate(isolate);
  runtime_unlock(LOCK_REMNANTS);
}

void remnants_interrupt_all(uint32_t reasons) {
  runtime_lock(LOCK_REMNANTS);
  Isolate *lists[] = {remnants->awake, remnants->asleep};
  for (size_t i = 0; i < COUNT_OF(lists); i++) {
    for (Isolate *each = lists[i]; each; each = each->presence.next)
      isolate_interrupt(each, reasons);
  }
  runtime_unlock(LOCK_REMNANTS);
}

// Its interval is open again, so it holds what came and went while it slept too. That keeps the
// interval in one piece, and lasts only until its next safepoint.
void remnants_wake(Isolate *isolate) {
  runtime_lock(LOCK_REMNANTS);
  AND_RELAXED(isolate->interrupts, ~(uint32_t)INTERRUPT_ASLEEP);
  Era slept_after = isolate->presence.last_era;
  if (slept_after != ERA_NEVER) {
    for (Remnant *remnant = remnants->newest; has_outlasted(remnant, slept_after);
         remnant = remnant->older) {
      remnant->holder_count += remnant->first_era > slept_after;
    }
    unlink_isolate(isolate);
    link_isolate(isolate, ERA_NEVER);
    STORE_RELAXED(remnants->is_awaiting, true);
  }
  runtime_unlock(LOCK_REMNANTS);
}

// ---- Catching up ----

static bool inherit(InternedSet *heir, const Remnant *remnant) {
  return inherit_shape_ids(heir, remnant->shape_ids, remnant->shape_count) &&
         inherit_from_code(heir, remnant->code);
}

// Returns how many there are. `ranges` may be NULL.
static size_t list_ranges(Era first_era, CodeRange *ranges) {
  size_t count = 0;
  for (const Remnant *remnant = remnants->newest; has_outlasted(remnant, first_era);
       remnant = remnant->older) {
    for (const Code *code = remnant->code; code; code = code->older, count++) {
      if (ranges) ranges[count] = (CodeRange){code->offset, code->size_bytes};
    }
  }
  return count;
}

static bool find_arrears(Era first_era, InternedSet *heir, Arrears *arrears) {
  for (const Remnant *remnant = remnants->newest; has_outlasted(remnant, first_era);
       remnant = remnant->older) {
    if (!inherit(heir, remnant)) return false;
    remnants_count_steps(1 + remnant->shape_count);
  }
  *arrears = (Arrears){.end = remnants->era, .range_count = list_ranges(first_era, NULL)};
  if (!arrears->range_count) return true;
  arrears->ranges = memory_allocate(MEMORY_SCRATCH, arrears->range_count * sizeof(CodeRange));
  return arrears->ranges && list_ranges(first_era, arrears->ranges);
}

bool remnants_begin_catching_up(Isolate *isolate, InternedSet *heir, Arrears *arrears) {
  runtime_lock(LOCK_REMNANTS);
  assert(isolate->is_reading && remnants_is_awake(isolate));
  bool is_found = find_arrears(isolate->presence.first_era, heir, arrears);
  runtime_unlock(LOCK_REMNANTS);
  return is_found;
}

void remnants_end_catching_up(Isolate *isolate, Arrears *arrears) {
  memory_free(MEMORY_SCRATCH, arrears->ranges, arrears->range_count * sizeof(CodeRange));
  runtime_lock(LOCK_REMNANTS);
  release_before(isolate, arrears->end);
  isolate->presence.first_era = arrears->end;
  runtime_unlock(LOCK_REMNANTS);
}

// ---- Inspections ----

static bool seems_idle(const Isolate *isolate) {
  return LOAD_RELAXED(isolate->interrupts) & INTERRUPT_REMNANTS &&
         !LOAD_RELAXED(isolate->is_reading);
}

// If the system refuses the fence they all stay awake, and the limit on remnants is reached sooner.
static void put_idle_isolates_asleep(void) {
  bool has_idle = false;
  for (Isolate *isolate = remnants->awake; isolate; isolate = isolate->presence.next) {
    if (!seems_idle(isolate)) continue;
    isolate_interrupt(isolate, INTERRUPT_ASLEEP);
    has_idle = true;
  }
  remnants_count_steps(remnants->awake_count);
  if (!has_idle || !(process_fence() || (process_prepare_fence() && process_fence()))) return;
  for (Isolate *isolate = remnants->awake, *next; isolate; isolate = next) {
    next = isolate->presence.next;
    // Only remnants_wake() clears this interrupt, and it is waiting for the lock if it has begun.
    bool will_wake = LOAD_RELAXED(isolate->interrupts) & INTERRUPT_ASLEEP;
    if (!will_wake || LOAD_ACQUIRE(isolate->is_reading)) continue;
    unlink_isolate(isolate);
    link_isolate(isolate, remnants->era);
    counter_increment(COUNTER_JIT_SLEEPERS);
  }
}

bool remnants_begin_inspection(Era era) {
  runtime_lock(LOCK_REMNANTS);
  if (era <= remnants->era) {
    runtime_unlock(LOCK_REMNANTS);
    return false;
  }
  if (remnants->is_awaiting) put_idle_isolates_asleep();
  remnants->previous_era = remnants->era;
  STORE_RELEASE(remnants->era, era);
  return true;
}

// Those asleep are listed in the order in which they fell asleep, the latest first.
static size_t count_holders(Era first_era) {
  size_t asleep_count = 0;
  for (const Isolate *isolate = remnants->asleep;
       isolate && isolate->presence.last_era >= first_era; isolate = isolate->presence.next) {
    asleep_count++;
  }
  remnants_count_steps(asleep_count);
  return remnants->awake_count + asleep_count;
}

bool remnants_take_from(FunctionInfo *info) {
  Bytecode *bytecode = info->bytecode;
  size_t size_bytes = sizeof(Remnant) + bytecode_named_shape_limit(bytecode) * sizeof(uint16_t);
  bool may_take = remnants->kept_bytes < REMNANTS_LIMIT_BYTES && !code_space_is_denied();
  Remnant *remnant = may_take ? memory_allocate(MEMORY_CODE, size_bytes) : NULL;
  if (!remnant) return false;
  *remnant = (Remnant){.older = remnants->newest,
                       .first_era = bytecode->feedback_age.first_era,
                       .last_era = remnants->previous_era,
                       .code = function_take_code(info),
                       .size_bytes = size_bytes,
                       .holder_count = count_holders(bytecode->feedback_age.first_era)};
  remnant->shape_count = bytecode_take_feedback(bytecode, remnant->shape_ids);
  bytecode->feedback_age.first_era = remnants->era;
  remnants->kept_bytes += kept_bytes(remnant);
  remnants->newest = remnant;
  STORE_RELAXED(remnants->is_awaiting, true);
  return true;
}

// Returns whether there are any.
static bool interrupt_holders(void) {
  bool has_holders = false;
  for (Isolate *isolate = remnants->awake; isolate; isolate = isolate->presence.next) {
    if (!has_outlasted(remnants->newest, isolate->presence.first_era)) continue;
    isolate_interrupt(isolate, INTERRUPT_REMNANTS);
    has_holders = true;
  }
  return has_holders;
}

void remnants_end_inspection(void) {
  for (Remnant **link = &remnants->newest; has_outlasted(*link, remnants->previous_era);) {
    if ((*link)->holder_count) {
      link = &(*link)->older;
    } else {
      free_first(link);
    }
  }
  if (remnants->is_awaiting) STORE_RELAXED(remnants->is_awaiting, interrupt_holders());
  runtime_unlock(LOCK_REMNANTS);
}

void remnants_count_steps(size_t count) { ADD_RELAXED(remnants->step_count, count); }

size_t remnants_take_steps(void) { return EXCHANGE_RELAXED(remnants->step_count, 0); }

void remnants_continue_in_child(void) {
  for (Isolate *isolate = remnants->awake; isolate; isolate = isolate->presence.next) {
    isolate->is_reading = false;
  }
}
