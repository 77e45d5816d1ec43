// The C API: channels. It is here and not in src/api because it hands out the module's handles.
#include <math.h>

#include "apolune.h"
#include "lib/library.h"
#include "module/channels.h"
#include "module/transfers.h"

apolune_Channel *apolune_newchannel(size_t capacity) {
  return runtime_start() ? channel_create(capacity ? capacity : SIZE_MAX) : NULL;
}

void apolune_retainchannel(apolune_Channel *channel) { owner_retain(channel_owner(channel)); }

void apolune_releasechannel(apolune_Channel *channel) { owner_release(channel_owner(channel)); }

void apolune_closechannel(apolune_Channel *channel) { channel_close(channel); }

size_t apolune_channellength(apolune_Channel *channel) { return channel_length(channel); }

int apolune_channeldescriptor(apolune_Channel *channel) { return channel_descriptor(channel); }

// Making the metatable takes a few slots, which the caller has not been asked to provide.
static void reserve_slots(lua_State *L) { luaL_checkstack(L, LUA_MINSTACK, NULL); }

void apolune_pushchannel(lua_State *L, apolune_Channel *channel) {
  reserve_slots(L);
  channels_push(L, channel);
}

apolune_Channel *apolune_tochannel(lua_State *L, int index) { return channels_test(L, index); }

static double timeout_of(double seconds) { return seconds >= 0 ? seconds : INFINITY; }

static int result_of(ChannelStatus status, int count) {
  if (status == CHANNEL_DONE) return count;
  return status == CHANNEL_CLOSED ? APOLUNE_CHANNEL_CLOSED : APOLUNE_CHANNEL_TIMEOUT;
}

int apolune_send(lua_State *L, apolune_Channel *channel, int count, double seconds) {
  reserve_slots(L);
  if (count < 1 || lua_isnil(L, -count))
    vm_error(L, "a message must start with a value other than nil");
  Table *metatable = channels_metatable(L);
  ChannelStatus status = transfer_send(L, channel, timeout_of(seconds), count, metatable);
  lua_pop(L, count);
  return result_of(status, count);
}

int apolune_receive(lua_State *L, apolune_Channel *channel, double seconds) {
  reserve_slots(L);
  Table *metatable = channels_metatable(L);
  Receipt receipt;
  ChannelStatus status =
      transfer_receive(L, &(ChannelWatch){channel}, 1, timeout_of(seconds), &receipt);
  int count = status == CHANNEL_DONE ? message_unpack(L, receipt.message, metatable, NULL) : 0;
  vm_promise_used_room(L);
  return result_of(status, count);
}
