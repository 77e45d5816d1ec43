// One lock guards every channel, so that fork() can take it, and so that a wait on several sees
// them all at one moment. It is held only to move pointers, and to raise or lower a descriptor.
//
// A waiting isolate sleeps on its own `interrupts`, so that both a channel and a request to stop
// can wake it, and it costs nothing until one does. That word only says when to look again. All
// that the waiter then acts on, it reads under the lock.
//
// Each message wakes one receiver, and each free place one sender. That waiter may go on to take
// another channel's message, or to be stopped. If it leaves what it was woken for, it *passes on*
// the waking to the next. So nobody sleeps on a channel that is ready, unless one who has been
// woken is on the way to it. tests/memory_order/channel_wait.hpp is a model of this.
#include "share/channel.h"

#include <errno.h>

#include "base/counters.h"
#include "base/memory.h"
#include "model/runtime.h"
#include "platform/futex.h"
#include "platform/poll_flag.h"

typedef enum { SENDING, RECEIVING, ROLE_COUNT } Role;

// On the stack of the thread that waits. While it sleeps, each of its watches is in a queue.
typedef struct Waiter {
  Role role;
  ChannelWatch *watches;
  size_t watch_count;
  uint32_t *interrupts;  // its isolate's, or a word of its own
  Channel *waker;        // the channel that ended its last sleep, or NULL
} Waiter;

typedef TAILQ_HEAD(WatchQueue, ChannelWatch) WatchQueue;

enum { NO_DESCRIPTOR = -1 };

struct apolune_Channel {
  Owner owner;
  WatchQueue waiting[ROLE_COUNT];
  uint32_t fork_depth;  // of the process that those are in
  Message *first, **end;
  size_t length, capacity;
  uint64_t turn;  // when `first` came to be first, by a count for all channels
  bool is_closed;

  int descriptor;
  bool is_descriptor_raised;
  bool is_polled;                       // a descriptor has been asked for
  Channel *next_polled, **polled_link;  // the list of those; its neighbours write to these
};

// ---- Making and freeing ----

// Takes the messages of a channel that only the message about to be freed still holds. Otherwise a
// chain of channels, each in the one before, would be freed by a recursion as deep as it is long.
static void take_messages_if_doomed(void *heir_address, Owner *owner) {
  Channel *heir = heir_address, *doomed = CONTAINER_OF(owner, Channel, owner);
  if (LOAD_ACQUIRE(owner->count) != 1 || !doomed->first) return;
  *heir->end = doomed->first;
  heir->end = doomed->end;
  doomed->first = NULL;
}

static void forget_descriptor(Channel *channel) {
  runtime_lock(LOCK_CHANNELS);
  *channel->polled_link = channel->next_polled;
  if (channel->next_polled) channel->next_polled->polled_link = channel->polled_link;
  if (channel->descriptor != NO_DESCRIPTOR) poll_flag_close(channel->descriptor);
  runtime_unlock(LOCK_CHANNELS);
}

static void destroy(Owner *owner) {
  Channel *channel = CONTAINER_OF(owner, Channel, owner);
  if (channel->is_polled) forget_descriptor(channel);
  for (Message *message = channel->first, *next; message; message = next) {
    message_visit_handles(message, take_messages_if_doomed, channel);
    next = message->next;
    message_free(message);
  }
  memory_free(MEMORY_SHARED, channel, sizeof *channel);
  ADD_RELAXED(runtime.sharing.channel_count, -1);
}

static void forget_waiters(Channel *channel) {
  for (Role role = 0; role < ROLE_COUNT; role++) TAILQ_INIT(&channel->waiting[role]);
  channel->fork_depth = runtime.fork_depth;
}

Channel *channel_create(size_t capacity) {
  Channel *channel = memory_allocate(MEMORY_SHARED, sizeof *channel);
  if (!channel) return NULL;
  *channel = (Channel){.owner = {.count = 1, .destroy = destroy},
                       .end = &channel->first,
                       .capacity = capacity,
                       .descriptor = NO_DESCRIPTOR};
  forget_waiters(channel);
  ADD_RELAXED(runtime.sharing.channel_count, 1);
  return channel;
}

// ---- Waiting and waking. The caller holds the lock. ----

// The child of a fork() has none of the threads that were waiting.
static WatchQueue *queue_of(Channel *channel, Role role) {
  if (UNLIKELY(channel->fork_depth != runtime.fork_depth)) forget_waiters(channel);
  return &channel->waiting[role];
}

static void leave_queues(const Waiter *waiter) {
  for (size_t i = 0; i < waiter->watch_count; i++) {
    ChannelWatch *watch = &waiter->watches[i];
    TAILQ_REMOVE(&watch->channel->waiting[waiter->role], watch, links);
  }
}

// Ends the sleep of the longest waiting. Returns the word to give to futex_wake(), or NULL.
static uint32_t *rouse(Channel *channel, Role role) {
  const ChannelWatch *watch = TAILQ_FIRST(queue_of(channel, role));
  if (!watch) return NULL;
  Waiter *waiter = watch->waiter;
  leave_queues(waiter);
  waiter->waker = channel;
  OR_RELAXED(*waiter->interrupts, INTERRUPT_WAKE);
  return waiter->interrupts;
}

static void sleep_until(Waiter *waiter, int64_t deadline) {
  waiter->waker = NULL;
  for (size_t i = 0; i < waiter->watch_count; i++) {
    ChannelWatch *watch = &waiter->watches[i];
    WatchQueue *queue = queue_of(watch->channel, waiter->role);
    watch->waiter = waiter;
    TAILQ_INSERT_TAIL(queue, watch, links);
  }
  runtime_unlock(LOCK_CHANNELS);
  do {
    uint32_t seen = LOAD_RELAXED(*waiter->interrupts);
    if (seen & (INTERRUPT_WAKE | INTERRUPT_STOP)) break;
    counter_increment(COUNTER_CHANNELS_SLEEPS);
    futex_wait(waiter->interrupts, seen, deadline);
  } while (clock_nanoseconds() < deadline);
  runtime_lock(LOCK_CHANNELS);
  AND_RELAXED(*waiter->interrupts, ~(uint32_t)INTERRUPT_WAKE);
  if (!waiter->waker) leave_queues(waiter);
}

static bool is_ready(const Channel *channel, Role role) {
  return role == RECEIVING ? channel->length > 0
                           : channel->length < channel->capacity && !channel->is_closed;
}

// Finds the ready channel whose first message has been first for longest. So each is served before
// any other is served twice. The result is CHANNEL_TIMED_OUT if none is ready yet.
static ChannelStatus choose(const Waiter *waiter, size_t *index) {
  const Channel *chosen = NULL;
  bool is_any_open = false;
  for (size_t i = 0; i < waiter->watch_count; i++) {
    const Channel *channel = waiter->watches[i].channel;
    is_any_open |= !channel->is_closed;
    if (is_ready(channel, waiter->role) && (!chosen || channel->turn < chosen->turn)) {
      chosen = channel;
      *index = i;
    }
  }
  if (chosen) return CHANNEL_DONE;
  return is_any_open ? CHANNEL_TIMED_OUT : CHANNEL_CLOSED;
}

// On CHANNEL_DONE the channel at `*index` is ready, and the caller uses it before it unlocks.
static ChannelStatus await_ready(Role role, ChannelWatch *watches, size_t count, Isolate *isolate,
                                 int64_t deadline, size_t *index) {
  uint32_t own_word = 0;
  Waiter waiter = {role, watches, count, isolate ? &isolate->interrupts : &own_word};
  ChannelStatus status;
  for (;; sleep_until(&waiter, deadline)) {
    bool is_stopping = LOAD_RELAXED(*waiter.interrupts) & INTERRUPT_STOP;
    status = is_stopping ? CHANNEL_INTERRUPTED : choose(&waiter, index);
    if (status != CHANNEL_TIMED_OUT || !deadline || clock_nanoseconds() >= deadline) break;
  }
  const Channel *used = status == CHANNEL_DONE ? watches[*index].channel : NULL;
  if (waiter.waker && waiter.waker != used && is_ready(waiter.waker, role)) {
    uint32_t *next = rouse(waiter.waker, role);
    if (next) futex_wake(next);
  }
  return status;
}

static void update_descriptor(Channel *channel) {
  bool is_raised = channel->length || channel->is_closed;
  if (channel->descriptor == NO_DESCRIPTOR || is_raised == channel->is_descriptor_raised) return;
  channel->is_descriptor_raised = is_raised;
  poll_flag_set(channel->descriptor, is_raised);
}

// For a channel that has just changed in favour of `role`. It unlocks before it wakes a waiter,
// which will want the lock.
static void unlock_and_announce(Channel *channel, Role role) {
  update_descriptor(channel);
  uint32_t *word = rouse(channel, role);
  runtime_unlock(LOCK_CHANNELS);
  if (word) futex_wake(word);
}

// ---- Operations ----

ChannelStatus channel_send(Channel *channel, Isolate *isolate, int64_t deadline, Message *message) {
  ChannelWatch watch = {channel};
  size_t index = 0;
  runtime_lock(LOCK_CHANNELS);
  ChannelStatus status = await_ready(SENDING, &watch, 1, isolate, deadline, &index);
  if (status != CHANNEL_DONE) {
    runtime_unlock(LOCK_CHANNELS);
    return status;
  }
  *channel->end = message;
  channel->end = &message->next;
  if (channel->length++ == 0) channel->turn = ++runtime.sharing.last_turn;
  unlock_and_announce(channel, RECEIVING);
  return CHANNEL_DONE;
}

ChannelStatus channel_receive(ChannelWatch *watches, size_t count, Isolate *isolate,
                              int64_t deadline, Receipt *receipt) {
  runtime_lock(LOCK_CHANNELS);
  ChannelStatus status = await_ready(RECEIVING, watches, count, isolate, deadline, &receipt->index);
  if (status != CHANNEL_DONE) {
    runtime_unlock(LOCK_CHANNELS);
    return status;
  }
  Channel *channel = watches[receipt->index].channel;
  receipt->message = channel->first;
  channel->first = channel->first->next;
  channel->turn = ++runtime.sharing.last_turn;
  if (--channel->length == 0) channel->end = &channel->first;
  unlock_and_announce(channel, SENDING);
  return CHANNEL_DONE;
}

// A receiver that has other channels open goes back to sleep on this one too. So the lock is kept
// until all have been woken, or this might never end.
void channel_close(Channel *channel) {
  runtime_lock(LOCK_CHANNELS);
  channel->is_closed = true;
  update_descriptor(channel);
  for (Role role = 0; role < ROLE_COUNT; role++) {
    for (uint32_t *word; (word = rouse(channel, role));) futex_wake(word);
  }
  runtime_unlock(LOCK_CHANNELS);
}

size_t channel_length(Channel *channel) {
  runtime_lock(LOCK_CHANNELS);
  size_t length = channel->length;
  runtime_unlock(LOCK_CHANNELS);
  return length;
}

// ---- Descriptors ----

static void list_as_polled(Channel *channel) {
  channel->is_polled = true;
  channel->polled_link = &runtime.sharing.polled_channels;
  channel->next_polled = *channel->polled_link;
  if (channel->next_polled) channel->next_polled->polled_link = &channel->next_polled;
  *channel->polled_link = channel;
}

int channel_descriptor(Channel *channel) {
  runtime_lock(LOCK_CHANNELS);
  if (channel->descriptor == NO_DESCRIPTOR) channel->descriptor = poll_flag_open();
  int descriptor = channel->descriptor, error = errno;
  if (!channel->is_polled) list_as_polled(channel);
  update_descriptor(channel);
  runtime_unlock(LOCK_CHANNELS);
  errno = error;
  return descriptor;
}

// This cannot be left until the child uses a channel. It may poll the descriptor first, or close
// all that it has inherited and give their numbers to other files.
void channels_continue_in_child(void) {
  for (Channel *each = runtime.sharing.polled_channels; each; each = each->next_polled) {
    if (each->descriptor == NO_DESCRIPTOR) continue;
    if (!poll_flag_renew(each->descriptor)) each->descriptor = NO_DESCRIPTOR;
    each->is_descriptor_raised = false;
    update_descriptor(each);
  }
}
