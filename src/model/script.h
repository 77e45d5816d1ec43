// A script is one loaded chunk: its text, its string constants, and a *function info* for each
// function in it. It belongs to the process. Every isolate that loads the same text gets the same
// script, and so the same bytecode, feedback and machine code.
//
// An isolate keeps nothing for each function. A closure is just a pointer to an info, and its
// upvalues. An info is small and lasts as long as its script, while its bytecode is made at the
// first call and may be flushed when unused (retirement.h). The script keeps its text so as to make
// that again.
//
// Several modules keep state here. Each has a struct of its own, whose comment names it.
#pragma once

#include "model/bytecode.h"
#include "model/owner.h"
#include "model/upvalue.h"
#include "model/variant.h"

typedef struct Script Script;

// How a variable was declared. The first four can be upvalues, and binary chunks number them so.
typedef enum {
  DECLARED_PLAIN,
  DECLARED_CONST,
  DECLARED_CLOSE = DIALECT_CLOSE_DECLARATION,
  DECLARED_VARARG = DECLARED_CLOSE == 2 ? 3 : 2,  // the `t` of `...t`
  // These have no register.
  DECLARED_KNOWN = 4,  // <const> with a value known to the compiler
  DECLARED_GLOBAL,
  DECLARED_GLOBAL_CONST,
} Declaration;

typedef struct UpvalueInfo {
  const char *name;     // NULL if stripped
  bool is_register;     // of the enclosing function; otherwise one of its upvalues
  uint8_t index;        // of that register or upvalue
  uint8_t declaration;  // a Declaration
  uint8_t assigners;    // of the variable; read only if it `is_register`, or is a main chunk's
} UpvalueInfo;

// Only such an upvalue can be one with no location, so machine code tests no other.
static inline bool upvalue_may_be_environment(const UpvalueInfo *upvalue) {
  return !upvalue->name || strcmp(upvalue->name, "_ENV") == 0;
}

// A DECLARED_KNOWN variable of an enclosing function.
typedef struct OuterConstant {
  const char *name;
  Value value;
} OuterConstant;

// With the names of its upvalues, all that it takes to compile a function alone.
typedef struct FunctionSource {
  uint32_t start;      // the offset of the parenthesis before its parameters
  uint32_t end;        // the offset just past its `end`
  int32_t start_line;  // of that parenthesis
  bool is_method;
  uint32_t stored_offset;  // of its bytecode in the script's `stored_data`
  uint32_t constant_count;
  const OuterConstant *constants;
} FunctionSource;

enum {
  HOTNESS_WARM = INT16_MAX,       // an archive has code for the function
  HOTNESS_POSTPONED = INT16_MIN,  // there was no room for its code; it must count up from here
};

// See vm/tiering.c.
typedef struct Tiering {
  // Where in the code space a call starts, for each variant; 0 while it is interpreted.
  uint32_t entries[VARIANT_COUNT];
  int16_t hotness;    // the weight of the samples taken in the interpreter
  uint8_t compiles;   // how often its code has been replaced
  uint8_t is_queued;  // a job for it is under way
  struct Code *code;  // everything compiled for it, newest first
} Tiering;

// See retirement.h. Guarded by LOCK_SCRIPTS, but for `inliner_count`.
typedef struct Retirement {
  uint32_t entries[VARIANT_COUNT];  // what `tiering.entries` are to be on revival
  uint32_t inliner_count;           // pieces of machine code that have it inlined; atomic
  uint8_t sweep_count;              // sweeps that have found it still retired
  uint8_t flush_count;              // how often it has aged out
  bool was_inlined;                 // at the last sweep or retirement
  bool is_trapped;                  // see debugged_scripts.h; atomic
} Retirement;

// Why earlier compilations came to nothing. It belongs to whoever has set `tiering.is_queued`.
typedef struct CompileSetbacks {
  uint16_t short_room_units;  // room under a memory limit that was too little; see vm/jit/install.c
  uint8_t refused_kinds;      // of code; see refusal_bit() there
  uint8_t cut_short_count;    // compilations that the closing of the last state has ended
} CompileSetbacks;

typedef struct FunctionInfo {
  Tiering tiering;
  // Read both with LOAD_ACQUIRE. Only code that has a frame of the function may use `bytecode`.
  // Anything else starts from `callable`, which is the same, or NULL if the function is retired or
  // has no bytecode. Compiling again gives the same bytes.
  Bytecode *callable;
  Bytecode *bytecode;
  Script *script;
  struct FunctionInfo *next_registered;  // see function_registry.h
  CalleeId id;                           // see function_ids.h
  bool is_registered;
  bool is_vararg;
  uint8_t parameter_count;
  uint8_t upvalue_count;
  const UpvalueInfo *upvalues;
  int32_t first_line;  // 0 for a main chunk
  int32_t last_line;
  uint32_t index;             // in script->functions
  uint32_t descendant_count;  // the functions inside it, at any depth, which follow it there
  FunctionSource source;
  Retirement retirement;
  CompileSetbacks setbacks;
} FunctionInfo;

// cache/table.c's, guarded by LOCK_SCRIPTS.
typedef struct CacheEntry {
  Script *next;          // in its bucket
  Script *next_by_name;  // in the bucket of its name, if it `is_latest`
  Script *next_kept;     // in the queue of those that the cache has a count on
  uint32_t hash;
  uint32_t kept_since;
  bool is_latest;  // no other text has been loaded under its chunk name since
  bool is_kept;
  bool was_wanted;  // since then
} CacheEntry;

// cache/ageing.c's, guarded by LOCK_SCRIPTS.
typedef struct Ageing {
  uint32_t round;
  uint32_t reviewer_count;  // holders that have reviewed it in this round
  uint32_t flush_count;     // the runtime's, when the script last heeded it
  uint8_t rounds_since_sweep;
  bool is_urgent;
} Ageing;

// The text of a chunk, or the bytes of a binary one.
typedef struct ScriptSource {
  const char *bytes;  // a String's, unless the script has `stored_data`
  uint32_t length;
  uint32_t hash;  // by string_hash_bytes()
} ScriptSource;

// src/remote's. Each field is atomic.
typedef struct ScriptOffers {
  uint64_t digest[2];
  bool is_asked;
} ScriptOffers;

struct Script {
  Owner owner;  // its size is what loading took
  ScriptSource source;
  // Code-cache data that outlasts the script and has the bytecode of every function, or NULL. With
  // it the script borrows its source and its names, and is never parsed.
  const uint8_t *stored_data;
  uint32_t stored_bytes;
  String *chunk_name;        // NULL if stripped
  FunctionInfo **functions;  // in source order; the main chunk is first
  uint32_t function_count;
  uint32_t expected_bytes;  // the size of its source, as far as that was known at the start
  int depth;                // the syntax levels that loading it took
  bool is_binary;           // so its bytecode cannot be made again, and is never dropped
  InternedSet atoms;        // constants.c's; guarded by LOCK_SCRIPTS once it is complete
  CacheEntry cache_entry;
  Ageing ageing;
  ScriptOffers offers;
  struct DebuggedScript *debugged;  // or NULL; see debugged_scripts.h
  // By the index of a function; see probes.h. NULL unless the script is counted for coverage.
  const uint32_t *const *probe_tables;

  // The rest is private to script.c, and guarded by LOCK_SCRIPTS once the script is complete.
  uint32_t function_capacity;
  bool is_complete;
  struct ScriptBlock *blocks;
  String **strings;  // a hash set of the strings that the script owns
  uint32_t string_count;
  uint32_t string_capacity;
};

// Each function below that returns a pointer returns NULL out of memory.

// An empty script with one count, which only the caller sees until script_complete().
Script *script_create(size_t expected_bytes);

// What its owner's `destroy` is at first, and what a replacement must end with.
void script_destroy(Owner *owner);

// NULL for another kind of owner.
static inline Script *script_of_owner(Owner *owner) {
  return owner->is_script ? CONTAINER_OF(owner, Script, owner) : NULL;
}

// The counts on it other than the cache's. The caller holds LOCK_SCRIPTS.
static inline uint32_t script_holder_count(const Script *script) {
  return LOAD_SEQ_CST(script->owner.count) - script->cache_entry.is_kept;
}

// Whether other processes are likely to load it too, so that a compile server should know it.
static inline bool script_is_notable(const Script *script) {
  enum { NOTABLE_BYTES = 1 << 10 };
  return script->source.length >= NOTABLE_BYTES ||
         (script->chunk_name && script->chunk_name->bytes[0] == '@');
}

// Each copies its argument, unless that is borrowed. The source must be set before the script is
// complete.
const char *script_set_source(Script *script, const char *bytes, size_t length);
String *script_set_chunk_name(Script *script, const char *name);

// Zeroed memory that lasts as long as the script, which is not yet complete.
void *script_allocate(Script *script, size_t size_bytes);

// Makes room for this many infos in all, and returns `functions`.
FunctionInfo **script_reserve_functions(Script *script, uint32_t capacity);

// Appends an info, with its id and index set, to a script that is not yet complete.
FunctionInfo *script_add_function(Script *script);

// Fixes the script's size, and makes its functions with bytecode callable. After this any thread
// may use it.
void script_complete(Script *script);

// A string that lasts as long as the script, with one address for one text. `hash` is that of
// string_hash_bytes(). It is never an atom.
String *script_string(Script *script, const char *bytes, size_t length, uint32_t hash);

// Visits the strings that the script owns. The caller holds LOCK_SCRIPTS.
void script_visit_strings(const Script *script, void (*visit)(void *data, const String *string),
                          void *data);

// A hint that script_string() will soon be asked for a text with this hash.
void script_prefetch_string(const Script *script, uint32_t hash);

// The bytes of such a string, for the name of a variable.
const char *script_name(Script *script, const char *bytes, size_t length);
