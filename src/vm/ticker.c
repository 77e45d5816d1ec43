// The ticker's thread, and its list of the isolates that wait for a reminder. Each tick it
// interrupts them all and empties the list. When nobody has asked during a tick, the thread waits
// until it is called again.
//
// The list and the service are under LOCK_TICKER, the links in the isolates included.
#include "vm/ticker.h"

// While there is no thread every poll reads the clock, which soon costs more than starting the
// thread would, so the delay before a restart is short. Meanwhile only one poll in
// POLLS_BETWEEN_CALLS takes the lock to ask for it.
enum { RESTART_DELAY_NANOSECONDS = 50 * 1000, POLLS_BETWEEN_CALLS = 32 };

static Ticker *const ticker = &runtime.ticker;

static void unlink_isolate(Isolate *isolate) {
  if (!isolate->ticker.link) return;
  *isolate->ticker.link = isolate->ticker.next;
  if (isolate->ticker.next) isolate->ticker.next->ticker.link = isolate->ticker.link;
  isolate->ticker.link = NULL;
}

static void remind_all(Service *service) {
  (void)service;
  for (Isolate *isolate; (isolate = ticker->waiting); unlink_isolate(isolate)) {
    isolate_interrupt(isolate, INTERRUPT_LIMITS);
  }
}

static void withdraw(Service *service) {
  ticker->is_dozing = false;
  remind_all(service);
}

// A running isolate asks again at once, and should not have to wake this thread to do it. So each
// tick is as long as was asked for during the one before.
static void tick(Service *service) {
  for (Reminder expected = ticker->most_urgent;;) {
    ticker->is_dozing = expected != REMINDER_PROMPT;
    bool goes_on = ticker->is_dozing ? service_doze(service, LONG_TICK_NANOSECONDS)
                                     : service_sleep(service, TICK_NANOSECONDS);
    ticker->is_dozing = false;
    if (!goes_on) return;
    remind_all(service);
    expected = ticker->most_urgent;
    ticker->most_urgent = REMINDER_NONE;
    if (expected != REMINDER_NONE) continue;
    if (!service_wait_for_call(service)) return;
    expected = ticker->most_urgent;
  }
}

static const ServiceKind ticker_kind = {&runtime.locks[LOCK_TICKER], RESTART_DELAY_NANOSECONDS,
                                        tick, withdraw};

// Whether this poll should not ask for the thread. Isolates may overwrite each other's counts,
// which only makes one ask sooner or later.
static bool goes_without_thread(void) {
  uint32_t count = LOAD_RELAXED(ticker->polls_until_call);
  if (count) STORE_RELAXED(ticker->polls_until_call, count - 1);
  return count || runtime.options.no_threads;
}

void ticker_remind(Isolate *isolate, Reminder reminder) {
  if (goes_without_thread()) return isolate_interrupt(isolate, INTERRUPT_LIMITS);
  isolate->ticker.has_asked = true;
  runtime_lock(LOCK_TICKER);
  unlink_isolate(isolate);
  isolate->ticker.next = ticker->waiting;
  isolate->ticker.link = &ticker->waiting;
  if (ticker->waiting) ticker->waiting->ticker.link = &isolate->ticker.next;
  ticker->waiting = isolate;
  if (!ticker->service.kind) ticker->service.kind = &ticker_kind;
  ticker->most_urgent = MAXIMUM(ticker->most_urgent, reminder);
  bool needs_call = !ticker->is_dozing || reminder == REMINDER_PROMPT;
  if (needs_call && service_call(&ticker->service) != SERVICE_HAS_THREAD) {
    remind_all(&ticker->service);
    STORE_RELAXED(ticker->polls_until_call, POLLS_BETWEEN_CALLS);
  }
  runtime_unlock(LOCK_TICKER);
}

void ticker_forget(Isolate *isolate) {
  if (!isolate->ticker.has_asked) return;
  runtime_lock(LOCK_TICKER);
  unlink_isolate(isolate);
  runtime_unlock(LOCK_TICKER);
}
