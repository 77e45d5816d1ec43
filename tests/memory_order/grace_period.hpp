// One thread replaces a shared type's lookup cache, and the old one is freed after a grace period,
// while an isolate goes on probing. Either thread may be the one that frees it. No probe may
// overlap that.
//
// The writer stands for replace_l1() in heap/type_caches.c, and then for report_quiescent(),
// begin_grace_period() and free_batch_if_safe() in heap/readers.c.
#pragma once

#include "reader.hpp"

struct GracePeriodModel : ReaderModel {
  enum { OLD, NEW, CACHE_COUNT };

  Plain caches[CACHE_COUNT];
  Atomic lookup_cache;
  Plain has_batch, is_awaited;  // under LOCK_READERS

  GracePeriodModel() {
    caches[OLD]($) = 0;
    caches[NEW]($) = GARBAGE;
    lookup_cache($).store(OLD, relaxed);
    has_batch($) = false;
    is_awaited($) = false;
  }

  void look() override { load_plainly(caches[lookup_cache($).load(acquire("lookup"))]); }

  void report() override {
    free_batch_if_safe();
    is_awaited($) = false;
  }

  void begin_grace_period() {
    has_batch($) = true;
    process_fence("begin_grace_period");
    is_awaited($) = is_reading($).load(acquire("begin_grace_period"));
    if (is_awaited($)) interrupts($).fetch_or(INTERRUPT_SHARED, relaxed);
  }

  void free_batch_if_safe() {
    if (!has_batch($)) return;
    if (is_awaited($)) is_awaited($) = is_reading($).load(acquire("has_grace_period_ended"));
    if (is_awaited($)) return;
    caches[OLD]($) = GARBAGE;
    has_batch($) = false;
  }

  void replace() {
    caches[NEW]($) = 0;
    lookup_cache($).store(NEW, release("replace_l1"));

    readers_lock.lock($);
    begin_grace_period();
    free_batch_if_safe();
    readers_lock.unlock($);

    // This is the thread's next report.
    readers_lock.lock($);
    free_batch_if_safe();
    readers_lock.unlock($);
  }

  void run(unsigned thread) override { thread == 0 ? replace() : read(); }
};
