// What a model is written with. A model is a protocol of the product, cut down to a few words and
// two or three threads, which Relacy runs under C++11's memory model: a load may give an older
// value unless something orders it. A model fails if an assertion does, or if two threads touch a
// Plain word with nothing to order them. Freeing memory is modelled as writing to it.
//
// Whatever a protocol needs beyond relaxed accesses is a *safeguard*, and is named for the function
// of the product that has it. check_models.cpp drops each in turn, and the model must then fail.
// That shows that the search gets to where the safeguard matters.
#pragma once

#include <algorithm>
#include <cstring>
#include <relacy/relacy.hpp>

using Atomic = rl::atomic<int>;
using Plain = rl::var<int>;
using Lock = rl::mutex;

// What memory holds before it is initialised, and after it is freed.
constexpr int GARBAGE = -1;

// A model is made anew for each execution. Its constructor runs before its threads.
struct Model {
  virtual ~Model() = default;
  virtual void run(unsigned thread) = 0;
};

// ---- Safeguards ----

struct Safeguard {
  const char *kind;
  const char *function;
};

// Relacy takes memory that outlives an execution for a leak, so this list has a fixed size.
struct Safeguards {
  static constexpr int LIMIT = 16, NONE = -1;
  Safeguard met[LIMIT];
  int count = 0;
  int dropped = NONE;  // an index of `met`
};
inline Safeguards safeguards;

// Notes that the model has this safeguard, and says whether it is in force.
inline bool keeps(const char *kind, const char *function) {
  int index = 0;
  for (; index < safeguards.count; index++) {
    const Safeguard &known = safeguards.met[index];
    if (strcmp(known.function, function) == 0 && strcmp(known.kind, kind) == 0) break;
  }
  if (index == safeguards.count) {
    RL_ASSERT(index < Safeguards::LIMIT);
    safeguards.met[safeguards.count++] = {kind, function};
  }
  return index != safeguards.dropped;
}

constexpr rl::memory_order relaxed = rl::mo_relaxed;

inline rl::memory_order acquire(const char *function) {
  return keeps("acquire", function) ? rl::mo_acquire : relaxed;
}

inline rl::memory_order release(const char *function) {
  return keeps("release", function) ? rl::mo_release : relaxed;
}

// The two halves are dropped one at a time.
inline rl::memory_order acquire_release(const char *function) {
  bool acquires = keeps("acquire", function), releases = keeps("release", function);
  return !acquires ? rl::mo_release : !releases ? rl::mo_acquire : rl::mo_acq_rel;
}

// `weaker` is the next order down for that kind of access.
inline rl::memory_order sequential(const char *function, rl::memory_order weaker) {
  return keeps("sequential consistency", function) ? rl::mo_seq_cst : weaker;
}

// ---- membarrier() ----

// Relacy gives each thread a vector clock, which says how much of each other thread's past has
// happened before its present. Its own systemwide_fence() moves every clock to the highest time of
// any. That also orders what a slower thread has yet to do, and would hide races, so this is ours.
struct Clocks {
  static constexpr unsigned THREAD_LIMIT = 3;
  unsigned thread_count;
  rl::timestamp_t *of_thread[THREAD_LIMIT];  // null until the thread has started
  rl::timestamp_t at_last_fence[THREAD_LIMIT];

  void advance(rl::timestamp_t *clock, const rl::timestamp_t *to) const {
    for (unsigned i = 0; i < thread_count; i++) clock[i] = std::max(clock[i], to[i]);
  }

  void start_thread(unsigned thread) {
    of_thread[thread] = rl::ctx().threadx_->acq_rel_order_;
    advance(of_thread[thread], at_last_fence);
  }

  // Each other thread is stopped wherever it is. What the caller has done happens before all that
  // such a thread goes on to do, and what that has done happens before the caller's return. The
  // others learn nothing of each other.
  void fence() {
    rl::ctx().sched();
    rl::timestamp_t *own = rl::ctx().threadx_->acq_rel_order_;
    advance(at_last_fence, own);
    for (rl::timestamp_t *other : of_thread) {
      if (!other) continue;
      advance(other, at_last_fence);
      advance(own, other);
    }
  }
};
inline Clocks clocks;

// When it is dropped, the caller still has a full fence of its own.
inline void process_fence(const char *function) {
  if (keeps("membarrier", function)) {
    clocks.fence();
  } else {
    rl::atomic_thread_fence(rl::mo_seq_cst, $);
  }
}
