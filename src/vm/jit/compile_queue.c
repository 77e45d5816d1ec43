#include "vm/jit/compile_queue.h"

#include <time.h>

#include "base/detached_thread.h"
#include "base/memory.h"
#include "model/runtime.h"
#include "vm/jit/install.h"

enum { IDLE_SECONDS = 2 };

// It has a count on the function's script. With no function, it is for a compile server's offers.
typedef struct Request {
  struct Request *next;
  FunctionInfo *info;
  int32_t loop_pc;
} Request;

// Under LOCK_COMPILE_QUEUE. A request stays first until it is done, so that the child of a fork(),
// which has no thread, can withdraw it.
typedef struct CompileQueue {
  Request *first;
  Request **end;
  pthread_cond_t has_work;
  pthread_cond_t has_finished;
  uint64_t added_count;
  uint64_t finished_count;
  bool has_thread;
} CompileQueue;

static void finish(FunctionInfo *info, int32_t loop_pc, bool may_wait) {
  // A function that cannot be compiled stays marked, and is not sampled again.
  if (install_compiled(info, loop_pc, may_wait)) STORE_RELEASE(info->tiering.is_queued, false);
}

static void free_request(Request *request) {
  if (request->info) owner_release(&request->info->script->owner);
  memory_free(MEMORY_SCRATCH, request, sizeof *request);
}

static bool wait_for_work(CompileQueue *queue) {
  struct timespec deadline;
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline.tv_sec += IDLE_SECONDS;
  pthread_mutex_t *lock = &runtime.locks[LOCK_COMPILE_QUEUE];
  while (!queue->first &&
         pthread_cond_clockwait(&queue->has_work, lock, CLOCK_MONOTONIC, &deadline) == 0) {
  }
  return queue->first != NULL;
}

static void *serve(void *argument) {
  CompileQueue *queue = argument;
  runtime_lock(LOCK_COMPILE_QUEUE);
  while (wait_for_work(queue)) {
    Request *request = queue->first;
    runtime_unlock(LOCK_COMPILE_QUEUE);
    if (request->info) {
      finish(request->info, request->loop_pc, true);
    } else {
      install_offers();
    }
    runtime_lock(LOCK_COMPILE_QUEUE);
    queue->first = request->next;
    if (!queue->first) queue->end = &queue->first;
    free_request(request);
    queue->finished_count++;
    pthread_cond_broadcast(&queue->has_finished);
  }
  queue->has_thread = false;
  runtime_unlock(LOCK_COMPILE_QUEUE);
  return NULL;
}

// In the child of a fork(). What is still hot there will be asked for again.
static void forget_thread(void) {
  CompileQueue *queue = runtime.compile_queue;
  queue->has_thread = false;
  pthread_cond_init(&queue->has_work, NULL);
  pthread_cond_init(&queue->has_finished, NULL);
  queue->finished_count = queue->added_count;
  for (Request *request = queue->first, *next; request; request = next) {
    next = request->next;
    if (request->info) STORE_RELAXED(request->info->tiering.is_queued, false);
    free_request(request);
  }
  queue->first = NULL;
  queue->end = &queue->first;
}

static CompileQueue *queue_with_thread(void) {
  CompileQueue *queue = runtime.compile_queue;
  if (!queue) {
    queue = runtime.compile_queue = memory_allocate(MEMORY_CODE, sizeof *queue);
    if (!queue) return NULL;
    queue->end = &queue->first;
    pthread_cond_init(&queue->has_work, NULL);
    pthread_cond_init(&queue->has_finished, NULL);
    runtime.forget_compile_thread = forget_thread;
  }
  if (!queue->has_thread) queue->has_thread = detached_thread_start(serve, queue);
  return queue->has_thread ? queue : NULL;
}

static bool enqueue(FunctionInfo *info, int32_t loop_pc) {
  runtime_lock(LOCK_COMPILE_QUEUE);
  CompileQueue *queue = queue_with_thread();
  Request *request = queue ? memory_allocate(MEMORY_SCRATCH, sizeof *request) : NULL;
  if (request) {
    if (info) owner_retain(&info->script->owner);
    *request = (Request){NULL, info, loop_pc};
    *queue->end = request;
    queue->end = &request->next;
    queue->added_count++;
    pthread_cond_signal(&queue->has_work);
  }
  runtime_unlock(LOCK_COMPILE_QUEUE);
  return request != NULL;
}

void compile_queue_add(FunctionInfo *info, int32_t loop_pc) {
  if (!COMPARE_EXCHANGE(info->tiering.is_queued, false, true)) return;
  bool is_eager = runtime.options.jit == JIT_EAGER;
  if (is_eager || !enqueue(info, loop_pc)) finish(info, loop_pc, is_eager);
}

void compile_queue_add_offers(void) {
  if (COMPARE_EXCHANGE(runtime.offers_need, OFFERS_WITH_NEXT_SAMPLE, OFFERS_WITH_NEXT_JOB) &&
      runtime.options.jit != JIT_EAGER) {
    enqueue(NULL, 0);
  }
}

void compile_queue_wait(void) {
  runtime_lock(LOCK_COMPILE_QUEUE);
  CompileQueue *queue = runtime.compile_queue;
  for (uint64_t count = queue ? queue->added_count : 0; queue && queue->finished_count < count;) {
    pthread_cond_wait(&queue->has_finished, &runtime.locks[LOCK_COMPILE_QUEUE]);
  }
  runtime_unlock(LOCK_COMPILE_QUEUE);
}
