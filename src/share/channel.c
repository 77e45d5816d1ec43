// One lock guards every channel, so that fork() can take it. It is held only to move a pointer.
#include "share/channel.h"

#include "base/clock.h"
#include "base/memory.h"
#include "model/runtime.h"

struct Channel {
  Owner owner;
  pthread_cond_t has_message;
  pthread_cond_t has_room;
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
  pthread_cond_destroy(&channel->has_message);
  pthread_cond_destroy(&channel->has_room);
  memory_free(MEMORY_SHARED, channel, sizeof *channel);
}

Channel *channel_create(size_t capacity) {
  Channel *channel = memory_allocate(MEMORY_SHARED, sizeof *channel);
  if (!channel) return NULL;
  *channel = (Channel){.owner = {.count = 1, .destroy = destroy},
                       .has_message = PTHREAD_COND_INITIALIZER,
                       .has_room = PTHREAD_COND_INITIALIZER,
                       .end = &channel->first,
                       .room = capacity};
  return channel;
}

// False if the deadline has passed.
static bool wait_for(pthread_cond_t *condition, int64_t deadline) {
  struct timespec time = timespec_of(deadline);
  return !pthread_cond_clockwait(condition, &runtime.locks[LOCK_CHANNELS], CLOCK_MONOTONIC, &time);
}

ChannelStatus channel_send(Channel *channel, int64_t deadline, Message *message) {
  runtime_lock(LOCK_CHANNELS);
  while (!channel->room && !channel->is_closed && wait_for(&channel->has_room, deadline)) continue;
  ChannelStatus status = channel->is_closed ? CHANNEL_CLOSED : CHANNEL_TIMED_OUT;
  if (channel->room && !channel->is_closed) {
    *channel->end = message;
    channel->end = &message->next;
    channel->room--;
    status = CHANNEL_DONE;
  }
  runtime_unlock(LOCK_CHANNELS);
  if (status == CHANNEL_DONE) pthread_cond_signal(&channel->has_message);
  return status;
}

ChannelStatus channel_receive(Channel *channel, int64_t deadline, Message **message) {
  runtime_lock(LOCK_CHANNELS);
  while (!channel->first && !channel->is_closed && wait_for(&channel->has_message, deadline))
    continue;
  ChannelStatus status = channel->is_closed ? CHANNEL_CLOSED : CHANNEL_TIMED_OUT;
  if ((*message = channel->first)) {
    channel->first = channel->first->next;
    if (!channel->first) channel->end = &channel->first;
    channel->room++;
    status = CHANNEL_DONE;
  }
  runtime_unlock(LOCK_CHANNELS);
  if (status == CHANNEL_DONE) pthread_cond_signal(&channel->has_room);
  return status;
}

void channel_close(Channel *channel) {
  runtime_lock(LOCK_CHANNELS);
  channel->is_closed = true;
  runtime_unlock(LOCK_CHANNELS);
  pthread_cond_broadcast(&channel->has_message);
  pthread_cond_broadcast(&channel->has_room);
}
