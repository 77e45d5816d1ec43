// Walks a job beside the real functions, strings and shapes, as job.c would have to describe them,
// and compares instead of copying. Feedback may differ, because guards check it when the code runs.
// Whatever the compiler takes as a fact must be the same.
#include "jit/job_fit.h"

#include "base/counters.h"
#include "base/word_map.h"
#include "model/runtime.h"

typedef struct Fitter {
  Arena *arena;
  const Job *job;
  JobBindings *bindings;
  WordMap bound;
} Fitter;

// Whether `object` exists and has not been bound yet. The compiler assumes that different indexes
// name different things, so nothing may be bound twice.
static bool is_new(Fitter *f, const void *object) {
  return object && !(*word_map_place(f->arena, &f->bound, (uintptr_t)object, 0))++;
}

static String *intern(const Fitter *f, const char *bytes, size_t length) {
  if (length > SHORT_STRING_LENGTH) return NULL;
  return atom_intern(&f->bindings->interned, bytes, length, string_hash_bytes(bytes, length));
}

// A constant may be an atom in one process and not in another. Strings are equal by content, so
// only one that the job takes for an atom has to be made one here.
static bool fit_string(Fitter *f, uint64_t index, String *own) {
  const JobString *described = &f->job->strings.items[index];
  String **bound = &f->bindings->strings.items[index];
  if (*bound) return *bound == own || string_equal(*bound, own);
  if (described->length != own->length) return false;
  if (described->is_atom && !string_atom_id(own)) {
    own = intern(f, own->bytes, own->length);
    counter_add(COUNTER_ATOMS_PROMOTED, own != NULL);
  }
  *bound = own;
  return is_new(f, own);
}

// Light and full userdata are both called "userdata", so that string has two indexes. Constants and
// shapes always use the first, and a job that uses the second for them does not fit.
enum { SECOND_USERDATA_NAME = JOB_FIRST_TYPE_NAME + LUA_TUSERDATA };

static bool fit_names(Fitter *f) {
  for (int i = 0; i < JOB_KNOWN_STRING_COUNT; i++) {
    String *name = i < JOB_FIRST_TYPE_NAME ? runtime.strings.events[i - JOB_FIRST_EVENT]
                   : i < JOB_COUNT_NAME    ? runtime.strings.type_names[i - JOB_FIRST_TYPE_NAME]
                                           : runtime.strings.single_bytes['n'];
    const JobString *string = &f->job->strings.items[i];
    if (i == SECOND_USERDATA_NAME && string->key) return false;
    if (!string->is_atom || string->length != name->length) return false;
    f->bindings->strings.items[i] = name;
    is_new(f, name);
  }
  for (int i = 0; i < f->job->strings.count; i++) {
    const JobString *string = &f->job->strings.items[i];
    if (!string->key) continue;
    String *atom = intern(f, string->key, string->length);
    if (!atom || !string->is_atom || !fit_string(f, (uint64_t)i, atom)) return false;
  }
  return true;
}

static bool fit_shape(Fitter *f, const JobShape *described) {
  Shape *shape = described->is_frozen ? runtime.shapes.frozen_empty : runtime.shapes.empty;
  for (uint32_t i = 0; shape && i < described->count; i++) {
    if (!f->job->strings.items[described->keys[i]].key) return false;
    String *key = f->bindings->strings.items[described->keys[i]];
    Shape *grown = shape_find_transition(&f->bindings->interned, shape, key);
    if (!grown && shape_find_string(shape, key) != SLOT_ABSENT) return false;
    shape = grown ? grown : shape_add_transition(&f->bindings->interned, shape, key);
  }
  VECTOR_PUSH(f->arena, f->bindings->shapes, shape);
  return is_new(f, shape);
}

static bool fit_constant(Fitter *f, const Value *described, const Value *own) {
  if (described->tag != own->tag) return false;
  if (own->tag == TAG_STRING) {
    return described->as.bits != SECOND_USERDATA_NAME &&
           fit_string(f, described->as.bits, LOAD_ACQUIRE(own->as.string));
  }
  return described->as.bits == (tag_has_payload(own->tag) ? own->as.bits : 0);
}

static bool child_fits(const Fitter *f, const JobChild *described, const FunctionInfo *own) {
  bool fits = f->bindings->functions.items[described->function] == own &&
              described->upvalue_count == own->upvalue_count;
  for (int i = 0; fits && i < own->upvalue_count; i++) {
    fits = described->upvalues[i].is_register == own->upvalues[i].is_register &&
           described->upvalues[i].index == own->upvalues[i].index &&
           described->upvalues[i].assigners == own->upvalues[i].assigners;
  }
  return fits;
}

// Of all feedback, only these are facts that no guard checks: where a store leads, and that a store
// site has no frozen shape.
static bool site_fits(const Fitter *f, const JobFunction *function, uint32_t pc) {
  const JobSite *site = &function->sites[pc];
  Instruction instruction = function->code[pc];
  Opcode opcode = instruction.opcode;
  if (opcode_feedback(opcode) == FEEDBACK_CALL) return true;
  bool is_store = opcode_feedback(opcode) == FEEDBACK_FIELD && opcode_writes_table(opcode);
  for (int i = 0; i < site->count; i++) {
    const Shape *shape = f->bindings->shapes.items[site->shapes[i]];
    if (is_store && shape->is_frozen) return false;
    if (site->transitions[i] == JOB_EMPTY_SHAPE) continue;
    if (!is_store) return false;
    const String *name =
        f->bindings->strings
            .items[function->constants[instruction_key(instruction).number].as.bits];
    const Shape *grown = f->bindings->shapes.items[site->transitions[i]];
    if (grown->parent != shape || grown->keys[shape->count].as.string != name) return false;
  }
  return true;
}

// Code that does not count must never run under coverage, nor code that does without.
static bool probes_fit(const JobFunction *described, const FunctionInfo *info) {
  const Probe *own = probe_table_of(info);
  if (!own || !described->probes) return own == described->probes;
  return memcmp(own, described->probes, probe_table_length(described->length) * sizeof *own) == 0;
}

static bool fit_function(Fitter *f, const JobFunction *described, const FunctionInfo *info) {
  const Bytecode *own = LOAD_ACQUIRE(info->bytecode);
  bool fits =
      described->length == own->length && described->constant_count == own->constant_count &&
      described->child_count == own->child_count && described->scope_count == own->local_count &&
      described->upvalue_count == info->upvalue_count && described->frame_size == own->frame_size &&
      described->parameter_count == own->parameter_count &&
      described->is_vararg == own->is_vararg && described->is_stripped == !own->lines &&
      memcmp(described->code, own->code, own->length * sizeof *own->code) == 0 &&
      probes_fit(described, info);
  for (uint32_t i = 0; fits && i < own->constant_count; i++) {
    fits = fit_constant(f, &described->constants[i], &own->constants[i]);
  }
  for (uint32_t i = 0; fits && i < own->child_count; i++) {
    fits = child_fits(f, &described->children[i], own->children[i]);
  }
  for (uint32_t i = 0; fits && i < own->local_count; i++) {
    fits = described->scopes[i].start_pc == own->locals[i].start_pc &&
           described->scopes[i].end_pc == own->locals[i].end_pc;
  }
  for (int i = 0; fits && i < info->upvalue_count; i++) {
    fits = described->may_be_environment[i] == upvalue_may_be_environment(&info->upvalues[i]);
  }
  for (uint32_t pc = 0; fits && pc < own->length; pc++) fits = site_fits(f, described, pc);
  return fits;
}

bool job_fit(Arena *arena, const Job *job, JobBindings *bindings) {
  Fitter f = {arena, job, bindings};
  bindings->strings.items = ARENA_NEW(arena, String *, job->strings.count);
  bindings->strings.count = bindings->strings.capacity = job->strings.count;
  // The lines are not compared, and only announcing code and sample points depend on them.
  bool fits = job->variant != VARIANT_ANNOUNCING && !job->has_sample_points &&
              bindings->functions.count == job->functions.count && fit_names(&f) &&
              !job->shapes.items[JOB_EMPTY_SHAPE].is_frozen;
  for (int i = 0; fits && i < job->shapes.count; i++) fits = fit_shape(&f, &job->shapes.items[i]);
  for (int i = 0; fits && i < job->functions.count; i++) {
    const FunctionInfo *info = bindings->functions.items[i];
    fits = is_new(&f, info) && info->id >= CALLEE_FIRST_FUNCTION &&
           (!job->functions.items[i]->code || fit_function(&f, job->functions.items[i], info));
  }
  for (int i = 0; fits && i < job->strings.count; i++) fits = bindings->strings.items[i] != NULL;
  return fits;
}
