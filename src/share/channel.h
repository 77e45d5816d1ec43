// A queue of messages between any number of threads. A caller that may wait is not reading.
#pragma once

#include "share/message.h"

typedef struct Channel Channel;

typedef enum { CHANNEL_DONE, CHANNEL_CLOSED, CHANNEL_GAVE_UP } ChannelStatus;

// It holds up to `capacity` messages. The caller has its one count. NULL out of memory.
Channel *channel_create(size_t capacity);

// A Channel starts with its Owner, so a handle to one may be read as either.
static inline Owner *channel_owner(Channel *channel) { return (Owner *)channel; }

// Each gives up at `deadline`, a time of platform/clock.h, or when the caller's `isolate` is asked
// to stop. With a deadline of 0 it needs no isolate.

// Takes the message if the result is CHANNEL_DONE.
ChannelStatus channel_send(Channel *channel, Isolate *isolate, int64_t deadline, Message *message);

// A closed channel first gives what it holds.
ChannelStatus channel_receive(Channel *channel, Isolate *isolate, int64_t deadline,
                              Message **message);

void channel_close(Channel *channel);
