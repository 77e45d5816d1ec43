// One receiver selects between two channels, and another waits on the second alone. A third thread
// sends on both, and may ask the first receiver to stop. Whatever that one does with its waking,
// the other must not be left asleep on a channel that has a message.
//
// It stands for await_ready(), sleep_until() and rouse() in share/channel.c. A futex is a loop that
// loads its word. Those loads are relaxed, so all else is ordered by the lock.
#pragma once

#include "model.hpp"

struct ChannelWaitModel : Model {
  static constexpr unsigned THREAD_COUNT = 3;
  static constexpr int WAKE = 1, STOP = 2, NONE = -1, SELECTOR = 0, PLAIN = 1;

  Lock channels_lock;
  Atomic interrupts[2];                            // by receiver
  Plain is_queued[2], waker[2], place_in_line[2];  // likewise
  Plain lengths[2], is_closed, line_length;

  ChannelWaitModel() {
    for (int i = 0; i < 2; i++) {
      interrupts[i]($).store(0, relaxed);
      is_queued[i]($) = place_in_line[i]($) = lengths[i]($) = 0;
      waker[i]($) = NONE;
    }
    is_closed($) = line_length($) = 0;
  }

  static bool watches(int receiver, int channel) { return receiver == SELECTOR || channel == 1; }

  void rouse(int channel) {
    int first = NONE;
    for (int receiver = 0; receiver < 2; receiver++) {
      if (!is_queued[receiver]($) || !watches(receiver, channel)) continue;
      if (first == NONE || place_in_line[receiver]($) < place_in_line[first]($)) first = receiver;
    }
    if (first == NONE) return;
    is_queued[first]($) = 0;
    waker[first]($) = channel;
    interrupts[first]($).fetch_or(WAKE, relaxed);
  }

  void unlock() {
    RL_ASSERT(!is_queued[PLAIN]($) || !lengths[1]($) || waker[SELECTOR]($) == 1);
    channels_lock.unlock($);
  }

  void sleep(int receiver) {
    waker[receiver]($) = NONE;
    is_queued[receiver]($) = 1;
    line_length($) += 1;
    place_in_line[receiver]($) = line_length($).load();
    unlock();
    while (!interrupts[receiver]($).load(relaxed)) rl::yield(1, $);
    // Without the lock, the waiter would learn who woke it with nothing to order that.
    if (!keeps("lock", "sleep_until")) waker[receiver]($).load();
    channels_lock.lock($);
    interrupts[receiver]($).fetch_and(~WAKE, relaxed);
    is_queued[receiver]($) = 0;
  }

  void receive(int receiver) {
    int used = NONE;
    channels_lock.lock($);
    while (!(interrupts[receiver]($).load(relaxed) & STOP)) {
      for (int channel = 1; channel >= 0; channel--) {
        if (watches(receiver, channel) && lengths[channel]($)) used = channel;
      }
      if (used != NONE || is_closed($)) break;
      sleep(receiver);
    }
    int owed = waker[receiver]($);
    if (owed != NONE && owed != used && lengths[owed]($) && keeps("passing on", "await_ready")) {
      rouse(owed);
    }
    if (used != NONE) lengths[used]($) -= 1;
    waker[receiver]($) = NONE;
    unlock();
  }

  void send(int channel) {
    channels_lock.lock($);
    lengths[channel]($) += 1;
    rouse(channel);
    unlock();
  }

  void send_and_close() {
    send(1);
    if (rl::rand(2)) {
      send(0);
    } else {
      interrupts[SELECTOR]($).fetch_or(STOP, relaxed);
    }
    channels_lock.lock($);
    is_closed($) = 1;
    for (int i = 0; i < 2; i++) rouse(1);
    unlock();
  }

  void run(unsigned thread) override { thread == 2 ? send_and_close() : receive((int)thread); }
};
