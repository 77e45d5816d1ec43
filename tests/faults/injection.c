#include "faults/injection.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/attributes.h"
#include "platform/allocator.h"

typedef struct Fault {
  FaultKind kind;
  long position;  // among the requests of that kind
  bool is_lasting;
} Fault;

static Fault planned;
// These three are atomic.
static bool is_armed;
static long request_count;
static bool *has_struck;

// On musl, a block that has been kept would serve a request before malloc() saw it.
void fault_arm(void) {
  allocator_trim();
  STORE_RELEASE(is_armed, true);
}

void fault_disarm(void) { STORE_RELEASE(is_armed, false); }
bool fault_has_struck(void) { return LOAD_RELAXED(*has_struck); }

static bool strikes(FaultKind kind) {
  if (!LOAD_ACQUIRE(is_armed) || kind != planned.kind) return false;
  long position = ADD_RELAXED(request_count, 1) - 1;
  if (position < planned.position || (position > planned.position && !planned.is_lasting)) {
    return false;
  }
  STORE_RELAXED(*has_struck, true);
  errno = ENOMEM;
  return true;
}

// ---- The wrappers. tests/CMakeLists.txt lists them for the linker. ----

#define WRAP(kind, refusal, Result, name, parameters, arguments) \
  Result __real_##name parameters;                               \
  Result __wrap_##name parameters { return strikes(kind) ? (refusal) : __real_##name arguments; }

// clang-format off
WRAP(FAULT_PROCESS_MEMORY, NULL, void *, malloc, (size_t size), (size))
WRAP(FAULT_PROCESS_MEMORY, NULL, void *, calloc, (size_t count, size_t size), (count, size))
WRAP(FAULT_PROCESS_MEMORY, NULL, void *, realloc, (void *block, size_t size), (block, size))
WRAP(FAULT_MAPPING, MAP_FAILED, void *, mmap,
     (void *at, size_t size, int protection, int flags, int file, off_t offset),
     (at, size, protection, flags, file, offset))
WRAP(FAULT_MAPPING, -1, int, mprotect, (void *at, size_t size, int protection),
     (at, size, protection))
WRAP(FAULT_MAPPING, MAP_FAILED, void *, mremap,
     (void *from, size_t old_size, size_t size, int flags, void *to),
     (from, old_size, size, flags, to))
WRAP(FAULT_THREAD, EAGAIN, int, pthread_create,
     (pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument),
     (thread, attributes, run, argument))
// clang-format on

void *fault_allocate(void *used_bytes, void *block, size_t old_bytes, size_t new_bytes) {
  if (!block) old_bytes = 0;
  if (new_bytes > old_bytes && strikes(FAULT_ISOLATE_MEMORY)) return NULL;
  *(size_t *)used_bytes += new_bytes - old_bytes;
  if (new_bytes) return __real_realloc(block, new_bytes);
  free(block);
  return NULL;
}

// ---- Trials ----

// A command that runs out of memory exits without joining its threads. ThreadSanitizer would report
// that, and would sleep for a second in each trial that leaves an idle thread.
__attribute__((visibility("default"))) const char *__tsan_default_options(void) {
  return "report_thread_leaks=0:atexit_sleep_ms=0";
}

// A sanitizer's report would end a process with 1, which is a status that trials use. They count
// their own leaks, in far less time.
__attribute__((visibility("default"))) const char *__asan_default_options(void) {
  return "exitcode=3:detect_leaks=0";
}
__attribute__((visibility("default"))) const char *__ubsan_default_options(void) {
  return "exitcode=3";
}

void trial_fail(const char *condition, const char *file, int line) {
  fprintf(stderr, "%s:%d: not %s\n", file, line, condition);
  _exit(2);
}

int trial_folder_enter(void **state) {
  (void)state;
  char folder[] = "/tmp/apolune-faults-XXXXXX";
  return !mkdtemp(folder) || chdir(folder) || setenv("FOLDER", folder, true);
}

int trial_folder_remove(void **state) {
  (void)state;
  return system("rm -r \"$FOLDER\"");
}

void *trial_shared_memory(size_t size_bytes) {
  void *memory = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  assert_true(memory != MAP_FAILED);
  return memory;
}

// cmocka's handlers would carry on with the other tests in a child that has crashed.
static int run_in_child(void *trials) {
  static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};
  for (size_t i = 0; i < COUNT_OF(signals); i++) (void)signal(signals[i], SIG_DFL);
  return ((Trials *)trials)->run(((Trials *)trials)->data);
}

static int try_fault(Fault fault, const Trials *trials) {
  static const char *const names[] = {"isolate memory", "process memory", "mapping", "thread",
                                      "no"};
  if (!has_struck) has_struck = trial_shared_memory(sizeof *has_struck);
  *has_struck = false;
  planned = fault;
  int status = host_in_child(run_in_child, (void *)trials);
  if (status != TRIAL_CARRIED_ON && (status != TRIAL_GAVE_ERROR || !*has_struck)) {
    fail_msg("status %d after refusing %s request %ld%s", status, names[fault.kind], fault.position,
             fault.is_lasting ? " and all later" : "");
  }
  if (trials->inspect) trials->inspect(trials->data, status);
  return status;
}

void faults_try_none(const Trials *trials) { try_fault((Fault){FAULT_KIND_COUNT}, trials); }

// A trial is a fork(), which is very slow under ThreadSanitizer and under emulation. Those builds
// take a sample of the later requests, and leave the rest to the other builds.
#if defined(__SANITIZE_THREAD__) || defined(__aarch64__)
enum { LATER_STRIDE = 5 };
#else
enum { LATER_STRIDE = 1 };
#endif
enum { EARLY_REQUEST_COUNT = 12 };

Tally faults_try_each(FaultKind kind, const Trials *trials) {
  Tally tally = {0};
  for (long trial = 0;; trial++) {
    long position = trial / 2;
    if (position > EARLY_REQUEST_COUNT && position % LATER_STRIDE) continue;
    int status = try_fault((Fault){kind, position, trial % 2}, trials);
    if (!*has_struck) return tally;
    tally.strike_count++;
    tally.error_count += status == TRIAL_GAVE_ERROR;
  }
}
