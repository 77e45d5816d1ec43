// An isolate is one lua_newstate with its coroutines. One thread runs it at a time, not always the
// same one, and nothing process-wide points into it.
//
// Machine code is shared by all isolates. It finds the running one through a root register, which
// points ISOLATE_ROOT_BIAS bytes in, so that the first 256 bytes have one-byte offsets. The list
// below is the only place where a field is declared: hot ones first, one line each.
#pragma once

#include "model/lookup_cache.h"
#include "model/table.h"
#include "model/thread.h"

// Why the running code should call vm_handle_interrupts(). Both tiers poll at calls and loop edges.
enum {
  INTERRUPT_COLLECT = 1 << 0,   // the heap has used up its allowance
  INTERRUPT_FINALIZE = 1 << 1,  // finalizers are queued
  INTERRUPT_HOOK = 1 << 2,      // some thread's hook has changed
  INTERRUPT_REVIEW = 1 << 3,    // a full collection has ended; see vm/review.h
  INTERRUPT_SAMPLE = 1 << 4,    // --profile wants to see the stack
  INTERRUPT_SHARED = 1 << 5,    // shared tables are changing; see heap/readers.h
  INTERRUPT_LIMITS = 1 << 6,    // it is time to look at the clock; see vm/limits.h
  INTERRUPT_STOP = 1 << 7,      // the host wants the call stopped
  INTERRUPT_WAKE = 1 << 8,      // its wait on a channel is over; running code never sees this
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
typedef uint64_t RandomState[4];
typedef uint32_t PatternSightings[16];
typedef ConstructorSample ConstructorSamples[CONSTRUCTOR_SAMPLE_COUNT];

// clang-format off
#define ISOLATE_FIELDS(X) \
  X(INTERRUPTS,          uint32_t,           interrupts)     /* set atomically, from anywhere */ \
  X(BUDGET,              int32_t,            budget)         /* calls and loops until a sample */ \
  X(CODE_SPACE,          char *,             code_space) \
  X(NEXT_THREAD,         lua_State *,        next_thread)    /* see Step */ \
  X(FREE_CELLS,          FreeCellLists,      free_cells) \
  X(METATABLES,          TypeMetatables,     metatables)     /* a root; by public type */ \
  X(IS_READING,          bool,               is_reading)     /* see heap/readers.h */ \
  X(REQUESTED_STEP,      int32_t,            requested_step) /* see Step */ \
  X(CURRENT_THREAD,      lua_State *,        current_thread) /* or NULL; see vm/current_thread.h */ \
  X(HEAP,                struct Heap *,      heap) \
  X(MAIN_THREAD,         lua_State *,        main_thread)    /* a root */ \
  X(REGISTRY,            Value,              registry)       /* a root */ \
  X(GLOBALS,             Value,              globals)        /* a root; as shared functions see them */ \
  X(READER,              struct Reader *,    reader) \
  X(CONSTRUCTOR_SAMPLES, ConstructorSamples, constructor_samples) \
  X(HARMLESS_MARKS,      uint8_t,            harmless_marks) /* of objects that need no barrier */ \
  X(CHARGES_LEFT,        int32_t,            charges_left)   /* see IR_CHARGE */ \
  X(LOOKUP_RESULT,       LookupEntry,        lookup_result)  /* for what no cache has */ \
  X(SAMPLE_SEED,         uint32_t,           sample_seed) \
  X(RANDOM_STATE,        RandomState,        random_state) \
  X(PATTERNS_SEEN,       PatternSightings,   patterns_seen)  /* computed ones, not yet shared */ \
  X(PATTERN_MISSES,      uint32_t,           pattern_misses) \
  X(IS_FINALIZING,       bool,               is_finalizing) \
  X(IS_SANDBOXED,        bool,               is_sandboxed) \
  X(AVOIDS_CACHE,        bool,               avoids_cache)   /* its scripts are its own */ \
  X(FLUSH_COUNTDOWN,     int32_t,            flush_countdown) \
  X(STRESS_FLUSH_COUNT,  uint32_t,           stress_flush_count) \
  X(TYPED_ERROR,         String *,           typed_error)    /* a root, until it is thrown */ \
  X(TYPED_TEXT,          const char *,       typed_text)     /* see vm/typed_calls.h */ \
  X(IS_IN_TYPED_CALL,    bool,               is_in_typed_call) /* for assertions */ \
  X(SAMPLED,             struct Sampled *,   sampled)        /* the profiler's record of it */ \
  X(TIME_LIMIT,          int64_t,            time_limit)     /* in nanoseconds, or 0 */ \
  X(LIMIT_SET_AT,        int64_t,            limit_set_at)   /* these three are times; */ \
  X(LOOKED_AT,           int64_t,            looked_at)      /* see vm/limits.c */ \
  X(INTERRUPTED_AT,      int64_t,            interrupted_at) \
  X(NEXT_TICKED,         struct Isolate *,   next_ticked)    /* vm/ticker.c's */ \
  X(TICKER_LINK,         struct Isolate **,  ticker_link) \
  X(PANIC,               lua_CFunction,      panic) \
  X(WARN,                lua_WarnFunction,   warn) \
  X(WARN_DATA,           void *,             warn_data)
// clang-format on

#define AS_MEMBER(id, Type, name) Type name;
struct Isolate {
  ISOLATE_FIELDS(AS_MEMBER)
};
#undef AS_MEMBER

#define AS_ENUM(id, Type, name) ISOLATE_##id,
typedef enum {
  ISOLATE_SELF,  // the isolate's own address
  ISOLATE_FIELDS(AS_ENUM) ISOLATE_FIELD_COUNT
} IsolateFieldId;
#undef AS_ENUM

enum { ISOLATE_ROOT_BIAS = 128 };

static inline int32_t isolate_root_offset(IsolateFieldId field) {
#define AS_OFFSET(id, Type, name) offsetof(Isolate, name),
  static const int32_t offsets[] = {0, ISOLATE_FIELDS(AS_OFFSET)};
#undef AS_OFFSET
  return offsets[field] - ISOLATE_ROOT_BIAS;
}

// Where to read an upvalue that may be the _ENV of a shared function.
static ALWAYS_INLINE Value *upvalue_location(Isolate *isolate, const Upvalue *upvalue) {
  return LIKELY(upvalue->location != NULL) ? upvalue->location : &isolate->globals;
}

static inline void isolate_interrupt(Isolate *isolate, uint32_t reason) {
  OR_RELAXED(isolate->interrupts, reason);
}
