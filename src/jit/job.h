// A compile *job* is all that the compiler is told: bytecode, a copy of its feedback, and
// descriptions of the strings, shapes and callees that those mention. It is plain data. It names
// things by index, and holds no address, hash or id of this process, so the same job gives the same
// code anywhere. That is what lets one compiler serve the compile thread, archives and the server.
// (Under coverage it has the numbers of probes, which depend on the order of the process's loads.)
//
// The *bindings* say what each index stands for in this process. Only the linker and the dumps read
// them.
#pragma once

#include "base/arena.h"
#include "jit/output.h"
#include "model/code.h"
#include "model/plans.h"
#include "model/probes.h"
#include "model/script.h"
#include "model/shape.h"

// The most instructions that a compiled function may have.
enum { JOB_LENGTH_LIMIT = 1 << 16 };
static_assert(JOB_LENGTH_LIMIT - 1 <= UINT16_MAX, "a node and a CodePosition hold any pc");

// Every job starts with these strings and this shape.
enum {
  JOB_FIRST_EVENT = 0,
  JOB_FIRST_TYPE_NAME = JOB_FIRST_EVENT + EVENT_COUNT,
  JOB_COUNT_NAME = JOB_FIRST_TYPE_NAME + LUA_NUMTYPES,  // "n", if there are vararg tables
  JOB_KNOWN_STRING_COUNT = JOB_COUNT_NAME + DIALECT_HAS_VARARG_TABLES,
  JOB_EMPTY_SHAPE = 0,
};

typedef struct JobString {
  size_t length;
  bool is_atom;
  // Its text if it is a key of a shape, and otherwise NULL. Another process has the constants
  // already, but needs this to make the shapes.
  const char *key;
} JobString;

typedef struct JobShape {
  uint32_t count;
  const uint32_t *keys;  // strings
  bool is_frozen;
} JobShape;

static inline bool job_shape_is_only_index(const JobShape *shape) {
  return shape->count == 1 && shape->keys[0] == JOB_FIRST_EVENT + EVENT_INDEX;
}

// The feedback of one instruction.
typedef struct JobSite {
  uint16_t flags;
  TagSet types;
  uint8_t count;   // of shapes or callees
  uint8_t growth;  // feedback_growth() and plans_growth()
  uint16_t dictionary_slot;
  union {
    struct {
      uint16_t shapes[FEEDBACK_SHAPE_COUNT];
      uint16_t transitions[FEEDBACK_SHAPE_COUNT];  // where a store leads; JOB_EMPTY_SHAPE: nowhere
    };
    // CALLEE_FIRST_FUNCTION plus the index of a function that could be inlined, or else a
    // built-in, a signature or a tag.
    CalleeId callees[FEEDBACK_CALLEE_COUNT];
    // The content id that an upvalue has always had, or 0. A function is named as in `callees`, and
    // TAG_CLOSURE stands for any.
    ContentId content;
    struct {
      uint8_t slot_count;
      uint8_t array_count;
    };
  };
  uint32_t first_plan : 28;  // among its function's
  uint32_t plan_count : 4;
} JobSite;

// An instruction that records feedback records some whenever it runs.
static inline bool job_site_has_run(const JobSite *site) {
  return site->flags || site->types || site->plan_count;
}

typedef struct JobScope {
  uint32_t start_pc;
  uint32_t end_pc;
} JobScope;

typedef struct JobUpvalue {
  bool is_register;
  uint8_t index;
  uint8_t assigners;
} JobUpvalue;

typedef struct JobChild {
  uint32_t function;
  int upvalue_count;
  const JobUpvalue *upvalues;
} JobChild;

// A new field needs a line in encoding/records.c, and one in job_fit.c unless it is feedback.
typedef struct JobFunction {
  const Instruction *code;  // NULL for a function that is only named, as a child
  const JobSite *sites;
  const JobSite *metamethod_sites;  // the Bytecode's `metamethod_feedback`, or NULL
  const ForeignPlan *plans;
  const Value *constants;  // the payload of a string is its index
  const JobChild *children;
  const JobScope *scopes;          // of the local variables
  const bool *may_be_environment;  // for each upvalue
  const Probe *probes;             // its table, or NULL if it is not counted for coverage
  const int32_t *lines;            // NULL unless the job `has_sample_points`, or if it is stripped
  uint32_t length;
  uint32_t constant_count;
  uint32_t child_count;
  uint32_t scope_count;
  uint32_t plan_count;
  uint8_t upvalue_count;
  uint8_t frame_size;
  uint8_t parameter_count;
  bool is_vararg;
  bool is_stripped;
  bool is_hot;
  // Its code has been replaced or forgotten. So machine code that is still in use, its own or a
  // caller's, may handle cases that its feedback lacks.
  bool may_lack_feedback;
} JobFunction;

// How far the code may lean on feedback. Each recompilation moves a function toward the end.
typedef enum {
  TRUST_FULL,
  TRUST_SEEN,  // an instruction that never ran is compiled, not made an exit
  TRUST_NONE,  // no guard can fail but for lack of memory
  TRUST_COUNT,
} Trust;

typedef struct Job {
  VECTOR(JobFunction *) functions;  // the first is the one to compile
  VECTOR(JobString) strings;
  VECTOR(JobShape) shapes;
  int32_t loop_pc;  // or CODE_WHOLE_FUNCTION
  Variant variant;
  VECTOR(uint8_t) line_starts;  // of the first function, for announcing code; see line_starts.h
  // NULL, or for each instruction of the first function whether the code must exit there for a
  // debugger. Such a job is never encoded.
  const bool *breakpoints;
  Trust trust;
  bool stresses_exits;
  bool has_sample_points;      // for the profiler; see builder/observing.h
  bool wants_positions;        // see Output; the instructions are the same either way
  bool keeps_frame_pointer;    // so that a profiler can follow the chain of frames through the code
  ProcessorFeatures features;  // those that its code may use
} Job;

// Whether its code would do anything for an observer. Such code is of no use to another process.
static inline bool job_is_observed(const Job *job) {
  for (int i = 0; i < job->functions.count; i++) {
    if (job->functions.items[i]->probes) return true;
  }
  return job->has_sample_points;
}

typedef struct JobBindings {
  VECTOR(FunctionInfo *) functions;
  VECTOR(String *) strings;
  VECTOR(Shape *) shapes;
  VECTOR(Script *) held_scripts;
  InternedSet interned;  // those shapes, and any of those strings that no script keeps
} JobBindings;

// Describes `info`, whose script the caller holds, and the callees worth inlining. `job` and
// `bindings` start as zeros, but for what the job asks of the compiler, such as its variant. Call
// job_release() afterwards, even if the arena ran out.
void job_describe(Arena *arena, FunctionInfo *info, Job *job, JobBindings *bindings);

// Leaves the bindings as zeros.
void job_release(JobBindings *bindings);
