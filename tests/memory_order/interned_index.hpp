// One thread removes an atom or a shape from the index, which moves the entries after it, while
// another searches without the lock for one of those. The search must find it.
//
// The two stand for index_remove() in model/interned.c and interned_find() in model/interned.h.
// interned_may_exist() probes in the same way. interned_count.hpp has the counts.
#pragma once

#include "model.hpp"

struct InternedIndexModel : Model {
  static constexpr unsigned THREAD_COUNT = 2;
  // The items have one hash. Item n starts at position n - 1, and a free position follows the last.
  enum { REMOVED = 1, SOUGHT, ITEM_COUNT = 3 };

  Atomic version, entries[ITEM_COUNT + 1];
  Lock lock;

  InternedIndexModel() {
    version($).store(0, relaxed);
    for (int at = 0; at < ITEM_COUNT; at++) entries[at]($).store(at + 1, relaxed);
    entries[ITEM_COUNT]($).store(0, relaxed);
  }

  void index_remove() {
    lock.lock($);
    if (keeps("odd version", "index_remove")) version($).store(1, relaxed);
    int gap = REMOVED - 1;
    for (; gap + 1 < ITEM_COUNT; gap++) {
      entries[gap]($).store(gap + 2, release("index_remove, entry"));
    }
    entries[gap]($).store(0, release("index_remove, entry"));
    version($).store(2, release("index_remove, version"));
    lock.unlock($);
  }

  bool interned_find(int item) {
    for (;;) {
      int first_version = version($).load(acquire("interned_find, version"));
      for (int at = 0, entry; (entry = entries[at]($).load(acquire("interned_find, entry")));
           at++) {
        if (entry == item) return true;
      }
      if (version($).load(relaxed) == (first_version & ~1)) return false;
      lock.lock($);
      lock.unlock($);
    }
  }

  void run(unsigned thread) override {
    if (thread == 0) return index_remove();
    RL_ASSERT(interned_find(SOUGHT));
  }
};
