// An isolate is one lua_newstate with its coroutines. One thread runs it at a time, not always the
// same one. A few process-wide records point to an isolate, so as to raise its interrupts or charge
// its meter, and it withdraws them when it closes; nothing process-wide points to its objects.
//
// Machine code is shared by all isolates, so it cannot hold the address of any. It finds the
// running one through a root register, which points into it at a distance that suits the processor.
// ISOLATE_FIELDS lists the fields that machine code may reach, and yields their members, their ids
// and their offsets. The rest of the struct is for C alone, and is grouped by the module that owns
// it.
#pragma once

#include <pthread.h>

#include "model/era.h"
#include "model/lookup_cache.h"
#include "model/table.h"
#include "model/thread.h"

// Why the running code should call vm_handle_interrupts(). Both tiers poll at calls and loop edges.
enum {
  INTERRUPT_COLLECT = 1 << 0,    // the heap has used up its allowance
  INTERRUPT_FINALIZE = 1 << 1,   // finalizers are queued
  INTERRUPT_HOOK = 1 << 2,       // some thread's hook has been set since the last poll
  INTERRUPT_REVIEW = 1 << 3,     // a full collection has ended; see vm/review.h
  INTERRUPT_SAMPLE = 1 << 4,     // the profiler wants to see the stack
  INTERRUPT_SHARED = 1 << 5,     // shared tables are changing; see heap/readers.h
  INTERRUPT_LIMITS = 1 << 6,     // it is time to look at the clock; see vm/limits.h
  INTERRUPT_STOP = 1 << 7,       // the host wants the call stopped
  INTERRUPT_WAKE = 1 << 8,       // its wait on a channel is over; running code never sees this
  INTERRUPT_SHRINK = 1 << 9,     // some thread's stack is much larger than it needs
  INTERRUPT_REMNANTS = 1 << 10,  // feedback has been forgotten; see model/remnants.h
  INTERRUPT_ASLEEP = 1 << 11,    // it may have been put asleep there, and must wake before it runs
  INTERRUPT_SLICE = 1 << 12,     // a time slice is over; see vm/slices.h
  INTERRUPT_CALLED_BACK = 1 << 13,  // see vm/jit/foreign_calls.h; Lua code never sees this
  INTERRUPT_DEBUGGER = 1 << 14,     // see debugger/agent.h
  INTERRUPT_PROFILE = 1 << 15,      // one has started or stopped; see vm/profile/code_switch.h
};

enum {
  INTERRUPTS_AFTER_FOREIGN_CALL = INTERRUPT_SHARED | INTERRUPT_ASLEEP | INTERRUPT_CALLED_BACK
};

// A table that the interpreter made lately, kept to learn what its constructor should allocate.
// Every collection forgets these.
typedef struct ConstructorSample {
  const struct Feedback *site;
  Table *table;
} ConstructorSample;

enum { CONSTRUCTOR_SAMPLE_COUNT = 16 };

typedef FreeCell *FreeCellLists[SMALL_CLASS_COUNT];
typedef Table *TypeMetatables[LUA_NUMTYPES];

// The hottest come first. A "root" is a field from which the collector starts to mark.
// clang-format off
#define ISOLATE_FIELDS(X) \
  X(INTERRUPTS,       uint32_t,       interrupts)       /* set atomically, from any thread */ \
  X(REQUESTED_STEP,   int32_t,        requested_step)   /* see Step */ \
  X(CODE_SPACE,       char *,         code_space)       /* what offsets of code count from */ \
  X(NEXT_THREAD,      lua_State *,    next_thread)      /* see Step */ \
  X(FREE_CELLS,       FreeCellLists,  free_cells)       /* see FreeCell */ \
  X(METATABLES,       TypeMetatables, metatables)       /* a root; by public type */ \
  X(IS_READING,       bool,           is_reading)       /* see heap/readers.h */ \
  X(HARMLESS_MARKS,   uint8_t,        harmless_marks)   /* of objects that need no barrier */ \
  X(IS_IN_TYPED_CALL, bool,           is_in_typed_call) /* for assertions */ \
  X(CHARGES_LEFT,     int32_t,        charges_left)     /* see IR_CHARGE */ \
  X(GLOBALS,          Value,          globals)          /* a root; the _ENV of shared functions */ \
  X(TYPED_ERROR,      String *,       typed_error)      /* a root, until it is thrown */ \
  X(STRESS_POINTS,    uint32_t,       stress_points)    /* passed so far, under --stress=deopt */ \
  X(FOREIGN_EXIT,     uint32_t,       foreign_exit)     /* see vm/jit/foreign_calls.h */ \
  X(FOREIGN_WORDS,    const uint64_t *, foreign_words)  /* likewise */ \
  X(FOREIGN_CODE,     struct Code *,  foreign_code)     /* likewise */ \
  X(FOREIGN_BASE,     Value *,        foreign_base)     /* likewise */ \
  X(FOREIGN_THREAD,   lua_State *,    foreign_thread)   /* likewise */ \
  X(FOREIGN_ERRNO,    int32_t,        foreign_errno)    /* see vm/foreign/calls.h */ \
  X(FOREIGN_STATE,    Table *,        foreign_state)    /* a root; see vm/foreign/state.h */ \
  X(PROBE_COUNTS,     uint64_t *,     probe_counts)     /* for coverage; see probes.h */
// clang-format on

// vm/tiering.c decides from these when the interpreter takes its next sample.
typedef struct IsolateTiering {
  int32_t budget;  // calls and loop iterations until then
  uint32_t seed;   // of the generator that varies the budget
} IsolateTiering;

// What the standard libraries keep for each isolate.
typedef struct IsolateLibraries {
  uint64_t random_state[4];
  int64_t zone_read_at;        // see lib/local_time.h
  uint32_t patterns_seen[16];  // hashes of computed patterns that are not yet shared
  uint32_t pattern_misses;
  bool has_chosen_seed;  // the program has given `math.randomseed` one
  bool is_sandboxed;
} IsolateLibraries;

// vm/limits.c times calls with these. All are in nanoseconds.
typedef struct IsolateClock {
  int64_t limit;  // how long a call may run, or 0
  int64_t limit_set_at;
  int64_t looked_at;         // when the clock was last read
  int64_t interrupted_at;    // when the host's last request to stop was noticed
  int64_t cpu_limit;         // how much processor time a call may use, or 0
  int64_t cpu_limit_set_at;  // a reading of the meter
  bool has_slices;           // some thread has been given a time slice
} IsolateClock;

// What vm/meter.c knows of the processor time of one system thread. All are in nanoseconds.
typedef struct ThreadClock {
  const void *running;  // the isolate whose stint it is in, or NULL; only ever compared
  int64_t mark;         // the reading up to which time has been handed out
  int64_t answer;       // the kernel's last
  int64_t asked_at;     // by the monotonic clock
  int64_t turned_at;    // when it last entered or left an outermost stint, likewise
  int64_t presumed;  // how long it has been taken to run since the answer, in short stints and gaps
  int64_t guessed;   // the part of that which has been handed out
  int64_t patience;  // how old the answer may be when an outermost stint begins
  uint32_t fork_depth;  // the runtime's, at that time
  bool is_wary;
} ThreadClock;

// vm/meter.c's.
typedef struct IsolateMeter {
  bool is_on;
  bool has_queued_compiling;  // the compile queue may point to the isolate
  int64_t cpu_nanoseconds;
  int64_t compile_nanoseconds;  // atomic, since the compile thread adds to it
  ThreadClock spare_clock;
} IsolateMeter;

// What the meter read when the host last started accounting; see api/accounting.c.
typedef struct Account {
  bool is_open;
  int64_t cpu_before;
  int64_t compile_before;
} Account;

// The isolate's place in the list of vm/ticker.c, which is guarded by LOCK_TICKER.
typedef struct TickerLinks {
  struct Isolate *next;
  struct Isolate **link;  // NULL while it is not in the list
  bool has_asked;         // ever; this one is the isolate's own, and needs no lock
} TickerLinks;

// What model/remnants.c knows of the isolate. It is guarded by LOCK_REMNANTS.
typedef struct Presence {
  struct Isolate *next;  // among those awake, or those asleep
  struct Isolate **link;
  Era first_era;  // in which it may have used what it has not yet caught up with
  Era last_era;   // the same; ERA_NEVER while it is awake
} Presence;

// What a system thread had done by some time.
typedef struct ThreadReading {
  pthread_t thread;
  int64_t taken_at;  // by the monotonic clock; 0 if this is no reading
  int64_t used_nanoseconds;
  uint64_t wait_count;
} ThreadReading;

// What vm/profile/ticks.c knows from the isolate's last sample.
typedef struct CpuTicks {
  ThreadReading reading;
  int64_t spare_nanoseconds;  // too few to have made a tick
  bool was_running;
} CpuTicks;

// vm/profile/sampler.c's. Only the isolate's own thread uses it.
typedef struct Sampled {
  uint32_t serial;  // of the profile that the rest is about
  bool measures_time;
  int64_t last_tick;  // of the clock, up to which its time has been charged
  CpuTicks cpu;
} Sampled;

// vm/review.c spaces the flushes of --stress=flush with these.
typedef struct FlushStress {
  int32_t countdown;
  uint32_t count;
} FlushStress;

// What the host has set with lua_atpanic() and lua_setwarnf().
typedef struct HostCallbacks {
  lua_CFunction panic;
  lua_WarnFunction warn;
  void *warn_data;
} HostCallbacks;

#define AS_MEMBER(id, Type, name) Type name;
struct Isolate {
  ISOLATE_FIELDS(AS_MEMBER)
  IsolateTiering tiering;

  // The heap's.
  struct Heap *heap;
  bool has_image;         // so it may have blanks; see heap/copies.h
  struct Reader *reader;  // NULL until it meets a shared table; see heap/readers.h

  // The VM's.
  lua_State *main_thread;     // a root
  lua_State *current_thread;  // or NULL; see vm/current_thread.h
  Value registry;             // a root
  ConstructorSample constructor_samples[CONSTRUCTOR_SAMPLE_COUNT];
  LookupEntry lookup_result;    // where a helper leaves an entry that no lookup cache has
  struct Code *held_code;       // see vm/jit/foreign_calls.h
  const char *typed_text;       // see vm/typed_calls.h
  uint8_t metatable_slots[16];  // hints for luaL_testudata(); any values are safe
  bool is_finalizing;
  bool avoids_cache;  // its scripts are its own, and no other isolate finds them

  IsolateLibraries libraries;
  IsolateClock clock;
  IsolateMeter meter;
  Account account;
  TickerLinks ticker;
  Presence presence;
  Sampled sampled;
  struct Libffi *libffi;             // NULL until it is needed; see vm/foreign/libffi.h
  struct Callback *newest_callback;  // see vm/foreign/callbacks.c
  struct Traps *traps;               // NULL without --debug-socket; see vm/traps.h
  FlushStress flush_stress;
  HostCallbacks host;
  struct LateModule *late_modules;  // see model/held_libraries.h
};
#undef AS_MEMBER

#define AS_ENUM(id, Type, name) ISOLATE_##id,
typedef enum {
  ISOLATE_SELF,  // the isolate's own address
  ISOLATE_FIELDS(AS_ENUM) ISOLATE_FIELD_COUNT
} IsolateFieldId;
#undef AS_ENUM

static inline int32_t isolate_field_offset(IsolateFieldId field) {
#define AS_OFFSET(id, Type, name) offsetof(Isolate, name),
  static const int32_t offsets[] = {0, ISOLATE_FIELDS(AS_OFFSET)};
#undef AS_OFFSET
  return offsets[field];
}

// Where to read an upvalue that may be the _ENV of a shared function.
static ALWAYS_INLINE Value *upvalue_location(Isolate *isolate, const Upvalue *upvalue) {
  return LIKELY(upvalue->location != NULL) ? upvalue->location : &isolate->globals;
}

static inline void isolate_interrupt(Isolate *isolate, uint32_t reason) {
  OR_RELAXED(isolate->interrupts, reason);
}
