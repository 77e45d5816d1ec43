// One thread patches a shared table twice, while an isolate reads it with plain loads. No load may
// overlap a patch. The second stop passes the isolate by if it has not answered the first.
//
// The writer stands for readers_stop(), stop_all() and wait_for() in heap/readers.c.
#pragma once

#include "reader.hpp"

struct PatchModel : ReaderModel {
  Plain table;
  Plain epoch, reader_epoch;  // under LOCK_READERS

  PatchModel() {
    table($) = 0;
    epoch($) = 0;
    reader_epoch($) = 0;
  }

  void look() override { load_plainly(table); }
  void report() override { reader_epoch($) = epoch($).load(); }

  void stop_all() {
    if (reader_epoch($) == epoch($).load()) {
      interrupts($).fetch_or(INTERRUPT_SHARED, relaxed);
      process_fence("stop_all");
      while (is_reading($).load(acquire("wait_for"))) rl::yield(1, $);
    }
    epoch($) += 1;
  }

  void write() {
    for (int patch = 1; patch <= 2; patch++) {
      readers_lock.lock($);
      stop_all();
      table($) = GARBAGE;
      table($) = patch;
      readers_lock.unlock($);
    }
  }

  void run(unsigned thread) override { thread == 0 ? write() : read(); }
};
