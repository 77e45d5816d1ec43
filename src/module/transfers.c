#include "module/transfers.h"

#include <math.h>

#include "heap/buffers.h"
#include "platform/clock.h"
#include "vm/limits.h"
#include "vm/vm.h"

typedef struct Wait {
  Isolate *isolate;  // NULL outside any call
  int64_t deadline;
} Wait;

// Throws if the call has been stopped already. The two usual timeouts need no clock.
static Wait wait_begin(lua_State *L, double seconds) {
  Wait wait = {L->c_depth ? L->isolate : NULL, seconds > 0 ? INT64_MAX : 0};
  if (seconds > 0 && !isinf(seconds)) wait.deadline = clock_nanoseconds() + nanoseconds_of(seconds);
  if (wait.isolate) {
    current_thread_set(L);
    limits_check(L);
  }
  return wait;
}

// When the next attempt must end, so that the call's limits can be looked at.
static int64_t attempt_deadline(Wait wait) {
  int64_t limit = wait.isolate ? limits_deadline(wait.isolate) : INT64_MAX;
  return MINIMUM(wait.deadline, limit);
}

// Whether an attempt that gave `*status` is to be followed by another. If not, that is
// CHANNEL_INTERRUPTED just when the call has been stopped, for any reason.
static bool must_try_again(Wait wait, ChannelStatus *status) {
  if (*status == CHANNEL_DONE || *status == CHANNEL_CLOSED || !wait.isolate) return false;
  if (*status == CHANNEL_TIMED_OUT && (!wait.deadline || clock_nanoseconds() >= wait.deadline)) {
    return false;
  }
  *status = CHANNEL_INTERRUPTED;
  return !limits_look(wait.isolate);
}

// Frees the message unless it is sent. It does not throw.
static ChannelStatus deliver(Channel *channel, Wait wait, Message *message) {
  ChannelStatus status;
  do {
    status = channel_send(channel, wait.isolate, attempt_deadline(wait), message);
  } while (must_try_again(wait, &status));
  if (status != CHANNEL_DONE) message_free(message);
  return status;
}

// Finalizers must run too, since the state may be charged for messages in channels that it has
// dropped. One of them could finalize the caller's own handle, hence the count.
static COLD ChannelStatus collect_and_deliver(lua_State *L, Channel *channel, Wait wait,
                                              Message *message) {
  owner_retain(channel_owner(channel));
  vm_collect_in_emergency(L);
  vm_poll(L);
  bool is_charged = message_charge_sender(L->isolate, message);
  ChannelStatus status = is_charged ? deliver(channel, wait, message) : CHANNEL_CLOSED;
  owner_release(channel_owner(channel));
  if (is_charged) return status;
  message_free(message);
  vm_throw_out_of_memory(L);
}

// The message is gone once it has been delivered, so the stack keeps the list of its buffers.
static void push_buffers(lua_State *L, Message *message) {
  if (!vm_try_grow_stack(L, (size_t)message->buffer_count + LUA_MINSTACK)) {
    message_free(message);
    vm_throw_out_of_memory(L);
  }
  heap_touch_thread(L);
  for (int i = 0; i < message->object_count; i++) {
    const FrozenReference *reference = frozen_reference(message->objects[i]);
    if (reference && reference->buffer) vm_push(L, reference->original);
  }
}

ChannelStatus transfer_send(lua_State *L, Channel *channel, double seconds, int count,
                            const Table *handle_metatable) {
  Wait wait = wait_begin(L, seconds);
  Message *message = message_pack(L, count, "value", handle_metatable, NULL);
  int buffer_count = message->buffer_count;
  if (buffer_count) push_buffers(L, message);
  bool is_charged = message_charge_sender(L->isolate, message);
  // Otherwise a finalizer may run first, and could lend the same storage to another receiver.
  message->moves_buffers = is_charged;
  ChannelStatus status =
      is_charged ? deliver(channel, wait, message) : collect_and_deliver(L, channel, wait, message);
  for (; buffer_count > 0; buffer_count--) {
    Buffer *buffer = buffer_of((--L->top)->as.userdata);
    if (status == CHANNEL_DONE) buffer_release(L->isolate, buffer);
  }
  if (status == CHANNEL_INTERRUPTED) limits_throw(L);
  return status;
}

ChannelStatus transfer_receive(lua_State *L, ChannelWatch *watches, size_t count, double seconds,
                               Receipt *receipt) {
  Wait wait = wait_begin(L, seconds);
  ChannelStatus status;
  do {
    status = channel_receive(watches, count, wait.isolate, attempt_deadline(wait), receipt);
  } while (must_try_again(wait, &status));
  if (status == CHANNEL_INTERRUPTED) limits_throw(L);
  return status;
}
