// Process-wide event counts, for `--stats`, `apolune.stats()` and tests. Counting writes shared
// memory, so nothing on a hot path is counted.
#pragma once

#include "base/attributes.h"

// clang-format off
#define COUNTERS(X) \
  X(BYTECODE_LAZY,       "bytecode.lazy",       "functions given bytecode after their load") \
  X(BYTECODE_TRIALS,     "bytecode.trials",     "functions generated at load only to check limits") \
  X(BYTECODE_PACKED,     "bytecode.packed",     "long runs of entries or statements whose syntax trees were packed") \
  X(BYTECODE_SPENT,      "bytecode.spent_bytes", "feedback given back to the system while a very long function first ran") \
  X(CACHE_HITS,          "cache.hits",          "loads that found their script ready to run") \
  X(CACHE_PARTIAL_HITS,  "cache.partial_hits",  "loads that found their script without its top level") \
  X(CACHE_MISSES,        "cache.misses",        "loads that added a script to the cache") \
  X(CACHE_MERGES,        "cache.merges",        "loads that gave bytecode to a script in the cache") \
  X(CACHE_LATE_MERGES,   "cache.late_merges",   "loads whose script appeared while they compiled it") \
  X(CACHE_BACKGROUND,    "cache.background",    "loads done on a background thread") \
  X(CACHE_STREAMED,      "cache.streamed",      "those that began to parse before their text had all arrived") \
  X(CACHE_COMPARED,      "cache.compared",      "those that began by comparing their text with a script of the same name") \
  X(CACHE_DATA_READ,     "cache.data_read",     "scripts read from code-cache data") \
  X(CACHE_DATA_REFUSED,  "cache.data_refused",  "loads whose code-cache data was refused") \
  X(CACHE_IDS_REFUSED,   "cache.ids_refused",   "functions that cannot be inlined, since no id was free for them") \
  X(CACHE_REVIVED,       "cache.revived",       "retired functions that were wanted again") \
  X(CACHE_FLUSHED,       "cache.flushed",       "functions whose bytecode was freed for disuse") \
  X(CACHE_FLUSHED_CODE,  "cache.flushed_code",  "functions whose machine code was freed for disuse") \
  X(ARCHIVE_LOADED,      "archive.loaded",      "modules taken from an archive, alone or in its heap") \
  X(ARCHIVE_FUNCTIONS,   "archive.functions",   "functions whose bytecode is used in place, with no parsing") \
  X(ARCHIVE_STALE,       "archive.stale",       "archived modules passed over because their file differs") \
  X(ARCHIVE_HEAPS,       "archive.heaps",       "states given a copy of an archived heap") \
  X(ARCHIVE_STALE_HEAPS, "archive.stale_heaps", "states that ran the init modules because the heap did not fit") \
  X(ARCHIVE_HEAP_CHECKS, "archive.heap_checks", "times that the files of a heap were compared by content") \
  X(ARCHIVE_REFUSED,     "archive.refused",     "archives found missing, foreign or damaged") \
  X(ATOMS_MADE,          "atoms.made",          "names and short constants made for the whole process") \
  X(ATOMS_FREED,         "atoms.freed",         "those of them that have been freed") \
  X(ATOMS_REFUSED,       "atoms.refused",       "atoms not made because of --atom-limit") \
  X(ATOMS_DEFERRED,      "atoms.deferred",      "short constants left as strings of their script") \
  X(ATOMS_PROMOTED,      "atoms.promoted",      "such constants made atoms for code from an archive or a server") \
  X(SHAPES_MADE,         "shapes.made",         "layouts of tables made for the whole process") \
  X(SHAPES_FREED,        "shapes.freed",        "those of them that have been freed") \
  X(SHAPES_REFUSED,      "shapes.refused",      "shapes not made because of --shape-limit") \
  X(SHAPES_RATIONED,     "shapes.rationed",     "shapes not made because too many end in that field already") \
  X(JIT_COMPILED,        "jit.compiled",        "functions and loops compiled in this process") \
  X(JIT_ARCHIVED,        "jit.archived",        "functions and loops taken from an archive") \
  X(JIT_LOOPS,           "jit.loops",           "pieces of machine code that are entered in a running loop") \
  X(JIT_CODE_BYTES,      "jit.code_bytes",      "the size of all machine code installed") \
  X(JIT_CODE_PIECES,     "jit.code_pieces",     "pieces of address space mapped for machine code") \
  X(JIT_OBJECTS_REMOVED, "jit.objects_removed", "allocations that the compiler found needless") \
  X(JIT_UNSUITED,        "jit.unsuited",        "code from an archive or a server that needs instructions which this processor lacks") \
  X(JIT_REFUSED,         "jit.refused",         "functions too large to compile") \
  X(JIT_POSTPONED,       "jit.postponed",       "compilations put off for want of memory, code space or C stack") \
  X(JIT_REPLACED,        "jit.replaced",        "pieces of machine code given up for failing too often") \
  X(JIT_SHUNNED,         "jit.shunned",         "those that failed so often that calls were interpreted until the next came") \
  X(JIT_DROPPED,         "jit.dropped",         "compilations not done, since the function stopped running while it was queued") \
  X(JIT_FORGOTTEN,       "jit.forgotten",       "functions whose feedback and machine code were forgotten, to be learnt again") \
  X(JIT_NOT_FORGOTTEN,   "jit.not_forgotten",   "times that was put off for want of memory, or because idle states keep too much of the old") \
  X(JIT_REMNANTS_FREED,  "jit.forgotten_freed", "forgotten functions whose old machine code and shapes have been let go") \
  X(JIT_FRAMES_COMPLETED, "jit.frames_completed", "calls from machine code whose unwritten slots had to be written after all") \
  X(JIT_FRAMES_RECALLED, "jit.frames_recalled", "frames of forgotten machine code that went on in the interpreter") \
  X(JIT_WITHDRAWN,       "jit.withdrawn",       "pieces of machine code given up because a function in them had a breakpoint") \
  X(JIT_SLEEPERS,        "jit.idle_states",     "times that a state was found idle, and so kept nothing that was forgotten later") \
  X(JIT_DEOPTS,          "jit.deopts",          "failed guards in machine code") \
  X(JIT_ANNOUNCING,      "jit.announcing",      "pieces of machine code made for line, call or return hooks") \
  X(JIT_COUNTDOWN_EXITS, "jit.countdown_exits", "times that machine code left for the interpreter because a count hook was nearly due") \
  X(JIT_REMOTE,          "jit.remote",          "functions and loops whose code came from a compile server") \
  X(JIT_OFFERED,         "jit.offered",         "functions and loops whose code it offered before they were hot") \
  X(JIT_CPU,             "jit.cpu_microseconds", "CPU time spent getting machine code; counted only with --stats") \
  X(REMOTE_SESSIONS,     "remote.sessions",     "sessions begun with a compile server") \
  X(REMOTE_CACHE_HITS,   "remote.cache_hits",   "jobs that it answered from its cache") \
  X(REMOTE_INQUIRIES,    "remote.inquiries",    "requests for the code that it has for new scripts") \
  X(REMOTE_OFFERS_DEFERRED, "remote.offers_deferred", "offers that had to wait for another script to be loaded") \
  X(REMOTE_OFFERS_REFUSED, "remote.offers_refused", "offers that did not fit their function") \
  X(REMOTE_SENT_BYTES,   "remote.sent_bytes",   "the size of the messages sent to it") \
  X(REMOTE_PARTS_REUSED, "remote.parts_reused", "bytecode and shapes that were named, not sent again") \
  X(FALLBACK_ABSENT,     "remote.fallback.absent", "jobs compiled here: no server took the connection") \
  X(FALLBACK_SLOW,       "remote.fallback.slow", "jobs compiled here: the server did not answer in time") \
  X(FALLBACK_LOST,       "remote.fallback.lost", "jobs compiled here: the connection ended before the reply had") \
  X(FALLBACK_BUSY,       "remote.fallback.busy", "jobs compiled here: the server had too many sessions") \
  X(FALLBACK_OUT_OF_MEMORY, "remote.fallback.out_of_memory", "jobs compiled here: either side lacked memory for the job") \
  X(FALLBACK_OTHER_BUILD, "remote.fallback.other_build", "jobs compiled here: the server was of another build") \
  X(FALLBACK_OTHER_LUA, "remote.fallback.other_lua_version", "jobs compiled here: the server was for another version of Lua") \
  X(FALLBACK_UNTRUSTED,  "remote.fallback.untrusted", "jobs compiled here: one side did not trust the other") \
  X(FALLBACK_REJECTED,   "remote.fallback.rejected", "jobs compiled here: the server found fault with the job") \
  X(FALLBACK_MALFORMED,  "remote.fallback.malformed", "jobs compiled here: the reply made no sense") \
  X(FALLBACK_OVERSIZED,  "remote.fallback.oversized", "jobs compiled here: the job was longer than the server takes") \
  X(FALLBACK_MISCONFIGURED, "remote.fallback.misconfigured", "jobs compiled here: the address or a TLS file was unusable") \
  X(FALLBACK_BACKING_OFF, "remote.fallback.backing_off", "jobs compiled here: an earlier fault was too recent") \
  X(FALLBACK_CLOSING,    "remote.fallback.closing", "jobs compiled here: the last state was closing, or the process was exiting") \
  X(TYPES_L1_INSERTS,    "types.l1_inserts",    "entries added to the lookup caches of types") \
  X(TYPES_L2_INSERTS,    "types.l2_inserts",    "lookups that those refused, added to the second cache") \
  X(TYPES_INVALIDATIONS, "types.invalidations", "lookup caches emptied because a type changed") \
  X(TYPES_STAND_INS,     "types.stand_ins",     "classes given one metatable, to stand in for those of all their objects") \
  X(TYPES_RENEWALS,      "types.renewals",      "types given a fresh L1, because they had gone quiet or theirs had no room") \
  X(LEFT_L1_VERSIONS,    "types.left_l1.versions", "results that L1 refused: the type had changed too often") \
  X(LEFT_L1_FULL,        "types.left_l1.full",  "results that L1 refused: it was full") \
  X(LEFT_L1_FUNCTION,    "types.left_l1.function", "results that L1 refused: the chain led to an __index that is no table, or was a shared one and too long") \
  X(LEFT_L1_BACKLOG,     "types.left_l1.backlog", "results that L1 refused: too many replaced caches were waiting to be freed") \
  X(LEFT_L1_MEMORY,      "types.left_l1.memory", "results that L1 refused: there was no memory for it, or for the type") \
  X(LEFT_L1_STRESS,      "types.left_l1.stress", "results that L1 refused under --stress=l2") \
  X(LEFT_L1_VARIABLE,    "types.left_l1.variable", "times that a name stopped being cached, because its class kept changing it") \
  X(LEFT_L1_GLOBALS,     "types.left_l1.globals", "times that a chain was refused caches: it passed through the globals") \
  X(LEFT_L1_DEPTH,       "types.left_l1.depth", "times that a chain was refused caches: it was too long") \
  X(SHARED_PATCHES,      "shared.patches",      "patches applied to shared tables") \
  X(SHARED_INTERRUPTS,   "shared.interrupts",   "isolates interrupted by another's patch or reclamation") \
  X(SHARED_RECLAIMED,    "shared.reclaimed",    "replaced lookup caches of shared types, freed") \
  X(SHARED_GRACE_PERIODS, "shared.grace_periods", "batches of them freed as readers passed safepoints, with none stopped") \
  X(SHARED_BACKLOG_STOPS, "shared.backlog_stops", "times that the readers were stopped, because too many were waiting") \
  X(SHARED_FREED,        "shared.freed",        "published trees, patched values, messages and snapshots freed") \
  X(CHANNELS_SLEEPS,     "channels.sleeps",     "times that a thread slept, waiting on a channel or for an isolate") \
  X(SNAPSHOTS_TAKEN,     "snapshots.taken",     "snapshots taken") \
  X(SNAPSHOTS_STATES,    "snapshots.states",    "states made from them") \
  X(SNAPSHOTS_FILLED,    "snapshots.filled",    "tables of a snapshot or an archived heap that were copied at their first use") \
  X(SNAPSHOTS_OVERDRAFTS, "snapshots.overdrafts", "blocks that this needed when the state could have no more memory") \
  X(LIBRARIES_BUILT,     "libraries.built",     "library tables built name by name, not from a shared shape") \
  X(PATTERNS_SHARED,     "patterns.shared",     "patterns compiled for the whole process") \
  X(PATTERNS_REFUSED,    "patterns.refused",    "patterns not kept because of --pattern-limit") \
  X(DATES_BY_MKTIME,     "dates.by_mktime",     "dates that `os.time` left to the C library's `mktime`") \
  X(SORTS_IN_PLACE,      "sorts.in_place",      "long arrays of numbers or strings sorted in place") \
  X(SORTS_BY_BYTES,      "sorts.by_bytes",      "those of them that compared strings without the locale") \
  X(TABLES_NILS_CROSSED, "tables.nils_crossed", "nil cells in long runs that `next` or `#` had to read") \
  X(TABLES_MAPPED,       "tables.mapped",       "times that a table began to keep a map of such runs") \
  X(TABLES_RECOUNTED,    "tables.recounted",    "cells of large tables counted to decide where keys belong") \
  X(STACKS_SHRUNK,       "stacks.shrunk",       "times that a thread's stack was made smaller") \
  X(BUFFERS_ALLOCATED,   "buffers.allocated",   "times that a buffer of `apolune.buffer` took new memory, to grow or to copy what it had borrowed") \
  X(STRINGS_TABLES,      "strings.tables",      "times that a state began to look for new strings among its old ones") \
  X(STRINGS_BUFFERS,     "strings.buffers",     "buffers made for long strings to grow in") \
  X(STRINGS_TERMINATED,  "strings.terminated",  "copies made of strings that had been appended to, to end them with a zero") \
  X(STRINGS_OVERDRAFTS,  "strings.overdrafts",  "those of them that C needed when the state could have no more memory") \
  X(STRINGS_EXPORTED,    "strings.exported",    "long strings that went into a message without a copy") \
  X(LIMITS_TIME,         "limits.time",         "calls stopped by a time limit") \
  X(LIMITS_CPU,          "limits.cpu",          "calls stopped by a CPU limit") \
  X(LIMITS_CPU_READINGS, "limits.cpu_readings", "system calls for a thread's CPU time, for CPU limits and accounting") \
  X(LIMITS_INTERRUPTS,   "limits.interrupts",   "calls stopped by an interrupt") \
  X(LIMITS_MEMORY,       "limits.memory",       "errors raised by a state's memory limit") \
  X(LIMITS_COMPILING,    "limits.compiling",    "compilations given up at the memory limit of the state that asked") \
  X(LIMITS_PROCESS,      "limits.process",      "allocations refused by the limit on process-wide memory") \
  X(LIMITS_PREEMPTED,    "limits.preempted",    "resumes that returned because their time slice was over") \
  X(LIMITS_HELD_UP,      "limits.held_up",      "time slices that ended where the call could not yield") \
  X(GC_MINOR,            "gc.minor",            "collections of young objects") \
  X(GC_EARLY_PROMOTIONS, "gc.early_promotions", "minor collections that made all their survivors old") \
  X(GC_MAJOR,            "gc.major",            "collections of a whole heap") \
  X(GC_EMERGENCY,        "gc.emergency",        "those of them that a failed allocation brought") \
  X(GC_EMERGENCY_IN_EXIT, "gc.emergency_in_exit", "those of them that came while machine code was being left") \
  X(GC_WEAK_PASSES,      "gc.weak_passes",      "passes over the weak tables, to find what their keys keep alive") \
  X(GC_WEAK_CHAINS,      "gc.weak_chains",      "times that passes were not enough, and chains were followed key by key") \
  X(GC_TRIMS,            "gc.trims",            "times that free memory was returned to the system after a spike") \
  X(FFI_PARSES,          "ffi.parses",          "texts of C declarations or types that were parsed") \
  X(FFI_LIBFFI_CALLS,    "ffi.libffi_calls",    "calls of C functions that went through libffi") \
  X(FFI_CALLBACK_PAGES,  "ffi.callback_pages",  "pages mapped for callbacks") \
  X(COVERAGE_TEXTS,      "coverage.texts",      "texts from files that --coverage counts, however often each was loaded") \
  X(COVERAGE_SKIPPED,    "coverage.skipped",    "loads that it does not count, because it has too much code already") \
  X(COVERAGE_SHARING,    "coverage.sharing",    "states that share their counts with another, and may lose some to it") \
  X(THREADS_STARTED,     "threads.started",     "threads started to compile, load, keep time, sample or serve a debugger") \
  X(THREADS_ENDED,       "threads.ended",       "those of them that have ended") \
  MEMORY_GAUGES(X)

// Not counts but levels: the bytes of process-wide memory that are in use, by kind.
#define MEMORY_GAUGES(X) \
  X(MEMORY_SCRIPTS,      "memory.scripts",      "source, bytecode and feedback") \
  X(MEMORY_ATOMS,        "memory.atoms",        "short constants and field names, and the sets of who holds them") \
  X(MEMORY_SHAPES,       "memory.shapes",       "the layouts of tables") \
  X(MEMORY_CODE,         "memory.code",         "machine code and its metadata") \
  X(MEMORY_PATTERNS,     "memory.patterns",     "compiled patterns") \
  X(MEMORY_SHARED,       "memory.shared",       "shared tables, messages and snapshots") \
  X(MEMORY_OBJECT_IDS,   "memory.object_ids",   "the ids that heap snapshots have given to objects") \
  X(MEMORY_SCRATCH,      "memory.scratch",      "loads, compilations and heap snapshots that are under way")
// clang-format on

#define AS_ENUM(id, name, description) COUNTER_##id,
typedef enum { COUNTERS(AS_ENUM) COUNTER_COUNT } Counter;
#undef AS_ENUM

void counter_add(Counter counter, uint64_t amount);
uint64_t counter_value(Counter counter);
const char *counter_name(Counter counter);

// Writes every counter to standard error, as `name value` lines.
void counters_print(void);

static inline void counter_increment(Counter counter) { counter_add(counter, 1); }
