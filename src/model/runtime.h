// Everything process-wide hangs from the one Runtime. It is immutable or add-only, and never
// points into an isolate.
#pragma once

#include <pthread.h>

#include "base/loaded_image.h"
#include "base/options.h"
#include "model/builtins.h"
#include "model/sharing.h"
#include "model/threads.h"

// In the order in which they may nest. All are taken around fork(), so the child finds them free.
typedef enum {
  LOCK_READERS,  // first, since its holder waits for isolates that may want any other
  LOCK_CHANNELS,
  LOCK_REGIONS,
  LOCK_START,
  LOCK_PROFILE,
  LOCK_TICKER,
  LOCK_ARCHIVES,
  LOCK_COMPILE_QUEUE,
  LOCK_REMOTE,
  LOCK_MACHINE,
  LOCK_LOADS,
  LOCK_THREADS,
  LOCK_SCRIPTS,
  LOCK_FUNCTIONS,
  LOCK_CODE,
  LOCK_PATTERNS,
  LOCK_SHAPES,
  LOCK_ATOMS,
  LOCK_PERF_MAP,
  LOCK_COUNT
} RuntimeLock;

// cache/table.c's, guarded by LOCK_SCRIPTS.
typedef struct ScriptCache {
  struct Script **buckets;
  uint32_t bucket_count;
  uint32_t script_count;
  struct Script *oldest_kept;
  struct Script *newest_kept;
  size_t kept_bytes;
  uint32_t clock;  // full collections, in all isolates
  uint32_t isolate_count;
} ScriptCache;

// vm/ticker.c's.
typedef struct Ticker {
  struct Isolate *waiting;  // each is withdrawn before it is freed
  Service service;
  uint32_t polls_until_call;  // atomic
} Ticker;

struct Arena;
struct FunctionInfo;
struct Job;
struct JobBindings;
struct Output;

// What the libraries and the VM ask of src/archive, which is above them.
enum { MODULE_NOT_ARCHIVED = -1 };
typedef struct ArchiveProvider {
  // Leaves a state with new libraries as if it had required every archive's init modules.
  void (*initialise_state)(lua_State *L);
  // Pushes a file's name, then does as luaL_loadfile(); or returns MODULE_NOT_ARCHIVED. `templates`
  // is `package.path`, or NULL if that is no string.
  int (*load_module)(lua_State *L, const char *module, const char *templates);
  // Does as luaL_loadfile(), for a module that is not archived.
  int (*load_file)(lua_State *L, const char *module, const char *path);
  // Fills in the three, which start as zeros, as describing and compiling the function would.
  bool (*find_code)(struct Arena *arena, struct FunctionInfo *info, int32_t loop_pc,
                    struct Job *job, struct JobBindings *bindings, struct Output *output);
} ArchiveProvider;

// Whether scripts have been loaded that the compile server has not been asked about.
typedef enum { OFFERS_NONE, OFFERS_WITH_NEXT_SAMPLE, OFFERS_WITH_NEXT_JOB } OffersNeed;

typedef struct Runtime {
  Options options;
  bool options_are_set;      // by the command, so APOLUNE_OPTIONS is not read again
  const char *command_name;  // set by the command, which wants faults of archives printed
  bool refuses_atom_credit;  // while an archive's modules compile; see constants.h
  bool is_started;
  pthread_once_t prepared;
  uint32_t fork_depth;  // one more in the child of a fork()
  uint64_t hash_seed;
  pthread_mutex_t locks[LOCK_COUNT];
  Threads threads;

  // model/unloading.c's.
  LoadedImage image;    // the one that this code is in
  bool is_kept_loaded;  // it is held for good, or the process is exiting; atomic
  bool is_unloading;
  bool has_ended;
  void (*close_upper_layers)(void);  // set when the library is loaded

  struct AtomTable *atoms;
  String *events[EVENT_COUNT];
  String *empty_string;
  String *byte_strings[256];
  String *type_names[LUA_NUMTYPES];  // as `type` gives them

  // The errors that must be raised without allocating.
  String *out_of_memory;
  String *over_memory_limit;
  String *out_of_time;
  String *interrupted;

  // Set when the library is loaded, so before any isolate exists.
  lua_CFunction builtins[BUILTIN_COUNT];

  Shape *library_shapes[16];  // by LibraryId; left with release by the first isolate to open each

  uint32_t atom_debt;    // see constants.c
  uint32_t flush_count;  // requests to flush everything
  ScriptCache script_cache;

  const ArchiveProvider *archive_provider;  // set when the library is loaded
  struct Archive *archives;                 // add-only; written with release, under LOCK_ARCHIVES
  bool has_opened_archive_option;           // likewise
  struct TrainedModule *trained_modules;    // see archive/jit/warm_record.c

  uint64_t function_id_count;
  struct FunctionRegistry *functions;
  struct CodeSpace *code_space;
  struct Machine *machine;
  struct CompileQueue *compile_queue;
  struct Sampler *sampler;
  struct PerfMap *perf_map;        // under LOCK_PERF_MAP
  void (*restart_perf_map)(void);  // for the child of a fork(), once there is a map

  // Set when the library is loaded. False if the job must be compiled here; true,
  // with an empty output, if it is too large.
  bool (*compile_remotely)(struct Arena *arena, const struct Job *job,
                           const struct JobBindings *bindings, struct Output *output);
  void (*take_offers)(void);            // likewise; see remote/offers.h
  void (*prepare_remote)(void);         // likewise; see remote/client.h
  OffersNeed offers_need;               // atomic
  struct WaitingOffer *waiting_offers;  // atomic
  struct RemoteClient *remote_client;
  struct OpenSsl *openssl;              // see remote/openssl.h; written once, with release
  void (*forget_remote_session)(void);  // for the child of a fork(), once there is a client

  const struct Characters *characters;
  size_t constant_pattern_bytes;
  size_t computed_pattern_bytes;
  const struct SharedPattern *patterns[2048];  // buckets, by the hash of the source

  Sharing sharing;
  struct HeldLibrary *held_libraries;
  Ticker ticker;

  const struct LookupCache *empty_lookup_cache;
  uint32_t shape_count;
  Shape *shapes[SHAPE_ID_LIMIT];  // by id; stored with release before the id is published
} Runtime;

extern __attribute__((visibility("hidden"))) Runtime runtime;

// Prepares the runtime on first use, from any thread. Fails only for lack of memory.
bool runtime_start(void);

static inline void runtime_lock(RuntimeLock lock) { pthread_mutex_lock(&runtime.locks[lock]); }
static inline void runtime_unlock(RuntimeLock lock) { pthread_mutex_unlock(&runtime.locks[lock]); }
