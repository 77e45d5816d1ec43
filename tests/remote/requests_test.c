// Both halves of the protocol, joined with no socket, on the jobs that a program gives.
#include <signal.h>

#include "jit/compiler.h"
#include "model/runtime.h"
#include "remote/messages.h"
#include "server/guard.h"
#include "server/request.h"
#include "support/host.h"

static const char program[] =
    "local function add(p, q) return { x = p.x + q.x, y = p.y + q.y } end "
    "local function walk(...) local sum = { x = 0, y = 0.5 } "
    "  for _, p in ipairs { ... } do sum = add(sum, p) end "
    "  return function() return ('%d'):format(sum.x) end end "
    "for i = 1, 20 do assert(walk({ x = i, y = 1 }, { x = 1, y = 2 })() == tostring(i + 1)) end";

static struct {
  PersistentAllocator global;
  CodeCache cache;
  Client client;
  SentParts parts;
  int job_count;
  int refusal_count;
  bool damages;
  unsigned seed;
} scene;

// The readers of both sides take damaged bytes, and stay within them.
static void read_damaged(Arena *arena, const Job *job, const Encoding *encoding, bool is_job) {
  for (int trial = 0; trial < 300; trial++) {
    size_t size_bytes = (size_t)encoding->bytes.count - (trial % 10 == 0);
    uint8_t *bytes = malloc(size_bytes);
    memcpy(bytes, encoding->bytes.items, size_bytes);
    bytes[(size_t)rand_r(&scene.seed) % size_bytes] = (uint8_t)rand_r(&scene.seed);
    const char *fault = is_job ? job_decode(arena, bytes, size_bytes, &(Job){0})
                               : output_decode(arena, bytes, size_bytes, job, &(Output){0});
    scene.refusal_count += fault != NULL;
    free(bytes);
  }
}

static bool compare_with_local(Arena *arena, const Job *job, const JobBindings *bindings,
                               Output *output) {
  (void)bindings;
  JobRequest sent = {0};
  Encoding local = {0}, remote = {0};
  job_encode(arena, job, &sent.encoding);
  scene.parts.arena.on_exhausted = arena->on_exhausted;
  const MessageHeader *request = request_write(arena, &sent, &scene.parts);
  Answer answer = request_answer(&scene.client, request + 1, request->size_bytes, &scene.cache, 0);
  assert_int_equal(answer.ending, ENDING_NONE);
  assert_int_equal(reply_read(arena, answer.reply, scene.client.reply.bytes, job, output),
                   FALLBACK_NONE);
  // Sent again, all its bytecode, strings and shapes are named, and it is the same job.
  uint32_t part_count = scene.client.part_count;
  request = request_write(arena, &sent, &scene.parts);
  answer = request_answer(&scene.client, request + 1, request->size_bytes, &scene.cache, 0);
  assert_int_equal(answer.reply.kind, MESSAGE_CACHED_CODE);
  assert_int_equal(scene.client.part_count, part_count);
  CodeKey key =
      code_key_of_kind(KEY_OF_JOB, sent.encoding.bytes.items, (size_t)sent.encoding.bytes.count);
  assert_int_equal(code_cache_read(&scene.cache, &key, NULL, 0), answer.reply.size_bytes);
  Output expected = {0};
  assert_true(compile_job(arena, job, &expected, NULL));
  output_encode(arena, &expected, &local);
  output_encode(arena, output, &remote);
  assert_int_equal(remote.bytes.count, local.bytes.count);
  assert_memory_equal(remote.bytes.items, local.bytes.items, local.bytes.count);
  if (scene.damages) {
    read_damaged(arena, job, &sent.encoding, true);
    read_damaged(arena, job, &local, false);
  }
  scene.job_count++;
  return true;
}

static void take_no_offers(void) {}

static void remote_code_equals_local_code(void **state) {
  (void)state;
  persistent_open(&scene.global, SIZE_MAX, NULL);
  assert_true(code_cache_open(&scene.cache, &scene.global, 1 << 20));
  client_open(&scene.client, 8 << 20, NULL);
  scene.parts.room_bytes = scene.client.limits.parts_limit_bytes;
  runtime.options = (Options){.jit = JIT_EAGER, .jit_server.address = "unused"};
  runtime.command.has_set_options = true;
  upper_layers.remote.compile = compare_with_local;
  upper_layers.remote.take_offers = take_no_offers;
  lua_State *L = host_open();
  scene.damages = true;
  assert_runs(L, program);
  scene.damages = false;
  assert_runs(L,
              "for name in ('calls closures control_flow metamethods'):gmatch '%S+' do "
              "  dofile('language/' .. name .. '_test.lua') end");
  print_message("%d jobs compared\n", scene.job_count);
  lua_close(L);
  assert_true(scene.job_count >= 50 && scene.refusal_count > 100);
  assert_int_equal(host_counter("jit.remote"), scene.job_count);
  arena_release(&scene.parts.arena);
  client_destroy(&scene.client);
  persistent_destroy(&scene.global);
}

static void point_into_client(PersistentAllocator *client, PersistentAllocator *global) {
  IN_CLIENT_REGION(client);
  void *own = allocate_in_region(8);
  {
    IN_GLOBAL_REGION(global);
    *(void **)allocate_in_region(8) = own;
  }
}

static int misplace_a_pointer(void *unused) {
  (void)unused;
  (void)signal(SIGABRT, SIG_DFL);
  PersistentAllocator client, global;
  persistent_open(&client, SIZE_MAX, NULL);
  persistent_open(&global, SIZE_MAX, NULL);
  point_into_client(&client, &global);
  return 0;
}

static void a_debug_build_catches_a_pointer_into_a_client(void **state) {
  (void)state;
#ifdef NDEBUG
  assert_int_equal(host_in_child(misplace_a_pointer, NULL), 0);
#else
  assert_int_equal(host_in_child(misplace_a_pointer, NULL), 128 + SIGABRT);
#endif
}

static void raise_signal(void *number) { (void)raise(*(int *)number); }

static void the_guard_survives_faults(void **state) {
  (void)state;
  guard_install();
  static int numbers[] = {SIGABRT, SIGSEGV, SIGABRT, 0};
  for (size_t i = 0; i < COUNT_OF(numbers); i++) {
    assert_int_equal(guard_run(raise_signal, &numbers[i]), numbers[i]);
  }
}

static void spin(void *unused) {
  for (uint64_t turns = 0;;) ADD_RELAXED(turns, (uintptr_t)unused + 1);
}

static void the_guard_ends_a_loop(void **state) {
  (void)state;
  guard_limit_time(5);
  for (int i = 0; i < 3; i++) assert_int_equal(guard_run(spin, NULL), SIGXCPU);
  assert_int_equal(guard_run(raise_signal, &(int){0}), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(remote_code_equals_local_code),
      cmocka_unit_test(a_debug_build_catches_a_pointer_into_a_client),
      cmocka_unit_test(the_guard_survives_faults),
      cmocka_unit_test(the_guard_ends_a_loop),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
