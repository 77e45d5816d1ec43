// The methods of a channel, which check their arguments and leave the work to share/channel.c.
#include "module/channels.h"

#include <math.h>

#include "lib/library.h"
#include "module/handles.h"
#include "module/sharing.h"
#include "platform/clock.h"

static const HandleType channel_type;

// The registry keeps it alive.
static Table *handle_metatable(lua_State *L) {
  handle_push_metatable(L, &channel_type);
  return (--L->top)->as.table;
}

Message *channels_pack(lua_State *L, int count, const char *noun) {
  return message_pack(L, count, noun, handle_metatable(L));
}

int channels_unpack(lua_State *L, Message **message) {
  Table *metatable = handle_metatable(L);
  Message *taken = *message;
  *message = NULL;
  return message_unpack(L, taken, metatable);
}

static int return_status(lua_State *L, ChannelStatus status) {
  if (status == CHANNEL_DONE) return return_boolean(L, true);
  lua_pushstring(L, status == CHANNEL_CLOSED ? "closed" : "timeout");
  return return_failure(L);
}

int channels_return_received(lua_State *L, Channel *channel) {
  double seconds = luaL_optnumber(L, 2, INFINITY);
  check_argument(L, seconds >= 0, 2, "timeout must be zero or more");
  Table *metatable = handle_metatable(L);
  Message *message;
  ChannelStatus status;
  Isolate *isolate = L->isolate;
  int64_t deadline = clock_nanoseconds() + nanoseconds_of(seconds);
  limits_check(L);
  do {
    int64_t limit = limits_deadline(isolate);
    status = channel_receive(channel, isolate, MINIMUM(deadline, limit), &message);
  } while (status == CHANNEL_GAVE_UP && clock_nanoseconds() < deadline && !limits_look(isolate));
  if (status == CHANNEL_GAVE_UP) limits_check(L);
  return status == CHANNEL_DONE ? message_unpack(L, message, metatable) : return_status(L, status);
}

// ---- Methods ----

static Channel **check_handle(lua_State *L) { return luaL_checkudata(L, 1, channel_type.name); }

static Channel *check_channel(lua_State *L) {
  Channel *channel = *check_handle(L);
  check_argument(L, channel, 1, "channel has been finalized");
  return channel;
}

// A receiver tells a message from a failure by its first value.
static int method_send(lua_State *L) {
  Channel *channel = check_channel(L);
  check_argument(L, !argument_is_absent_or_nil(L, 2), 2, "value expected, not nil");
  Message *message = channels_pack(L, argument_count(L) - 1, "value");
  ChannelStatus status;
  do {
    status = channel_send(channel, L->isolate, limits_deadline(L->isolate), message);
  } while (status == CHANNEL_GAVE_UP && !limits_look(L->isolate));
  if (status != CHANNEL_DONE) message_free(message);
  if (status == CHANNEL_GAVE_UP) limits_throw(L);
  return return_status(L, status);
}

static int method_receive(lua_State *L) { return channels_return_received(L, check_channel(L)); }

static int method_close(lua_State *L) {
  channel_close(check_channel(L));
  return 0;
}

static int finalize(lua_State *L) {
  Channel **handle = check_handle(L);
  if (*handle) owner_release(channel_owner(*handle));
  *handle = NULL;
  return 0;
}

static const HandleType channel_type = {
    "apolune.channel", (const luaL_Reg[]){{"__gc", finalize}, {NULL, NULL}},
    (const luaL_Reg[]){
        {"send", method_send}, {"receive", method_receive}, {"close", method_close}, {NULL, NULL}}};

int module_channel(lua_State *L) {
  int64_t capacity = optional_integer(L, 1, INT64_MAX);
  check_argument(L, capacity > 0, 1, "capacity must be positive");
  Channel **handle = handle_push(L, &channel_type, sizeof *handle);
  if (!(*handle = channel_create((size_t)capacity))) vm_throw_out_of_memory(L);
  return 1;
}
