// An isolate's side of heap/readers.h, which patch.hpp and grace_period.hpp share.
#pragma once

#include "model.hpp"

struct ReaderModel : Model {
  static constexpr unsigned THREAD_COUNT = 2;
  enum { INTERRUPT_SHARED = 1 };

  Atomic is_reading, interrupts;
  Lock readers_lock;

  ReaderModel() {
    is_reading($).store(false, relaxed);
    interrupts($).store(0, relaxed);
  }

  // What the isolate does with shared memory while it is reading.
  virtual void look() = 0;
  // The bookkeeping of reader_answer() and go_on(), under LOCK_READERS.
  virtual void report() = 0;

  // Relacy changes threads only before an atomic access. A membarrier() orders the plain accesses
  // that have been made by then, so it must be able to come just before this one too.
  static void load_plainly(const Plain &word) {
    rl::ctx().sched();
    RL_ASSERT(word($) != GARBAGE);
  }

  void reader_stop() { is_reading($).store(false, release("reader_stop")); }

  void reader_answer() {
    reader_stop();
    readers_lock.lock($);
    report();
    interrupts($).fetch_and(~INTERRUPT_SHARED, relaxed);
    is_reading($).store(true, relaxed);
    readers_lock.unlock($);
  }

  void poll() {
    if (interrupts($).load(relaxed) & INTERRUPT_SHARED) reader_answer();
  }

  // Also routine_call_c, when the C function returns. There is no fence between the store and the
  // load, and Relacy keeps the order of the source, as COMPILER_FENCE() does.
  void reader_start() {
    is_reading($).store(true, relaxed);
    poll();
  }

  // The isolate passes a safepoint, has machine code call a C function (stop_reading() in
  // jit/lowering/lowering.c), and goes on when that returns.
  void read() {
    reader_start();
    look();
    poll();
    look();
    is_reading($).store(false, release("stop_reading"));
    reader_start();
    look();
    reader_stop();
  }
};
