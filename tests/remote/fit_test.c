// A job fits the functions that it describes, and no change to what it says of them does.
#include "jit/encoding/encoding.h"
#include "jit/job_fit.h"
#include "model/runtime.h"
#include "support/host.h"

static const char program[] =
    "local function grow(p, k) p.z = p.x * 2.5 + k return p end "
    "local function name(v) return type(v) == 'userdata' and 'a box' or ('%d'):format(v.z // 1) "
    "end "
    "local function run(k) local p = grow({ x = k, y = true }, k) "
    "  return function() return name(p) .. k end end "
    "for i = 1, 20 do assert(run(i)()) end";

static struct {
  Arena *arena;
  Encoding encoding;
  const JobBindings *own;
  Job copy;
  JobBindings bound;
  int change_counts[4];
  unsigned seed;
} scene;

static bool copy_fits(void) {
  job_release(&scene.bound);
  scene.bound = (JobBindings){.functions = scene.own->functions};
  return !job_verify_indexes(&scene.copy) && job_fit(scene.arena, &scene.copy, &scene.bound);
}

static void restore_copy(void) {
  assert_null(job_decode(scene.arena, scene.encoding.bytes.items,
                         (size_t)scene.encoding.bytes.count, &scene.copy));
}

// Flips one bit of each byte in turn.
static void assert_each_byte_matters(const void *field, size_t size_bytes, int *count) {
  for (uint8_t *byte = (uint8_t *)field; byte < (uint8_t *)field + size_bytes; byte++) {
    uint8_t bit = size_bytes == 1 ? 1 : (uint8_t)(1 << rand_r(&scene.seed) % 8);
    *byte ^= bit;
    assert_false(copy_fits());
    *byte ^= bit;
    ++*count;
  }
}

#define ASSERT_MATTERS(field, kind) \
  assert_each_byte_matters(&(field), sizeof(field), &scene.change_counts[kind])

enum { OF_FUNCTION, OF_CHILD, OF_TRANSITION, OF_SHAPE };

static void change_function(const JobFunction *function) {
  ASSERT_MATTERS(function->frame_size, OF_FUNCTION);
  ASSERT_MATTERS(function->parameter_count, OF_FUNCTION);
  ASSERT_MATTERS(function->is_vararg, OF_FUNCTION);
  ASSERT_MATTERS(function->is_stripped, OF_FUNCTION);
  for (uint32_t i = 0; i < function->length; i++) ASSERT_MATTERS(function->code[i], OF_FUNCTION);
  for (uint32_t i = 0; i < function->scope_count; i++)
    ASSERT_MATTERS(function->scopes[i], OF_FUNCTION);
  for (int i = 0; i < function->upvalue_count; i++) {
    ASSERT_MATTERS(function->may_be_environment[i], OF_FUNCTION);
  }
  for (uint32_t i = 0; i < function->constant_count; i++) {
    ASSERT_MATTERS(function->constants[i].tag, OF_FUNCTION);
    ASSERT_MATTERS(function->constants[i].as, OF_FUNCTION);
  }
  for (uint32_t i = 0; i < function->child_count; i++) {
    const JobChild *child = &function->children[i];
    ASSERT_MATTERS(child->function, OF_CHILD);
    for (int k = 0; k < child->upvalue_count; k++)
      ASSERT_MATTERS(child->upvalues[k].index, OF_CHILD);
  }
}

// Makes each store lead to the shape that it started from.
static void change_transitions(const JobFunction *function) {
  for (uint32_t pc = 0; pc < function->length; pc++) {
    JobSite *site = (JobSite *)&function->sites[pc];
    uint16_t transition = site->transitions[0];
    if (function->code[pc].opcode != OP_SET_FIELD || !transition || !site->shapes[0]) continue;
    site->transitions[0] = site->shapes[0];
    assert_false(copy_fits());
    site->transitions[0] = transition;
    scene.change_counts[OF_TRANSITION]++;
  }
}

static void repeat_a_key(const JobShape *shape) {
  if (shape->count < 2) return;
  uint32_t *keys = (uint32_t *)shape->keys, second = keys[1];
  keys[1] = keys[0];
  assert_false(copy_fits());
  keys[1] = second;
  scene.change_counts[OF_SHAPE]++;
}

static bool check_job(Arena *arena, const Job *job, const JobBindings *bindings,
                      struct Output *output) {
  (void)output;
  scene.arena = arena;
  scene.own = bindings;
  scene.encoding = (Encoding){0};
  job_encode(arena, job, &scene.encoding);
  restore_copy();
  for (int i = 0; i < job->shapes.count; i++) repeat_a_key(&scene.copy.shapes.items[i]);
  for (int i = 0; i < job->functions.count; i++) {
    if (!job->functions.items[i]->code) continue;
    change_function(scene.copy.functions.items[i]);
    change_transitions(scene.copy.functions.items[i]);
  }
  assert_true(copy_fits());
  assert_memory_equal(scene.bound.strings.items, bindings->strings.items,
                      (size_t)job->strings.count * sizeof(String *));
  assert_memory_equal(scene.bound.shapes.items, bindings->shapes.items,
                      (size_t)job->shapes.count * sizeof(Shape *));
  return false;
}

static void only_the_same_functions_fit(void **state) {
  (void)state;
  runtime.options = (Options){.jit = JIT_EAGER, .jit_server.address = "unused"};
  runtime.command.has_set_options = true;
  upper_layers.remote.compile = check_job;
  lua_State *L = host_open();
  assert_runs(L, program);
  lua_close(L);
  for (size_t i = 0; i < COUNT_OF(scene.change_counts); i++)
    assert_true(scene.change_counts[i] > 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_same_functions_fit)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
