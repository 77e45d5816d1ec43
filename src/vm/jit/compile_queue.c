// A first-in, first-out list of requests, and the loop in which the compile thread serves it. A
// function is in the queue at most once, which its `is_queued` flag ensures. Where there can be no
// thread, the thread that asks does the compiling itself.
#include "vm/jit/compile_queue.h"

#include "base/counters.h"
#include "base/memory.h"
#include "heap/heap.h"
#include "model/runtime.h"
#include "platform/clock.h"
#include "platform/system_thread.h"
#include "vm/forgetting.h"
#include "vm/jit/install.h"
#include "vm/meter.h"
#include "vm/tiering.h"

// How long to wait before the thread is started again, once it has ended. It is about as long as a
// small function takes to compile, so a state that is closed sooner would not have seen its code
// anyway.
enum { RESTART_DELAY_NANOSECONDS = 250 * 1000 };

// Any state may have this much for compiling, whatever its limit. It is enough for all but very
// long functions, and the thread works on only one at a time.
enum { LEAST_ROOM_BYTES = 4 << 20 };

// A function may take longer to compile than any state of its host stays open. Once closing has cut
// its compilation short this often, the thread that asks does the work.
enum { CUT_SHORT_LIMIT = 3 };

// A function that has waited this long behind others, and has not run meanwhile, is not compiled.
// If it becomes hot again it will ask again.
enum { COLD_NANOSECONDS = 5 * 1000 * 1000 };

// A process that uses this much CPU time during one of the thread's idle waits is busy.
enum { BUSY_NANOSECONDS = 10 * 1000 * 1000 };

// A request holds a count on its function's script. One with no function asks a compile server for
// its offers (install.h).
typedef struct QueuedRequest {
  struct QueuedRequest *next;
  CompileRequest asked;
  int64_t added_at;
  Isolate *payer;  // whose meter is charged for it, or NULL
} QueuedRequest;

// Under LOCK_COMPILE_QUEUE. A request stays first until it is done, so that the child of a fork(),
// which has no thread, can withdraw it.
typedef struct CompileQueue {
  Service service;
  QueuedRequest *first;
  QueuedRequest **end;
  uint64_t added_count;
  uint64_t removed_count;
} CompileQueue;

static CompileQueue *queue_of(Service *service) {
  return CONTAINER_OF(service, CompileQueue, service);
}

static void finish(CompileRequest request, bool may_wait) {
  // A function that cannot be compiled stays marked, and is not sampled again.
  if (install_compiled(request, may_wait)) STORE_RELEASE(request.info->tiering.is_queued, false);
}

// The code is for every isolate, and with a compile thread it would have cost this one nothing. So
// the time is kept apart from what the CPU limit counts.
static void finish_here(Isolate *isolate, CompileRequest request, bool may_wait) {
  Stint stint = meter_enter(isolate, false);
  finish(request, may_wait);
  meter_leave_compiler(isolate, &stint);
}

static void drop(CompileRequest request) {
  install_drop(request);
  STORE_RELEASE(request.info->tiering.is_queued, false);
}

static void remove_first(CompileQueue *queue) {
  QueuedRequest *request = queue->first;
  queue->first = request->next;
  if (!queue->first) queue->end = &queue->first;
  if (request->asked.info) owner_release(&request->asked.info->script->owner);
  memory_free(MEMORY_SCRATCH, request, sizeof *request);
  queue->removed_count++;
}

// A program that neither allocates nor closes states gives no other thread an occasion to forget
// feedback. So when this one would end for idleness, it holds an inspection first, and stays for as
// long as there is more to forget and the process is busy. Returns false if it must end.
static bool wait_for_request(CompileQueue *queue) {
  for (int64_t used = 0; !service_wait_for_call(&queue->service);) {
    if (service_is_dismissed(&queue->service) || !forgetting_has_work()) return false;
    runtime_unlock(LOCK_COMPILE_QUEUE);
    forgetting_poll();
    int64_t used_before = used;
    used = clock_process_nanoseconds();
    runtime_lock(LOCK_COMPILE_QUEUE);
    if (queue->first) break;
    if (used - used_before < BUSY_NANOSECONDS) return false;
  }
  return true;
}

static bool has_gone_cold(const QueuedRequest *request) {
  return clock_nanoseconds() - request->added_at > COLD_NANOSECONDS &&
         !tiering_is_still_wanted(request->asked.info);
}

static void serve(Service *service) {
  CompileQueue *queue = queue_of(service);
  for (bool has_backlog = false;
       !service_must_give_up() && (queue->first || wait_for_request(queue));) {
    const QueuedRequest *request = queue->first;
    if (!request) continue;
    int64_t used_before = request->payer ? clock_thread_nanoseconds() : 0;
    runtime_unlock(LOCK_COMPILE_QUEUE);
    if (!request->asked.info) {
      install_offers();
    } else if (has_backlog && has_gone_cold(request)) {
      counter_increment(COUNTER_JIT_DROPPED);
      drop(request->asked);
    } else {
      finish(request->asked, true);
    }
    runtime_lock(LOCK_COMPILE_QUEUE);
    if (request->payer) {
      ADD_RELAXED(request->payer->meter.compile_nanoseconds,
                  clock_thread_nanoseconds() - used_before);
    }
    remove_first(queue);
    has_backlog = queue->first != NULL;
    service_report_progress(service);
  }
}

// Drops every request, when the thread ends or a fork() has left it behind. A function that is
// still hot will be asked for again.
static void withdraw(Service *service) {
  for (CompileQueue *queue = queue_of(service); queue->first; remove_first(queue)) {
    if (queue->first->asked.info) drop(queue->first->asked);
  }
}

static const ServiceKind compiler_kind = {&runtime.locks[LOCK_COMPILE_QUEUE],
                                          RESTART_DELAY_NANOSECONDS, serve, withdraw};

static CompileQueue *open_queue(void) {
  if (runtime.jit.compile_queue) return runtime.jit.compile_queue;
  CompileQueue *queue = memory_allocate(MEMORY_CODE, sizeof *queue);
  if (queue) *queue = (CompileQueue){.service.kind = &compiler_kind, .end = &queue->first};
  return runtime.jit.compile_queue = queue;
}

static bool append(CompileQueue *queue, CompileRequest asked, Isolate *payer) {
  QueuedRequest *request = memory_allocate(MEMORY_SCRATCH, sizeof *request);
  if (!request) return false;
  if (asked.info) owner_retain(&asked.info->script->owner);
  *request = (QueuedRequest){NULL, asked, clock_nanoseconds(), payer};
  *queue->end = request;
  queue->end = &request->next;
  queue->added_count++;
  return true;
}

// The request is queued only if the answer is SERVICE_HAS_THREAD.
static ServiceAnswer enqueue(CompileRequest request, Isolate *payer) {
  upper_layers.remote.prepare();
  runtime_lock(LOCK_COMPILE_QUEUE);
  CompileQueue *queue = open_queue();
  ServiceAnswer answer = queue ? service_call(&queue->service) : SERVICE_IS_REFUSED;
  if (answer == SERVICE_HAS_THREAD && !append(queue, request, payer)) answer = SERVICE_IS_REFUSED;
  runtime_unlock(LOCK_COMPILE_QUEUE);
  return answer;
}

// The user has asked for this with an option, and so also accepts that the calling thread waits for
// a compile server.
static bool compiles_on_calling_thread(void) {
  return runtime.options.jit == JIT_EAGER || runtime.options.no_threads;
}

static size_t room_of(const Isolate *isolate) {
  size_t limit_bytes = heap_limit_bytes(isolate);
  if (!limit_bytes) return SIZE_MAX;
  return MAXIMUM(limit_bytes - MINIMUM(heap_charged_bytes(isolate), limit_bytes), LEAST_ROOM_BYTES);
}

void compile_queue_add(Isolate *isolate, FunctionInfo *info, int32_t loop_pc, Variant variant) {
  if (!COMPARE_EXCHANGE(info->tiering.is_queued, false, true)) return;
  CompileRequest request = {info, loop_pc, variant, room_of(isolate)};
  if (!install_is_worth_trying(request)) return drop(request);
  if (compiles_on_calling_thread()) return finish_here(isolate, request, true);
  if (info->setbacks.cut_short_count >= CUT_SHORT_LIMIT) {
    info->setbacks.cut_short_count = 0;
    return finish_here(isolate, request, false);
  }
  isolate->meter.has_queued_compiling |= isolate->meter.is_on;
  switch (enqueue(request, isolate->meter.is_on ? isolate : NULL)) {
    case SERVICE_HAS_THREAD: break;
    case SERVICE_IS_DELAYED: drop(request); break;
    case SERVICE_IS_REFUSED: finish_here(isolate, request, false); break;
  }
}

void compile_queue_forget(const Isolate *isolate) {
  runtime_lock(LOCK_COMPILE_QUEUE);
  CompileQueue *queue = runtime.jit.compile_queue;
  for (QueuedRequest *request = queue ? queue->first : NULL; request; request = request->next) {
    if (request->payer == isolate) request->payer = NULL;
  }
  runtime_unlock(LOCK_COMPILE_QUEUE);
}

void compile_queue_add_offers(void) {
  if (COMPARE_EXCHANGE(runtime.remote.offers_need, OFFERS_WITH_NEXT_SAMPLE, OFFERS_WITH_NEXT_JOB) &&
      !compiles_on_calling_thread()) {
    enqueue((CompileRequest){0}, NULL);
  }
}

void compile_queue_wait(void) {
  runtime_lock(LOCK_COMPILE_QUEUE);
  CompileQueue *queue = runtime.jit.compile_queue;
  for (uint64_t count = queue ? queue->added_count : 0; queue && queue->removed_count < count;) {
    service_wait_for_progress(&queue->service);
  }
  runtime_unlock(LOCK_COMPILE_QUEUE);
}

// No other background thread goes near the compiler.
bool compile_queue_is_own_thread(void) { return system_thread_in_background() != NULL; }

bool compile_queue_is_ending(void) { return service_must_give_up(); }
