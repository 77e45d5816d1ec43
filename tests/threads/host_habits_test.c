// What hosts do with fork(), pthread_cancel() and constructors, and PUC Lua does not mind.
#include <link.h>
#include <pthread.h>
#include <semaphore.h>

#include "model/runtime.h"
#include "threads/process.h"

// Most of these faults are deadlocks.
enum { PATIENCE_SECONDS = 30 };

static sem_t has_begun, may_go_on;

static pthread_t start(void *(*run)(void *), void *argument) {
  alarm(PATIENCE_SECONDS);
  pthread_t thread;
  REQUIRE(sem_init(&has_begun, false, 0) == 0 && sem_init(&may_go_on, false, 0) == 0);
  REQUIRE(pthread_create(&thread, NULL, run, argument) == 0);
  return thread;
}

static int do_nothing(void *unused) {
  (void)unused;
  _exit(0);
}

// ---- Handlers for fork(), which the host registers before it opens a state ----

static lua_State *guarded;
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static int load_count;

// Loading takes locks of ours.
static void load_something(void) {
  REQUIRE(host_try(guarded, "local name = 1"));
  load_count++;
}

static void take_guard(void) {
  sem_post(&may_go_on);
  pthread_mutex_lock(&guard);
}

static void give_up_guard(void) { pthread_mutex_unlock(&guard); }

static void *load_under_guard(void *unused) {
  pthread_mutex_lock(&guard);
  sem_post(&has_begun);
  sem_wait(&may_go_on);
  load_something();
  give_up_guard();
  sem_wait(&may_go_on);  // or ThreadSanitizer sees, in the child, a thread that nobody has joined
  return unused;
}

static void a_handler_may_wait_for_a_thread_that_runs_lua(void) {
  pthread_atfork(take_guard, give_up_guard, give_up_guard);
  guarded = host_open();
  pthread_t thread = start(load_under_guard, NULL);
  sem_wait(&has_begun);
  REQUIRE(host_in_child(do_nothing, NULL) == 0 && load_count == 1);
  sem_post(&may_go_on);
  pthread_join(thread, NULL);
  lua_close(guarded);
}

static int exit_with_load_count(void *unused) {
  (void)unused;
  _exit(load_count);
}

static void handlers_may_run_lua(void) {
  alarm(PATIENCE_SECONDS);
  pthread_atfork(load_something, load_something, load_something);
  guarded = host_open();
  REQUIRE(host_in_child(exit_with_load_count, NULL) == 2 && load_count == 2);
  lua_close(guarded);
}

// ---- A fork() while another thread is in the dynamic linker ----

static int wait_in_linker(struct dl_phdr_info *info, size_t info_bytes, void *unused) {
  (void)info, (void)info_bytes, (void)unused;
  sem_post(&has_begun);
  sem_wait(&may_go_on);
  return true;
}

static void *list_libraries(void *unused) {
  dl_iterate_phdr(wait_in_linker, NULL);
  return unused;
}

static int get_hot(void *unused) {
  (void)unused;
  alarm(PATIENCE_SECONDS);
  lua_State *L = host_open();
  run_until_compiled(L);
  lua_close(L);
  _exit(0);
}

static void the_child_keeps_out_of_the_dynamic_linker(void) {
  if (!PROCESS_IS_PLAIN) return;
  pthread_t thread = start(list_libraries, NULL);
  sem_wait(&has_begun);
  REQUIRE(host_in_child(get_hot, NULL) == 0);
  sem_post(&may_go_on);
  pthread_join(thread, NULL);
}

// ---- Cancellation ----

static void *get_hot_while_cancelled(void *has_finished) {
  lua_State *L = host_open();
  pthread_cancel(pthread_self());
  run_until_compiled(L);
  lua_close(L);
  *(bool *)has_finished = true;
  pthread_testcancel();
  return NULL;
}

static void compiling_is_no_cancellation_point(void) {
  if (!PROCESS_IS_PLAIN) return;
  bool has_finished = false;
  void *result;
  pthread_join(start(get_hot_while_cancelled, &has_finished), &result);
  char perf_map[32];
  snprintf(perf_map, sizeof perf_map, "/tmp/perf-%d.map", (int)getpid());
  bool had_perf_map = unlink(perf_map) == 0;
  REQUIRE(has_finished && result == PTHREAD_CANCELED);
  REQUIRE(!APOLUNE_HAS_JIT || !runtime.options.perf_map || had_perf_map);
}

// ---- Constructors ----

static bool were_builtins_known;

// A host's files come before the static library when it is linked, and so would its constructors.
__attribute__((constructor)) static void construct(void) {
  were_builtins_known = runtime.libraries.builtins[BUILTIN_COUNT - 1] != NULL;
}

static void the_library_is_ready_for_a_hosts_constructor(void) { REQUIRE(were_builtins_known); }

int main(void) {
  const struct CMUnitTest tests[] = {
      PROCESS_TEST(a_handler_may_wait_for_a_thread_that_runs_lua, ""),
      PROCESS_TEST(handlers_may_run_lua, ""),
      PROCESS_TEST(the_child_keeps_out_of_the_dynamic_linker, ""),
      PROCESS_TEST(compiling_is_no_cancellation_point, ""),
      PROCESS_TEST(compiling_is_no_cancellation_point, "--no-threads --perf-map"),
      PROCESS_TEST(the_library_is_ready_for_a_hosts_constructor, "")};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
