// Lists the fields of a Job and an Output for a Coder, which makes each function here both the
// encoder and the decoder of its record.
//
// A new field of Job, JobFunction or Output needs a line here. JobSite, Exit and the other records
// that are copied whole need none, but must have no padding.
#include "jit/encoding/coder.h"

static void code_child(Coder *coder, const JobChild *child) {
  CODE_FIELD(coder, child->function);
  CODE_LENGTH(coder, child->upvalues, child->upvalue_count);
  for (int i = 0; i < child->upvalue_count; i++) {
    CODE_FIELD(coder, child->upvalues[i].is_register);
    CODE_FIELD(coder, child->upvalues[i].index);
    CODE_FIELD(coder, child->upvalues[i].assigners);
  }
}

static void code_sites(Coder *coder, const JobSite **sites, uint32_t length) {
  if (coder_reads(coder)) *sites = ARENA_NEW(coder->arena, JobSite, length);
  for (uint32_t pc = 0; pc < length; pc++) {
    coder_trimmed(coder, (void *)&(*sites)[pc], sizeof(JobSite));
  }
}

// An array whose length follows from other fields, or NULL.
static void code_optional_array(Coder *coder, void **items, size_t count, size_t item_bytes) {
  bool is_present = *items != NULL;
  CODE_FIELD(coder, is_present);
  if (!is_present) return;
  if (coder_reads(coder)) *items = arena_allocate(coder->arena, count * item_bytes);
  coder_bytes(coder, *items, count * item_bytes);
}

static void code_function(Coder *coder, JobFunction *function) {
  bool has_code = function->code != NULL;
  CODE_FIELD(coder, has_code);
  if (!has_code) return;

  uint32_t part = coder_begin_part(coder);
  CODE_ARRAY(coder, function->code, function->length);
  CODE_ARRAY(coder, function->scopes, function->scope_count);
  coder_end_part(coder, part, PART_BYTES);

  CODE_FIELD(coder, function->frame_size);
  CODE_FIELD(coder, function->parameter_count);
  CODE_FIELD(coder, function->upvalue_count);
  CODE_FIELD(coder, function->is_vararg);
  CODE_FIELD(coder, function->is_stripped);
  CODE_FIELD(coder, function->is_hot);
  CODE_FIELD(coder, function->may_lack_feedback);

  if (coder_reads(coder)) {
    function->may_be_environment = ARENA_NEW(coder->arena, bool, function->upvalue_count);
  }
  for (int i = 0; i < function->upvalue_count; i++) {
    CODE_FIELD(coder, function->may_be_environment[i]);
  }
  code_sites(coder, &function->sites, function->length);
  bool calls_metamethods = function->metamethod_sites != NULL;
  CODE_FIELD(coder, calls_metamethods);
  if (calls_metamethods) code_sites(coder, &function->metamethod_sites, function->length);
  code_optional_array(coder, (void *)&function->probes, probe_table_length(function->length),
                      sizeof(Probe));
  code_optional_array(coder, (void *)&function->lines, function->length, sizeof(int32_t));
  CODE_LENGTH(coder, function->plans, function->plan_count);
  for (uint32_t i = 0; i < function->plan_count; i++) {
    coder_trimmed(coder, (void *)&function->plans[i], sizeof(ForeignPlan));
  }
  CODE_LENGTH(coder, function->constants, function->constant_count);
  for (uint32_t i = 0; i < function->constant_count; i++) {
    CODE_FIELD(coder, function->constants[i].tag);
    CODE_FIELD(coder, function->constants[i].as);
  }
  CODE_LENGTH(coder, function->children, function->child_count);
  for (uint32_t i = 0; i < function->child_count; i++) code_child(coder, &function->children[i]);
}

static void code_string(Coder *coder, JobString *string) {
  uint32_t part = coder_begin_part(coder);
  uint32_t key_bytes = string->key ? (uint32_t)string->length + 1 : 0;
  CODE_FIELD(coder, string->is_atom);
  CODE_ARRAY(coder, string->key, key_bytes);
  if (!key_bytes) CODE_FIELD(coder, string->length);
  if (coder_reads(coder) && key_bytes) string->length = key_bytes - 1;
  if (coder_reads(coder) && !key_bytes) string->key = NULL;
  coder_end_part(coder, part, PART_STRING);
}

static void code_shape(Coder *coder, const JobShape *shape) {
  CODE_FIELD(coder, shape->is_frozen);
  CODE_LENGTH(coder, shape->keys, shape->count);
  uint32_t part = coder_begin_part(coder);
  coder_bytes(coder, (void *)shape->keys, shape->count * sizeof *shape->keys);
  coder_end_part(coder, part, PART_SHAPE);
}

static void code_job(Coder *coder, Job *job) {
  CODE_FIELD(coder, job->loop_pc);  // first, for job_peek_loop_pc()
  CODE_FIELD(coder, job->variant);
  if (job->variant == VARIANT_ANNOUNCING) CODE_VECTOR(coder, job->line_starts);
  CODE_FIELD(coder, job->trust);
  CODE_FIELD(coder, job->stresses_exits);
  CODE_FIELD(coder, job->has_sample_points);
  CODE_FIELD(coder, job->wants_positions);
  CODE_FIELD(coder, job->keeps_frame_pointer);
  CODE_FIELD(coder, job->features);

  CODE_LENGTH(coder, job->strings.items, job->strings.count);
  for (int i = 0; i < job->strings.count; i++) code_string(coder, &job->strings.items[i]);
  CODE_LENGTH(coder, job->shapes.items, job->shapes.count);
  for (int i = 0; i < job->shapes.count; i++) code_shape(coder, &job->shapes.items[i]);
  CODE_LENGTH(coder, job->functions.items, job->functions.count);
  for (int i = 0; i < job->functions.count; i++) {
    if (coder_reads(coder)) job->functions.items[i] = ARENA_NEW(coder->arena, JobFunction, 1);
    code_function(coder, job->functions.items[i]);
  }
}

static void code_output(Coder *coder, Output *output) {
  CODE_VECTOR(coder, output->bytes);
  CODE_VECTOR(coder, output->relocations);
  CODE_VECTOR(coder, output->exits);
  CODE_VECTOR(coder, output->exit_slots);
  CODE_VECTOR(coder, output->recipe_steps);
  CODE_VECTOR(coder, output->constants);
  CODE_VECTOR(coder, output->inlined_calls);
  CODE_VECTOR(coder, output->positions);
  CODE_FIELD(coder, output->first_stub_offset);
  CODE_FIELD(coder, output->sunk_count);
  CODE_FIELD(coder, output->features);
}

void job_encode(Arena *arena, const Job *job, Encoding *encoding) {
  code_job(&(Coder){arena, encoding}, (Job *)job);
}

void output_encode(Arena *arena, const Output *output, Encoding *encoding) {
  code_output(&(Coder){arena, encoding}, (Output *)output);
}

int32_t job_peek_loop_pc(const void *bytes) {
  int32_t loop_pc;
  memcpy(&loop_pc, bytes, sizeof loop_pc);
  return loop_pc;
}

const char *job_decode_to_fit(Arena *arena, const void *bytes, size_t size_bytes, Job *job) {
  Coder coder = {arena, NULL, bytes, size_bytes};
  *job = (Job){0};
  code_job(&coder, job);
  job->strings.capacity = job->strings.count;
  job->shapes.capacity = job->shapes.count;
  job->functions.capacity = job->functions.count;
  return coder_is_done(&coder) ? job_verify_indexes(job) : "malformed job";
}

const char *job_decode(Arena *arena, const void *bytes, size_t size_bytes, Job *job) {
  const char *fault = job_decode_to_fit(arena, bytes, size_bytes, job);
  return fault ? fault : job_verify_bytecode(arena, job);
}

const char *output_decode(Arena *arena, const void *bytes, size_t size_bytes, const Job *job,
                          Output *output) {
  Coder coder = {arena, NULL, bytes, size_bytes};
  *output = (Output){0};
  code_output(&coder, output);
  return coder_is_done(&coder) ? output_verify(output, job) : "malformed output";
}
