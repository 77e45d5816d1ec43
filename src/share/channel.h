// A queue of messages between any number of threads. A caller that may wait is not reading.
#pragma once

#include "share/message.h"

typedef struct Channel Channel;

typedef enum { CHANNEL_DONE, CHANNEL_CLOSED, CHANNEL_TIMED_OUT } ChannelStatus;

// It holds up to `capacity` messages. The caller has its one count. NULL out of memory.
Channel *channel_create(size_t capacity);

// A Channel starts with its Owner, so a handle to one may be read as either.
static inline Owner *channel_owner(Channel *channel) { return (Owner *)channel; }

// Waits for room. Takes the message, and frees it if the channel is closed.
ChannelStatus channel_send(Channel *channel, Message *message);

// Waits for at most `seconds`, which may be infinite. A closed channel first gives what it holds.
ChannelStatus channel_receive(Channel *channel, double seconds, Message **message);

void channel_close(Channel *channel);
