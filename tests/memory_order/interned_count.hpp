// One thread drops its count on an atom or a shape and makes another, which gets the same id if the
// first has gone by then. A second thread finds either without the lock, uses it and drops it. Its
// entry may be stale, but the item that it gets a count on must be whole until it lets go.
//
// These stand for the functions of the same names in model/interned.c and model/interned.h. Here
// each id has a position of its own in the index; interned_index.hpp has the entries that move.
#pragma once

#include "model.hpp"

struct InternedCountModel : Model {
  static constexpr unsigned THREAD_COUNT = 2;
  enum { FIRST_ID, NEW_ID, ID_COUNT };

  struct Slot {
    Plain has_segment;  // the new id is the first of a segment that has yet to be allocated
    Atomic count;
    Plain item;
    Atomic is_in_index;
  };
  Slot slots[ID_COUNT];
  Lock lock;
  Plain is_first_id_free;  // under the lock

  InternedCountModel() {
    for (Slot &slot : slots) {
      bool is_live = &slot == &slots[FIRST_ID];
      slot.has_segment($) = is_live;
      slot.count($).store(is_live, relaxed);
      slot.item($) = is_live ? 0 : GARBAGE;
      slot.is_in_index($).store(is_live, relaxed);
    }
    is_first_id_free($) = false;
  }

  void make() {
    lock.lock($);
    Slot &slot = slots[is_first_id_free($) ? FIRST_ID : NEW_ID];
    if (!slot.has_segment($)) slot.has_segment($) = true;
    slot.item($) = 1;
    slot.count($).store(1, release("make"));
    slot.is_in_index($).store(true, release("index_insert"));
    lock.unlock($);
  }

  void interned_release(Slot &slot) {
    if (slot.count($).fetch_sub(1, acquire_release("interned_release")) != 1) return;
    lock.lock($);
    slot.is_in_index($).store(false, relaxed);
    slot.item($) = GARBAGE;
    if (&slot == &slots[FIRST_ID]) is_first_id_free($) = true;
    lock.unlock($);
  }

  // The product's exchange is a full barrier, of which this needs only the acquire.
  static bool try_retain(Slot &slot) {
    for (int count; (count = slot.count($).load(relaxed)) != 0;) {
      if (slot.count($).compare_exchange_strong(count, count + 1, acquire("try_retain"))) {
        return true;
      }
    }
    return false;
  }

  void interned_find() {
    for (Slot &slot : slots) {
      if (!slot.is_in_index($).load(acquire("interned_find"))) continue;
      RL_ASSERT(slot.has_segment($));
      if (!try_retain(slot)) continue;
      RL_ASSERT(slot.item($) != GARBAGE);
      interned_release(slot);
    }
  }

  void run(unsigned thread) override {
    if (thread != 0) return interned_find();
    bool makes_first = rl::rand(2);
    if (makes_first) make();
    interned_release(slots[FIRST_ID]);
    if (!makes_first) make();
  }
};
