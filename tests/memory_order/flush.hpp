// The only holder of a script retires a function and flushes it, while a compile job that would
// inline the function takes a count on the script without LOCK_SCRIPTS. Each stores one word and
// then loads the other's. Either the job revives the function, or the holder sees the job's count.
//
// The holder stands for function_retire() in model/retirement.c and ageing_end_review() in
// cache/ageing.c. The job stands for owner_try_retain() in model/owner.h, whose exchange is a full
// barrier, and for function_revive() in model/retirement.h.
#pragma once

#include "model.hpp"

struct FlushModel : Model {
  static constexpr unsigned THREAD_COUNT = 2;

  Plain bytecode;
  Atomic is_callable, holder_count;
  Lock scripts_lock;

  FlushModel() {
    bytecode($) = 0;
    is_callable($).store(true, relaxed);
    holder_count($).store(1, relaxed);
  }

  void flush() {
    scripts_lock.lock($);
    is_callable($).store(false, sequential("function_retire", rl::mo_release));
    scripts_lock.unlock($);

    scripts_lock.lock($);
    bool is_alone = holder_count($).load(sequential("script_holder_count", rl::mo_acquire)) == 1;
    if (is_alone && !is_callable($).load(relaxed)) bytecode($) = GARBAGE;
    scripts_lock.unlock($);
  }

  bool function_revive() {
    if (is_callable($).load(sequential("function_revive", rl::mo_acquire))) return true;
    scripts_lock.lock($);
    bool has_bytecode = bytecode($) != GARBAGE;
    is_callable($).store(has_bytecode, relaxed);
    scripts_lock.unlock($);
    return has_bytecode;
  }

  void describe() {
    holder_count($).fetch_add(1, sequential("owner_try_retain", rl::mo_acq_rel));
    RL_ASSERT(!function_revive() || bytecode($) != GARBAGE);
  }

  void run(unsigned thread) override { thread == 0 ? flush() : describe(); }
};
