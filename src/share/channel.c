// One lock guards every channel, so that fork() can take it. It is held only to move a pointer.
#include "share/channel.h"

#include <time.h>

#include "base/memory.h"
#include "model/runtime.h"

#define FOREVER_SECONDS 1e9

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

ChannelStatus channel_send(Channel *channel, Message *message) {
  runtime_lock(LOCK_CHANNELS);
  while (!channel->room && !channel->is_closed) {
    pthread_cond_wait(&channel->has_room, &runtime.locks[LOCK_CHANNELS]);
  }
  bool is_closed = channel->is_closed;
  if (!is_closed) {
    *channel->end = message;
    channel->end = &message->next;
    channel->room--;
  }
  runtime_unlock(LOCK_CHANNELS);
  if (is_closed) {
    message_free(message);
    return CHANNEL_CLOSED;
  }
  pthread_cond_signal(&channel->has_message);
  return CHANNEL_DONE;
}

static struct timespec time_after(double seconds) {
  enum { NANOSECONDS = 1000000000 };
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  int64_t later = now.tv_nsec + (int64_t)(MINIMUM(seconds, FOREVER_SECONDS) * NANOSECONDS);
  return (struct timespec){now.tv_sec + later / NANOSECONDS, later % NANOSECONDS};
}

ChannelStatus channel_receive(Channel *channel, double seconds, Message **message) {
  struct timespec deadline = time_after(seconds);
  runtime_lock(LOCK_CHANNELS);
  for (bool is_late = seconds <= 0; !channel->first && !channel->is_closed && !is_late;) {
    is_late = pthread_cond_clockwait(&channel->has_message, &runtime.locks[LOCK_CHANNELS],
                                     CLOCK_MONOTONIC, &deadline) != 0;
  }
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
