// Makes a job from a function that has become hot. Everything that the compiler will need is copied
// now, since other threads go on recording feedback. Each string, shape and function gets an index
// the first time that it is met, and the bindings remember what that index stands for.
#include "jit/job.h"

#include "base/word_map.h"
#include "jit/features.h"
#include "jit/line_starts.h"
#include "model/debugged_scripts.h"
#include "model/function_registry.h"
#include "model/retirement.h"
#include "model/runtime.h"

// Callees are described breadth first, so that the budget goes to the nearest.
enum { CALLEE_LENGTH_LIMIT = 200, CALLEE_BUDGET = 1500, COLD_CALLEE_LENGTH_LIMIT = 16 };

typedef struct Describer {
  Arena *arena;
  Job *job;
  JobBindings *bindings;
  WordMap indexes;     // from an address to its index plus one
  WordMap callee_ids;  // from the id of a function that may be inlined to the job's id for it
  VECTOR(uint32_t) undescribed;
  uint32_t callee_length;
  bool has_many_callees;  // at some call that has been described
} Describer;

// Whether `object` is new, in which case it takes the index `next`.
static bool claim_index(Describer *d, const void *object, int next, uint32_t *index) {
  uintptr_t *place = word_map_place(d->arena, &d->indexes, (uintptr_t)object, 0);
  bool is_new = !*place;
  if (is_new) *place = (uintptr_t)next + 1;
  *index = (uint32_t)*place - 1;
  return is_new;
}

static uint32_t describe_string(Describer *d, String *string) {
  uint32_t index;
  if (claim_index(d, string, d->job->strings.count, &index)) {
    VECTOR_PUSH(d->arena, d->job->strings, {string->length, string_atom_id(string) != 0});
    VECTOR_PUSH(d->arena, d->bindings->strings, string);
  }
  return index;
}

// Its keys are left to describe_other_strings().
static uint16_t describe_shape(Describer *d, Shape *shape) {
  uint32_t index;
  if (claim_index(d, shape, d->job->shapes.count, &index)) {
    VECTOR_PUSH(d->arena, d->job->shapes, {shape->count, NULL, shape->is_frozen});
    VECTOR_PUSH(d->arena, d->bindings->shapes, shape);
  }
  return (uint16_t)index;
}

static uint32_t name_function(Describer *d, FunctionInfo *info) {
  uint32_t index;
  if (claim_index(d, info, d->job->functions.count, &index)) {
    VECTOR_PUSH(d->arena, d->job->functions, ARENA_NEW(d->arena, JobFunction, 1));
    VECTOR_PUSH(d->arena, d->bindings->functions, info);
  }
  return index;
}

static bool is_hot(const FunctionInfo *info) {
  return LOAD_RELAXED(info->tiering.hotness) || LOAD_RELAXED(info->tiering.code);
}

static void queue_function(Describer *d, uint32_t index, const Bytecode *bytecode) {
  d->job->functions.items[index]->length = bytecode->length;
  VECTOR_PUSH(d->arena, d->undescribed, index);
}

// Translates a callee id of this process into one of the job. A Lua function that is too long to
// inline, or is gone, becomes TAG_CLOSURE: some closure or other.
static CalleeId describe_callee_id(Describer *d, CalleeId callee_id) {
  if (callee_id < CALLEE_FIRST_FUNCTION) return callee_id;
  if (d->job->variant == VARIANT_ANNOUNCING) return TAG_CLOSURE;  // it inlines nothing
  // The vector grows first. If the arena ran out after the script was retained, nobody would
  // release it.
  VECTOR_PUSH(d->arena, d->bindings->held_scripts, NULL);
  FunctionInfo *info = function_registry_retain(callee_id);
  if (!info) return TAG_CLOSURE;
  d->bindings->held_scripts.items[d->bindings->held_scripts.count - 1] = info->script;

  const Bytecode *bytecode = function_revive(info);
  uint32_t limit = is_hot(info) ? CALLEE_LENGTH_LIMIT : COLD_CALLEE_LENGTH_LIMIT;
  if (!bytecode || bytecode->length > limit || function_is_trapped(info)) return TAG_CLOSURE;
  uint32_t index = name_function(d, info);
  if (!d->job->functions.items[index]->length) {
    if (d->callee_length + bytecode->length > CALLEE_BUDGET) return TAG_CLOSURE;
    d->callee_length += bytecode->length;
    queue_function(d, index, bytecode);
  }
  *word_map_place(d->arena, &d->callee_ids, callee_id, 0) = CALLEE_FIRST_FUNCTION + index;
  return CALLEE_FIRST_FUNCTION + index;
}

// Which function an upvalue holds matters only if a call that has been described may inline it.
static ContentId describe_content(Describer *d, const JobSite *site, const Feedback *feedback) {
  ContentId id = LOAD_RELAXED(feedback->content);
  if (site->flags & SEEN_OTHER_CONTENT || !content_is_settled(id)) return 0;
  bool has_seen_others = site->flags & SEEN_OTHER_FUNCTION;
  if (id < CALLEE_FIRST_FUNCTION) return has_seen_others ? 0 : id;
  uintptr_t named = has_seen_others ? 0 : *word_map_place(d->arena, &d->callee_ids, id, 0);
  return named ? (ContentId)named : TAG_CLOSURE;
}

// The name that an instruction with FEEDBACK_FIELD stores to, or NULL if it reads.
static const String *stored_name(const Bytecode *bytecode, Instruction instruction) {
  if (!opcode_writes_table(instruction.opcode)) return NULL;
  return LOAD_ACQUIRE(bytecode->constants[instruction_key(instruction).number].as.string);
}

// The code may outlive its feedback, so the job takes a count. If the site has just been forgotten,
// the id may be free or another shape's, which costs only a useless guard. Out of memory, the job
// goes without the shape.
static Shape *hold_named_shape(Describer *d, uint16_t id) {
  if (id == SHAPE_ID_EMPTY) return runtime.shapes.empty;
  if (id == SHAPE_ID_FROZEN_EMPTY) return runtime.shapes.frozen_empty;
  if (!shape_id_is_counted(id)) return NULL;
  InternedHandle handle = interned_handle(INTERNED_SHAPE, id);
  return interned_try_hold(&d->bindings->interned, handle) ? interned_item(handle) : NULL;
}

static void describe_field(Describer *d, JobSite *site, const Feedback *feedback,
                           const String *stored) {
  site->dictionary_slot = LOAD_RELAXED(feedback->field.dictionary_slot);
  for (int i = 0; i < FEEDBACK_SHAPE_COUNT && !(site->flags & SEEN_MANY_SHAPES); i++) {
    uint16_t id = i ? LOAD_RELAXED(feedback->field.other_shapes[i - 1])
                    : (uint16_t)LOAD_RELAXED(feedback->field.first);
    Shape *shape = hold_named_shape(d, id);
    if (!shape || (stored && shape->is_frozen)) continue;
    bool can_grow = stored && string_atom_id(stored);
    Shape *grown = can_grow ? shape_find_transition(&d->bindings->interned, shape, stored) : NULL;
    site->transitions[site->count] = grown ? describe_shape(d, grown) : JOB_EMPTY_SHAPE;
    site->shapes[site->count++] = describe_shape(d, shape);
  }
}

// The site names its shape only if it has met no other.
static void describe_key(Describer *d, JobSite *site, const Feedback *feedback) {
  if (LOAD_RELAXED(feedback->key.has_other_shapes)) return;
  Shape *shape = hold_named_shape(d, (uint16_t)LOAD_RELAXED(feedback->key.shape));
  if (shape) site->shapes[site->count++] = describe_shape(d, shape);
}

static JobSite describe_flags(const Feedback *feedback) {
  JobSite site;
  memset(&site, 0, sizeof site);
  site.growth = feedback_growth(feedback);
  site.flags = LOAD_RELAXED(feedback->flags);
  site.types = LOAD_RELAXED(feedback->types);
  return site;
}

static void describe_callees(Describer *d, JobSite *site, const Feedback *feedback) {
  d->has_many_callees |= (site->flags & SEEN_MANY_CALLEES) != 0;
  for (int i = 0; i < FEEDBACK_CALLEE_COUNT; i++) {
    CalleeId callee_id = LOAD_RELAXED(feedback->callees[i]);
    if (!callee_id) continue;
    bool is_wasted = site->flags & SEEN_MANY_CALLEES && callee_id >= CALLEE_FIRST_FUNCTION;
    site->callees[site->count++] = is_wasted ? TAG_CLOSURE : describe_callee_id(d, callee_id);
  }
}

static const JobSite *describe_metamethods(Describer *d, const Bytecode *bytecode) {
  const Feedback *feedback = LOAD_ACQUIRE(bytecode->metamethod_feedback);
  if (!feedback) return NULL;
  JobSite *sites = ARENA_NEW(d->arena, JobSite, bytecode->length);
  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    if (!LOAD_RELAXED(feedback[pc].flags)) continue;
    sites[pc] = describe_flags(&feedback[pc]);
    describe_callees(d, &sites[pc], &feedback[pc]);
  }
  return sites;
}

static void describe_name(Describer *d, const Bytecode *bytecode, Instruction instruction) {
  DecodedOperand key = instruction_key(instruction);
  if (key.kind == OPERAND_K)
    describe_string(d, LOAD_ACQUIRE(bytecode->constants[key.number].as.string));
}

// The VARARG_PREPARE of a function that makes a vararg table lists that table's shape.
static void describe_vararg_table(Describer *d, JobSite *site) {
  Shape *shape = shape_find_transition(&d->bindings->interned, runtime.shapes.empty,
                                       runtime.strings.single_bytes['n']);
  if (shape) site->shapes[site->count++] = describe_shape(d, shape);
}

static JobSite describe_site(Describer *d, const Bytecode *bytecode, uint32_t pc) {
  const Feedback *feedback = &bytecode->feedback[pc];
  Instruction instruction = bytecode->code[pc];
  JobSite site = describe_flags(feedback);
  if (pc == 0 && code_makes_vararg_table(bytecode->code)) describe_vararg_table(d, &site);
  switch (opcode_feedback(instruction.opcode)) {
    case FEEDBACK_FIELD:
      if (job_site_has_run(&site)) describe_name(d, bytecode, instruction);
      describe_field(d, &site, feedback, stored_name(bytecode, instruction));
      break;
    case FEEDBACK_KEY: describe_key(d, &site, feedback); break;
    case FEEDBACK_TABLE:
      site.slot_count = LOAD_RELAXED(feedback->constructor.slot_count);
      site.array_count = LOAD_RELAXED(feedback->constructor.array_count);
      break;
    case FEEDBACK_CALL: describe_callees(d, &site, feedback); break;
    case FEEDBACK_UPVALUE:  // see describe_content()
    case FEEDBACK_OPERATOR:
    case FEEDBACK_LENGTH:
    case FEEDBACK_NONE:
    case FEEDBACK_CONCAT:
    case FEEDBACK_FOR: break;
  }
  return site;
}

static Value describe_constant(Describer *d, const Value *constant) {
  Value copy;
  memset(&copy, 0, sizeof copy);
  copy.tag = constant->tag;
  if (copy.tag == TAG_STRING) {
    copy.as.bits = describe_string(d, LOAD_ACQUIRE(constant->as.string));
  } else if (tag_has_payload(copy.tag)) {
    copy.as = constant->as;
  }
  return copy;
}

static JobChild describe_child(Describer *d, FunctionInfo *child) {
  JobUpvalue *upvalues = ARENA_NEW(d->arena, JobUpvalue, child->upvalue_count);
  for (int i = 0; i < child->upvalue_count; i++) {
    upvalues[i] = (JobUpvalue){child->upvalues[i].is_register, child->upvalues[i].index,
                               child->upvalues[i].assigners};
  }
  return (JobChild){name_function(d, child), child->upvalue_count, upvalues};
}

static const bool *describe_environment(Describer *d, const FunctionInfo *info) {
  bool *answers = ARENA_NEW(d->arena, bool, info->upvalue_count);
  for (int i = 0; i < info->upvalue_count; i++)
    answers[i] = upvalue_may_be_environment(&info->upvalues[i]);
  return answers;
}

static void describe_plans(Describer *d, const Bytecode *bytecode, JobFunction *function) {
  VECTOR(ForeignPlan) all = {0};
  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    JobSite *site = (JobSite *)&function->sites[pc];
    ForeignPlan plans[PLANS_PER_SITE];
    site->growth += plans_growth(bytecode, pc);
    site->plan_count = (uint32_t)plans_copy(bytecode, pc, plans);
    if (site->plan_count) site->first_plan = (uint32_t)all.count;
    for (int i = 0; i < site->plan_count; i++) VECTOR_PUSH(d->arena, all, plans[i]);
  }
  function->plans = all.items;
  function->plan_count = (uint32_t)all.count;
}

static void describe_function(Describer *d, uint32_t index) {
  const FunctionInfo *info = d->bindings->functions.items[index];
  const Bytecode *bytecode = LOAD_ACQUIRE(info->bytecode);
  JobSite *sites = ARENA_NEW(d->arena, JobSite, bytecode->length);
  JobChild *children = ARENA_NEW(d->arena, JobChild, bytecode->child_count);
  JobScope *scopes = ARENA_NEW(d->arena, JobScope, bytecode->local_count);
  for (uint32_t pc = 0; pc < bytecode->length; pc++) sites[pc] = describe_site(d, bytecode, pc);
  for (uint32_t pc = 0; pc < bytecode->length; pc++) {
    if (opcode_feedback(bytecode->code[pc].opcode) != FEEDBACK_UPVALUE) continue;
    sites[pc].content = describe_content(d, &sites[pc], &bytecode->feedback[pc]);
  }
  const JobSite *metamethod_sites = describe_metamethods(d, bytecode);
  for (uint32_t i = 0; i < bytecode->child_count; i++) {
    children[i] = describe_child(d, bytecode->children[i]);
  }
  for (uint32_t i = 0; i < bytecode->local_count; i++) {
    scopes[i] = (JobScope){bytecode->locals[i].start_pc, bytecode->locals[i].end_pc};
  }
  *d->job->functions.items[index] = (JobFunction){
      .code = bytecode->code,
      .sites = sites,
      .metamethod_sites = metamethod_sites,
      .children = children,
      .scopes = scopes,
      .may_be_environment = describe_environment(d, info),
      .probes = probe_table_of(info),
      .lines = d->job->has_sample_points ? bytecode->lines : NULL,
      .length = bytecode->length,
      .constant_count = bytecode->constant_count,
      .child_count = bytecode->child_count,
      .scope_count = bytecode->local_count,
      .upvalue_count = info->upvalue_count,
      .frame_size = bytecode->frame_size,
      .parameter_count = bytecode->parameter_count,
      .is_vararg = bytecode->is_vararg,
      .is_stripped = !bytecode->lines,
      .is_hot = is_hot(info),
      .may_lack_feedback = LOAD_RELAXED(info->tiering.compiles) > 0,
  };
  if (LOAD_ACQUIRE(bytecode->plans)) describe_plans(d, bytecode, d->job->functions.items[index]);
}

// A closure that the job makes may be handed to a call with too many callees to name, as that in a
// `map` has. The builder can then inline it all the same, if the job has its code.
static void describe_callbacks(Describer *d) {
  for (int i = 0, count = d->job->functions.count; i < count; i++) {
    FunctionInfo *info = d->bindings->functions.items[i];
    bool is_only_named = !d->job->functions.items[i]->length;
    if (is_only_named && is_hot(info)) {
      function_registry_add(info);
      describe_callee_id(d, info->id);
    }
  }
}

// The builder deals strings into alias classes by their indexes (builder/aliases.h). So the names
// that the code uses are numbered first and together, and share a class only if there are many.
// This adds the constants and the keys of shapes after them.
static void describe_other_strings(Describer *d) {
  for (int i = 0; i < d->undescribed.count; i++) {
    uint32_t index = d->undescribed.items[i];
    const Bytecode *bytecode = LOAD_ACQUIRE(d->bindings->functions.items[index]->bytecode);
    Value *constants = ARENA_NEW(d->arena, Value, bytecode->constant_count);
    for (uint32_t at = 0; at < bytecode->constant_count; at++) {
      constants[at] = describe_constant(d, &bytecode->constants[at]);
    }
    d->job->functions.items[index]->constants = constants;
  }
  for (int i = 0; i < d->job->shapes.count; i++) {
    const Shape *shape = d->bindings->shapes.items[i];
    uint32_t *keys = ARENA_NEW(d->arena, uint32_t, shape->count);
    for (uint32_t slot = 0; slot < shape->count; slot++) {
      keys[slot] = describe_string(d, shape->keys[slot].as.string);
      d->job->strings.items[keys[slot]].key = shape->keys[slot].as.string->bytes;
    }
    d->job->shapes.items[i].keys = keys;
  }
}

void job_describe(Arena *arena, FunctionInfo *info, Job *job, JobBindings *bindings) {
  Describer d = {.arena = arena, .job = job, .bindings = bindings};
  job->features = usable_features();
  for (int event = 0; event < EVENT_COUNT; event++)
    describe_string(&d, runtime.strings.events[event]);
  for (int type = 0; type < LUA_NUMTYPES; type++) {
    // Both kinds of userdata have one name, but each type needs its own index.
    String *name = runtime.strings.type_names[type];
    if (describe_string(&d, name) == (uint32_t)(JOB_FIRST_TYPE_NAME + type)) continue;
    VECTOR_PUSH(arena, job->strings, {name->length, true});
    VECTOR_PUSH(arena, bindings->strings, name);
  }
  if (DIALECT_HAS_VARARG_TABLES) describe_string(&d, runtime.strings.single_bytes['n']);
  describe_shape(&d, runtime.shapes.empty);

  const Bytecode *bytecode = LOAD_ACQUIRE(info->bytecode);
  if (job->variant == VARIANT_ANNOUNCING) {
    job->line_starts.items = find_line_starts(arena, bytecode);
    job->line_starts.count = job->line_starts.capacity = (int)bytecode->length;
  }
  queue_function(&d, name_function(&d, info), bytecode);
  int done = 0;
  while (done < d.undescribed.count) describe_function(&d, d.undescribed.items[done++]);
  if (d.has_many_callees) describe_callbacks(&d);
  while (done < d.undescribed.count) describe_function(&d, d.undescribed.items[done++]);
  describe_other_strings(&d);
}

void job_release(JobBindings *bindings) {
  for (int i = 0; i < bindings->held_scripts.count; i++) {
    if (bindings->held_scripts.items[i]) owner_release(&bindings->held_scripts.items[i]->owner);
  }
  interned_set_clear(&bindings->interned);
  *bindings = (JobBindings){0};
}
