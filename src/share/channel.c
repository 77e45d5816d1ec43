// One lock guards every channel, so that fork() can take it. It is held only to move a pointer.
//
// A waiting isolate sleeps on its own `interrupts`, so that both a channel and a request to stop
// can wake it, and it costs nothing until one does.
#include "share/channel.h"

#include "base/counters.h"
#include "base/memory.h"
#include "model/runtime.h"
#include "platform/futex.h"
#include "platform/lists.h"

// On the stack of the thread that waits. It is in a queue until it has INTERRUPT_WAKE.
typedef struct Waiter {
  TAILQ_ENTRY(Waiter) links;
  uint32_t *interrupts;
} Waiter;

typedef TAILQ_HEAD(Waiters, Waiter) Waiters;

struct Channel {
  Owner owner;
  Waiters receivers, senders;
  uint32_t fork_depth;  // of the process that those are in
  Message *first, **end;
  size_t room;
  bool is_closed;
};

static void destroy(Owner *owner) {
  Channel *channel = CONTAINER_OF(owner, Channel, owner);
  for (Message *message = channel->first, *next; message; message = next) {
    next = message->next;
    message_free(message);
  }
  memory_free(MEMORY_SHARED, channel, sizeof *channel);
}

static void forget_waiters(Channel *channel) {
  TAILQ_INIT(&channel->receivers);
  TAILQ_INIT(&channel->senders);
  channel->fork_depth = runtime.fork_depth;
}

Channel *channel_create(size_t capacity) {
  Channel *channel = memory_allocate(MEMORY_SHARED, sizeof *channel);
  if (!channel) return NULL;
  *channel = (Channel){
      .owner = {.count = 1, .destroy = destroy}, .end = &channel->first, .room = capacity};
  forget_waiters(channel);
  return channel;
}

// The child of a fork() has none of the threads that were waiting.
static void lock(Channel *channel) {
  runtime_lock(LOCK_CHANNELS);
  if (channel->fork_depth != runtime.fork_depth) forget_waiters(channel);
}

// Wakes the longest waiting, if there is one and `is_due`. Unlocks first, as it will want the lock.
static bool unlock_and_wake(Waiters *waiters, bool is_due) {
  Waiter *waiter = is_due ? TAILQ_FIRST(waiters) : NULL;
  uint32_t *interrupts = waiter ? waiter->interrupts : NULL;
  if (waiter) {
    TAILQ_REMOVE(waiters, waiter, links);
    OR_RELAXED(*interrupts, INTERRUPT_WAKE);
  }
  runtime_unlock(LOCK_CHANNELS);
  if (interrupts) futex_wake(interrupts);
  return interrupts;
}

// False if the caller should give up. It must still take what it finds, or a waking would be lost.
static bool wait_among(Waiters *waiters, Isolate *isolate, int64_t deadline) {
  if (clock_nanoseconds() >= deadline) return false;
  Waiter waiter = {.interrupts = &isolate->interrupts};
  TAILQ_INSERT_TAIL(waiters, &waiter, links);
  runtime_unlock(LOCK_CHANNELS);
  do {
    uint32_t seen = LOAD_RELAXED(isolate->interrupts);
    if (seen & (INTERRUPT_WAKE | INTERRUPT_STOP)) break;
    counter_increment(COUNTER_CHANNELS_SLEEPS);
    futex_wait(&isolate->interrupts, seen, deadline);
  } while (clock_nanoseconds() < deadline);
  runtime_lock(LOCK_CHANNELS);
  bool is_woken = LOAD_RELAXED(isolate->interrupts) & INTERRUPT_WAKE;
  AND_RELAXED(isolate->interrupts, ~(uint32_t)INTERRUPT_WAKE);
  if (!is_woken) TAILQ_REMOVE(waiters, &waiter, links);
  return is_woken;
}

ChannelStatus channel_send(Channel *channel, Isolate *isolate, int64_t deadline, Message *message) {
  lock(channel);
  while (!channel->room && !channel->is_closed && wait_among(&channel->senders, isolate, deadline))
    continue;
  ChannelStatus status = channel->is_closed ? CHANNEL_CLOSED : CHANNEL_GAVE_UP;
  if (channel->room && !channel->is_closed) {
    *channel->end = message;
    channel->end = &message->next;
    channel->room--;
    status = CHANNEL_DONE;
  }
  unlock_and_wake(&channel->receivers, status == CHANNEL_DONE);
  return status;
}

ChannelStatus channel_receive(Channel *channel, Isolate *isolate, int64_t deadline,
                              Message **message) {
  lock(channel);
  while (!channel->first && !channel->is_closed &&
         wait_among(&channel->receivers, isolate, deadline))
    continue;
  ChannelStatus status = channel->is_closed ? CHANNEL_CLOSED : CHANNEL_GAVE_UP;
  if ((*message = channel->first)) {
    channel->first = channel->first->next;
    if (!channel->first) channel->end = &channel->first;
    channel->room++;
    status = CHANNEL_DONE;
  }
  unlock_and_wake(&channel->senders, status == CHANNEL_DONE);
  return status;
}

void channel_close(Channel *channel) {
  Waiters *waiters;
  do {
    lock(channel);
    channel->is_closed = true;
    waiters = TAILQ_EMPTY(&channel->senders) ? &channel->receivers : &channel->senders;
  } while (unlock_and_wake(waiters, true));
}
