// One thread installs a function's machine code and retires the function, a second revives it, and
// a third enters it. Whoever finds the code must find it whole: its Code, with the tables that an
// exit reads, and the literals among its instructions.
//
// The writers stand for function_install(), function_retire() and revive() in model/retirement.c.
// The caller stands for the machine code that load_entry() in jit/lowering/lowering.c makes, which
// loads as routine_call_metamethod and tiering_entry() do, and for find_code() in vm/tiering.c.
// Relacy knows nothing of fetching instructions, which link_write() sees to.
#pragma once

#include "model.hpp"

struct EntryModel : Model {
  static constexpr unsigned THREAD_COUNT = 3;
  enum { OFFSET = 64 };

  Plain code;
  Atomic entry, newest_code;
  Lock scripts_lock;
  Plain retired_entry;  // under LOCK_SCRIPTS

  EntryModel() {
    code($) = GARBAGE;
    entry($).store(0, relaxed);
    newest_code($).store(0, relaxed);
    retired_entry($) = 0;
  }

  void install_and_retire() {
    code($) = OFFSET;
    scripts_lock.lock($);
    newest_code($).store(OFFSET, release("function_install, code"));
    entry($).store(OFFSET, release("function_install, entry"));
    scripts_lock.unlock($);

    scripts_lock.lock($);
    retired_entry($) = OFFSET;
    entry($).store(0, relaxed);
    scripts_lock.unlock($);
  }

  void revive() {
    scripts_lock.lock($);
    if (int offset = retired_entry($)) entry($).store(offset, release("revive"));
    scripts_lock.unlock($);
  }

  void enter() {
    int offset = rl::rand(2) ? entry($).load(acquire("load_entry"))
                             : newest_code($).load(acquire("find_code"));
    RL_ASSERT(!offset || code($) == offset);
  }

  void run(unsigned thread) override {
    thread == 0 ? install_and_retire() : thread == 1 ? revive() : enter();
  }
};
