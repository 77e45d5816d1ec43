// Making handles, and the Lua functions that use them. They check their arguments and leave the
// work to transfers.c.
#include "module/channels.h"

#include <math.h>

#include "lib/library.h"
#include "module/handles.h"
#include "module/sharing.h"
#include "module/transfers.h"
#include "share/identity.h"
#include "vm/allocation.h"

static const HandleType channel_type;

// ---- Handles ----

Table *channels_metatable(lua_State *L) {
  handle_push_metatable(L, &channel_type);
  return (--L->top)->as.table;
}

Channel *channels_test(lua_State *L, int index) {
  Channel **handle = luaL_testudata(L, index, channel_type.name);
  return handle ? *handle : NULL;
}

// It does not throw, and runs no Lua code. False out of memory.
static bool try_push(lua_State *L, Channel *channel, Table *metatable) {
  READING(L->isolate);
  Owner *owner = channel_owner(channel);
  Userdata *handle = ALLOCATE_OR_FAIL(L, identity_handle(L->isolate, owner, metatable));
  if (!handle) return false;
  vm_push(L, value_pointer(TAG_USERDATA, handle));
  heap_touch_thread(L);
  if (!*handle_slot(handle)) handle_fill(L->isolate, handle, owner);
  return true;
}

void channels_push(lua_State *L, Channel *channel) {
  if (!try_push(L, channel, channels_metatable(L))) vm_throw_out_of_memory(L);
  vm_poll(L);
}

Message *channels_pack(lua_State *L, int count, const char *noun) {
  return message_pack(L, count, noun, channels_metatable(L), NULL);
}

int channels_unpack(lua_State *L, Message **message) {
  Table *metatable = channels_metatable(L);
  Message *taken = *message;
  *message = NULL;
  return message_unpack(L, taken, metatable, NULL);
}

// ---- Arguments and results ----

static Channel **check_handle(lua_State *L) { return luaL_checkudata(L, 1, channel_type.name); }

static Channel *check_channel(lua_State *L) {
  Channel *channel = *check_handle(L);
  check_argument(L, channel, 1, "channel has been finalized");
  return channel;
}

// For a method that has checked its channel. It is quicker than channels_metatable().
static Table *own_metatable(const lua_State *L) { return L->base->as.userdata->metatable; }

// Every timeout is argument 2.
static double check_timeout(lua_State *L) {
  double seconds = argument_is_absent_or_nil(L, 2) ? INFINITY : check_float(L, 2);
  check_argument(L, seconds >= 0, 2, "timeout must be zero or more");
  return seconds;
}

static int return_status(lua_State *L, ChannelStatus status) {
  if (status == CHANNEL_DONE) return return_boolean(L, true);
  lua_pushstring(L, status == CHANNEL_CLOSED ? "closed" : "timeout");
  return return_failure(L);
}

static int return_received(lua_State *L, Channel *channel, Table *metatable) {
  Receipt receipt;
  ChannelStatus status =
      transfer_receive(L, &(ChannelWatch){channel}, 1, check_timeout(L), &receipt);
  if (status != CHANNEL_DONE) return return_status(L, status);
  return message_unpack(L, receipt.message, metatable, NULL);
}

int channels_return_received(lua_State *L, Channel *channel) {
  return return_received(L, channel, channels_metatable(L));
}

// Sends the arguments from number `first` on. A receiver tells a message from a failure by its
// first value.
static int return_sent(lua_State *L, Channel *channel, double seconds, int first) {
  check_argument(L, !argument_is_absent_or_nil(L, first), first, "value expected, not nil");
  int count = argument_count(L) + 1 - first;
  return return_status(L, transfer_send(L, channel, seconds, count, own_metatable(L)));
}

// ---- Methods ----

static int method_send(lua_State *L) { return return_sent(L, check_channel(L), INFINITY, 2); }

static int method_sendwithin(lua_State *L) {
  Channel *channel = check_channel(L);
  return return_sent(L, channel, check_timeout(L), 3);
}

static int method_receive(lua_State *L) {
  Channel *channel = check_channel(L);
  return return_received(L, channel, own_metatable(L));
}

static int method_close(lua_State *L) {
  channel_close(check_channel(L));
  return 0;
}

static int method_descriptor(lua_State *L) {
  int descriptor = channel_descriptor(check_channel(L));
  return descriptor < 0 ? luaL_fileresult(L, false, NULL) : return_integer(L, descriptor);
}

static int count_messages(lua_State *L) {
  return return_integer(L, (int64_t)channel_length(check_channel(L)));
}

static int finalize(lua_State *L) {
  handle_release(check_handle(L), sizeof(Channel *));
  return 0;
}

static const luaL_Reg metamethods[] = {{"__gc", finalize}, {"__len", count_messages}, {NULL, NULL}};

static const luaL_Reg methods[] = {
    {"send", method_send},   {"sendwithin", method_sendwithin}, {"receive", method_receive},
    {"close", method_close}, {"descriptor", method_descriptor}, {NULL, NULL},
};

static const HandleType channel_type = {"apolune.channel", metamethods, methods,
                                        .is_counted = true};

// ---- The module's functions ----

int module_channel(lua_State *L) {
  int64_t capacity = optional_integer(L, 1, INT64_MAX);
  check_argument(L, capacity > 0, 1, "capacity must be positive");
  Table *metatable = channels_metatable(L);
  Channel *channel = channel_create((size_t)capacity);
  bool is_pushed = channel && try_push(L, channel, metatable);
  if (channel) owner_release(channel_owner(channel));
  if (!is_pushed) vm_throw_out_of_memory(L);
  vm_poll(L);
  return 1;
}

static void watch_list(lua_State *L, const Table *list, const Table *metatable,
                       ChannelWatch *watches, size_t count) {
  READING(L->isolate);
  for (size_t i = 0; i < count; i++) {
    Owner *owner = handle_owner(table_get_integer(list, (int64_t)i + 1), metatable);
    if (!owner) {
      argument_error(L, 1, lua_pushfstring(L, "item %I is not a channel", (lua_Integer)i + 1));
    }
    watches[i].channel = (Channel *)owner;
  }
}

// All that can run a finalizer comes before the list is read, so its handles last through the wait.
int module_select(lua_State *L) {
  const Table *list = check_table(L, 1);
  double seconds = check_timeout(L);
  Table *metatable = channels_metatable(L);
  size_t count = lua_rawlen(L, 1);
  check_argument(L, count <= INT32_MAX, 1, "too many channels");
  ChannelWatch few[16], *watches = few;
  if (count > COUNT_OF(few)) watches = lua_newuserdatauv(L, count * sizeof *watches, 0);
  watch_list(L, list, metatable, watches, count);
  Receipt receipt;
  ChannelStatus status = transfer_receive(L, watches, count, seconds, &receipt);
  if (status != CHANNEL_DONE) return return_status(L, status);
  lua_rawgeti(L, 1, (lua_Integer)receipt.index + 1);
  return 1 + message_unpack(L, receipt.message, metatable, NULL);
}
