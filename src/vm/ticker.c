// Everything here is under LOCK_TICKER, the links in the isolates included.
#include "vm/ticker.h"

#include <time.h>

#include "base/detached_thread.h"
#include "model/runtime.h"

static Ticker *const ticker = &runtime.ticker;

static void unlink_isolate(Isolate *isolate) {
  if (!isolate->ticker_link) return;
  *isolate->ticker_link = isolate->next_ticked;
  if (isolate->next_ticked) isolate->next_ticked->ticker_link = isolate->ticker_link;
  isolate->ticker_link = NULL;
}

static void remind_all(void) {
  for (Isolate *isolate; (isolate = ticker->waiting); unlink_isolate(isolate)) {
    isolate_interrupt(isolate, INTERRUPT_LIMITS);
  }
}

static void *tick(void *unused) {
  (void)unused;
  for (;;) {
    nanosleep(&(struct timespec){.tv_nsec = TICKER_NANOSECONDS}, NULL);
    runtime_lock(LOCK_TICKER);
    bool was_wanted = ticker->waiting;
    remind_all();
    // A running isolate asks again at once, and should not have to wake this thread to do it.
    while (!was_wanted && !ticker->waiting) {
      pthread_cond_wait(&ticker->is_wanted, &runtime.locks[LOCK_TICKER]);
    }
    runtime_unlock(LOCK_TICKER);
  }
  return NULL;
}

static void forget_thread(void) {
  ticker->has_thread = false;
  remind_all();
}

void ticker_remind(Isolate *isolate) {
  runtime_lock(LOCK_TICKER);
  unlink_isolate(isolate);
  isolate->next_ticked = ticker->waiting;
  isolate->ticker_link = &ticker->waiting;
  if (ticker->waiting) ticker->waiting->ticker_link = &isolate->next_ticked;
  ticker->waiting = isolate;
  if (!ticker->has_thread) {
    ticker->is_wanted = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    ticker->forget_thread = forget_thread;
    ticker->has_thread = detached_thread_start(tick, NULL);
    if (!ticker->has_thread) remind_all();
  }
  pthread_cond_signal(&ticker->is_wanted);
  runtime_unlock(LOCK_TICKER);
}

void ticker_forget(Isolate *isolate) {
  runtime_lock(LOCK_TICKER);
  unlink_isolate(isolate);
  runtime_unlock(LOCK_TICKER);
}
