// The Runtime is the state of the process: all that isolates share. It is a global, so that hot
// paths reach it without a load, and it starts as zeros.
//
// Each member belongs to the module that its comment names, and only that module writes it. A
// module above this layer keeps a pointer here to a type that it defines for itself. Nothing here
// points to an isolate's objects. The ticker, the readers of shared tables, the
// remnants and the waiters on a channel point to isolates themselves, only to raise their
// interrupts, and the compile queue does so to charge their meters.
#pragma once

#include <pthread.h>

#include "base/byte_buffer.h"
#include "base/option_faults.h"
#include "model/helpers.h"
#include "model/sharing.h"
#include "model/threads.h"
#include "model/upper_layers.h"
#include "platform/loaded_image.h"

// In the order in which they may nest. All are taken around fork(), so the child finds them free.
typedef enum {
  LOCK_READERS,  // first, since its holder waits for isolates that may want any other
  LOCK_CHANNELS,
  LOCK_ZONES,
  LOCK_START,
  LOCK_PROFILE,
  LOCK_TICKER,
  LOCK_ARCHIVES,
  LOCK_COMPILE_QUEUE,
  LOCK_REMOTE,
  LOCK_MACHINE,
  LOCK_LOADS,
  LOCK_DEBUGGER,
  LOCK_THREADS,
  LOCK_COVERAGE,
  LOCK_REMNANTS,
  LOCK_SCRIPTS,
  LOCK_FUNCTIONS,
  LOCK_CODE,
  LOCK_PATTERNS,
  LOCK_SHAPES,
  LOCK_ATOMS,
  LOCK_NATIVE_TOOLS,
  LOCK_COUNT
} RuntimeLock;

// cache/table.c's, guarded by LOCK_SCRIPTS.
typedef struct ScriptCache {
  struct ScriptBucket *buckets;
  uint32_t bucket_count;
  uint32_t script_count;
  struct Script *oldest_kept;
  struct Script *newest_kept;
  size_t kept_bytes;
  uint32_t clock;  // full collections, in all isolates
} ScriptCache;

// heap/spare.c's. Both are atomic, and only guide how memory is shared out.
typedef struct Heaps {
  uint32_t count;
  uint32_t peak_count;  // since free memory was last returned on their account
} Heaps;

// How soon an isolate wants its reminder from the ticker.
typedef enum { REMINDER_NONE, REMINDER_PATIENT, REMINDER_PROMPT } Reminder;

// vm/ticker.c's.
typedef struct Ticker {
  struct Isolate *waiting;  // each is withdrawn before it is freed
  Service service;
  Reminder most_urgent;       // of those asked for since the last tick
  bool is_dozing;             // through a long tick
  uint32_t polls_until_call;  // atomic
} Ticker;

// vm/meter.c's.
typedef struct Meters {
  bool watches_entries;  // atomic, and never cleared
  bool has_key;          // written with release, under LOCK_START
  pthread_key_t key;     // under which each thread has its ThreadClock
} Meters;

// Where the options have come from. It is guarded by LOCK_START until they are fixed.
typedef struct OptionSource {
  bool has_read_environment;
  bool is_fixed;
  bool owes_warning;  // no state has yet been told of `faults`; atomic
  OptionFaults faults;
} OptionSource;

// Our own commands set these while no other thread is at work. A host leaves them zero.
typedef struct CommandSettings {
  bool has_set_options;  // so APOLUNE_OPTIONS is not read again
  const char *name;      // if set, faults of archives are printed under this name
  // The scripts that are made now will never run. So their constants are not made atoms, and their
  // functions get no ids.
  bool only_stores_scripts;
  const struct BundledLibraries
      *bundle;  // NULL unless the program is one; see lib/package_native.h
} CommandSettings;

// runtime.c's, for its handlers of fork().
typedef struct Forks {
  bool are_ignored;            // the handlers do nothing, for good; under the first lock
  bool may_leave_threads;      // the fork() that is under way; under every lock
  bool may_have_lost_threads;  // in the fork() that made this process, or in an earlier one
} Forks;

// model/unloading.c tells dlclose() from exit() with these.
typedef struct Unloading {
  LoadedImage image;  // the library or program that this code is in
  bool is_forbidden;  // the image is held for good, or the process is exiting; atomic
  bool is_prepared;   // the runtime has been used
  bool has_begun;
  bool has_ended;  // everything has been given back, and no state may open
} Unloading;

// The other texts that built-ins give as results.
// clang-format off
#define RESULT_TEXTS(X) \
  X(FALSE, "false") X(TRUE, "true") X(INTEGER, "integer") X(FLOAT, "float") \
  X(RUNNING, "running") X(NORMAL, "normal") X(SUSPENDED, "suspended") X(DEAD, "dead") \
  X(CDATA, "cdata")
// clang-format on

#define AS_ENUM(id, text) TEXT_##id,
typedef enum { RESULT_TEXTS(AS_ENUM) RESULT_TEXT_COUNT } ResultText;
#undef AS_ENUM

// The atoms that the VM itself uses. They are made when the runtime starts.
typedef struct KnownStrings {
  String *events[EVENT_COUNT];
  String *empty;
  String *single_bytes[256];
  String *type_names[LUA_NUMTYPES];  // as `type` gives them
  String *results[RESULT_TEXT_COUNT];

  // The errors that must be raised without allocating.
  String *out_of_memory;
  String *over_memory_limit;
  String *out_of_time;
  String *out_of_cpu;
  String *interrupted;
} KnownStrings;

// model/shape.c's.
typedef struct Shapes {
  Shape *empty;
  Shape *frozen_empty;
  Shape *only_index;  // that of {__index = ...}
} Shapes;

// model/remnants.c's, guarded by LOCK_REMNANTS.
typedef struct Remnants {
  Era era;  // atomic
  Era previous_era;
  struct Remnant *newest;
  size_t kept_bytes;
  Isolate *awake;
  Isolate *asleep;
  size_t awake_count;
  bool is_awaiting;   // some isolate that is awake may have to catch up; atomic
  size_t step_count;  // atomic, and changed without the lock
} Remnants;

// vm/forgetting.c's, guarded by LOCK_REMNANTS.
typedef struct Forgetting {
  int64_t credit;
  int64_t paid_for_nanoseconds;  // the process's CPU time, when the credit last grew
  uint32_t stress_count;         // atomic, and changed without the lock
} Forgetting;

// model/function_registry.c's.
typedef struct Functions {
  struct FunctionRegistry *registry;
} Functions;

// model/function_ids.c's, guarded by LOCK_FUNCTIONS.
enum { FUNCTION_ID_REGION_COUNT = 512 };
typedef struct FunctionIds {
  uint32_t next;
  uint32_t held_block_count;
  struct IdRegion *regions[FUNCTION_ID_REGION_COUNT];
} FunctionIds;

// The compilation cache's.
typedef struct CacheState {
  uint32_t flush_count;  // how often a flush of everything has been asked for; atomic
  ScriptCache scripts;
} CacheState;

// Each of these is made when it is first wanted.
typedef struct JitState {
  struct CodeSpace *code_space;        // model/code_space.c's
  struct Machine *machine;             // vm/jit/install.c's
  struct CompileQueue *compile_queue;  // vm/jit/compile_queue.c's
  struct PerfMap *perf_map;            // vm/jit/tools/perf_map.c's
  struct Jitdump *jitdump;             // vm/jit/tools/jitdump.c's
} JitState;

// Whether scripts have been loaded that the compile server has not been asked about.
typedef enum { OFFERS_NONE, OFFERS_WITH_NEXT_SAMPLE, OFFERS_WITH_NEXT_JOB } OffersNeed;

// The client of a compile server, in src/remote.
typedef struct RemoteState {
  OffersNeed offers_need;               // atomic
  struct WaitingOffer *waiting_offers;  // atomic
  struct RemoteClient *client;
  struct OpenSsl *openssl;  // written once, with release; see remote/openssl.h
} RemoteState;

// The standard libraries', in src/lib.
typedef struct LibraryState {
  lua_CFunction builtins[BUILTIN_COUNT];  // set when the library is loaded, so before any isolate
  uint8_t builtin_ids[256];               // likewise; their callee ids, by address
  void (*helpers[HELPER_COUNT])(void);    // likewise; only the LIBRARY_HELPERS
  Shape *shapes[24];  // by LibraryId; left with release by the first isolate to open each
  const struct Characters *characters;
  String *names[32];  // by StandardName; permanent atoms, left likewise by the first to use each
  String *default_paths[2];   // of Lua and C modules; left likewise, and never freed
  Shape *record_shapes[257];  // by the kind in lib/standard_names.h; likewise
} LibraryState;

// The startup archives', in src/archive.
typedef struct ArchiveState {
  struct Archive *list;                   // add-only; written with release, under LOCK_ARCHIVES
  bool has_opened_option;                 // likewise
  struct TrainedModule *trained_modules;  // see archive/jit/warm_record.c
} ArchiveState;

// Those who need both tiers to tell them where the program is. While there is one, the observed
// interpreter runs, and machine code is compiled for it.
enum {
  OBSERVER_COVERAGE = 1 << 0,
  OBSERVER_PROFILER = 1 << 1,  // it changes only under LOCK_SCRIPTS
};

// gdb and perf need machine code that is compiled for them, and only that interpreter keeps the
// frame pointer. So they count as one too.
enum { OBSERVER_NATIVE_TOOL = 1 << 7 };

// It stays zero without --debug-socket.
typedef struct Debugging {
  struct Agent *agent;  // debugger/agent.c's, under LOCK_DEBUGGER
  // The rest is model/debugged_scripts.c's, under LOCK_SCRIPTS.
  struct DebuggedScript *scripts;
  uint32_t script_count;  // ever listed
  ByteBuffer trapped_ids;
} Debugging;

typedef struct Runtime {
  // These are runtime.c's own, but for the observers and the meters.
  uint8_t observers;  // each sets its own bit; atomic
  Options options;
  Meters meters;  // read at every entry, so it lies among what is seldom written
  OptionSource option_source;
  bool is_started;
  pthread_once_t joined_process;
  Forks forks;
  uint32_t fork_depth;  // one more in the child of a fork()
  uint64_t hash_seed;
  uint64_t key_hash_seed;  // odd; see key_hash.h
  const struct LookupCache *empty_lookup_cache;
  pthread_mutex_t locks[LOCK_COUNT];
  KnownStrings strings;

  CommandSettings command;
  Threads threads;
  Unloading unloading;
  struct HeldLibrary *held_libraries;  // model/held_libraries.c's
  InternedTable interned[INTERNED_KIND_COUNT];
  Heaps heaps;
  Functions functions;
  struct Code *next_candidate;  // the hand of model/candidates.c; atomic
  Remnants remnants;
  Forgetting forgetting;
  CacheState cache;
  JitState jit;
  Ticker ticker;
  struct Sampler *sampler;    // vm/profile/sampler.c's
  struct Coverage *coverage;  // coverage/coverage.c's
  Sharing sharing;
  RemoteState remote;
  LibraryState libraries;
  ArchiveState archives;
  Debugging debugging;

  // These are large and mostly untouched, so they lie after everything else.
  FunctionIds function_ids;
  Shapes shapes;
} Runtime;

extern __attribute__((visibility("hidden"))) Runtime runtime;

// The priority of the library's constructors and of its last destructor. It is the lowest that is
// not reserved, so they enclose those of a host that has the static library inside it.
#define OUTERMOST_PRIORITY 101

// Prepares the runtime on first use, from any thread. Fails only for lack of memory.
bool runtime_start(void);

// Applies one word such as "--jit=off", over those of APOLUNE_OPTIONS. Any thread may call it, but
// it is too late once the runtime has started.
OptionStatus runtime_set_option(const char *word);

// Waits for any fork() that is under way, and takes no part in later ones. While a library is being
// unloaded the C library drops its handlers, even between the one that takes the locks and the one
// that gives them up.
void runtime_ignore_forks(void);

static ALWAYS_INLINE bool runtime_is_observed(void) {
  return UNLIKELY(LOAD_RELAXED(runtime.observers));
}

static inline bool runtime_is_profiling(void) {
  return LOAD_RELAXED(runtime.observers) & OBSERVER_PROFILER;
}

static inline void runtime_lock(RuntimeLock lock) { pthread_mutex_lock(&runtime.locks[lock]); }
static inline void runtime_unlock(RuntimeLock lock) { pthread_mutex_unlock(&runtime.locks[lock]); }
