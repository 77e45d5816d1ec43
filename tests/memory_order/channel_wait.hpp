// A receiver selects between two channels. Another thread sends on both, or sends on one and asks
// the receiver to stop. A second receiver waits on that one channel alone, and whatever the first
// does with its waking, must not be left asleep by a message. It only sleeps, so it needs no
// thread.
//
// It stands for await_ready(), sleep_until() and rouse() in share/channel.c. A futex is a loop that
// loads its word. Those loads are relaxed, so all else is ordered by the lock.
#pragma once

#include "model.hpp"

struct ChannelWaitModel : Model {
  static constexpr unsigned THREAD_COUNT = 2;
  static constexpr int WAKE = 1, STOP = 2, NONE = -1, OWN = 0, COMMON = 1;

  Lock channels_lock;
  Atomic interrupts;
  Plain is_queued, waker;
  Plain is_second_queued;  // behind the first, which is the harder case
  Plain lengths[2];

  ChannelWaitModel() {
    interrupts($).store(0, relaxed);
    is_queued($) = false;
    waker($) = NONE;
    is_second_queued($) = true;
    lengths[OWN]($) = 0;
    lengths[COMMON]($) = 0;
  }

  void rouse(int channel) {
    if (is_queued($)) {
      is_queued($) = false;
      waker($) = channel;
      interrupts($).fetch_or(WAKE, relaxed);
    } else if (channel == COMMON) {
      is_second_queued($) = false;
    }
  }

  void unlock() {
    RL_ASSERT(!is_second_queued($) || !lengths[COMMON]($) || waker($) == COMMON);
    channels_lock.unlock($);
  }

  void sleep() {
    waker($) = NONE;
    is_queued($) = true;
    unlock();
    while (!interrupts($).load(relaxed)) rl::yield(1, $);
    // Without the lock, the waiter would learn who woke it with nothing to order that.
    if (!keeps("lock", "sleep_until")) waker($).load();
    channels_lock.lock($);
    interrupts($).fetch_and(~WAKE, relaxed);
    is_queued($) = false;
  }

  void select() {
    int used = NONE;
    channels_lock.lock($);
    while (!(interrupts($).load(relaxed) & STOP)) {
      used = lengths[OWN]($) ? OWN : lengths[COMMON]($) ? COMMON : NONE;
      if (used != NONE) break;
      sleep();
    }
    int owed = waker($);
    if (owed != NONE && owed != used && lengths[owed]($) && keeps("passing on", "await_ready")) {
      rouse(owed);
    }
    if (used != NONE) lengths[used]($) -= 1;
    waker($) = NONE;
    unlock();
  }

  void send(int channel) {
    channels_lock.lock($);
    lengths[channel]($) += 1;
    rouse(channel);
    unlock();
  }

  void disturb() {
    send(COMMON);
    if (rl::rand(2)) {
      send(OWN);
    } else {
      interrupts($).fetch_or(STOP, relaxed);
    }
  }

  void run(unsigned thread) override { thread == 0 ? select() : disturb(); }
};
