// A queue of messages between any number of threads. A caller that may wait is not reading.
#pragma once

#include "platform/lists.h"
#include "share/message.h"

typedef struct apolune_Channel Channel;

typedef enum { CHANNEL_DONE, CHANNEL_CLOSED, CHANNEL_TIMED_OUT, CHANNEL_INTERRUPTED } ChannelStatus;

// It holds up to `capacity` messages. The caller has its one count. NULL out of memory.
Channel *channel_create(size_t capacity);

// A Channel starts with its Owner, so a handle to one may be read as either.
static inline Owner *channel_owner(Channel *channel) { return (Owner *)channel; }

// One of the channels that a caller waits for. The caller sets `channel`; the rest is channel.c's.
typedef struct ChannelWatch {
  Channel *channel;
  struct Waiter *waiter;
  TAILQ_ENTRY(ChannelWatch) links;
} ChannelWatch;

// The next two wait until `deadline`, a time of platform/clock.h, at the latest. Once the caller's
// `isolate` has been asked to stop, they do nothing. It may be NULL.

// Takes the message if the result is CHANNEL_DONE.
ChannelStatus channel_send(Channel *channel, Isolate *isolate, int64_t deadline, Message *message);

typedef struct Receipt {
  Message *message;
  size_t index;  // of the watch whose channel had it
} Receipt;

// Takes one message from any of the channels. Those that have messages take turns. A closed channel
// first gives what it holds, and the result is CHANNEL_CLOSED once all of them are closed and
// empty.
ChannelStatus channel_receive(ChannelWatch *watches, size_t count, Isolate *isolate,
                              int64_t deadline, Receipt *receipt);

void channel_close(Channel *channel);

size_t channel_length(Channel *channel);

// A descriptor that is readable while the channel has a message or is closed. It is made by the
// first call, and closed when the channel is freed. Returns -1, with errno set, if it cannot be.
int channel_descriptor(Channel *channel);

// For the child of a fork(), which must not share those descriptors with its parent.
void channels_continue_in_child(void);
