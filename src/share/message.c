// Making, charging and freeing messages. thaw.c unpacks them.
#include "share/message.h"

#include "base/memory.h"
#include "vm/vm.h"

// The bytes of long strings may outlive the heap that they came from, so while they are in a
// message, they count as the process's.
Message *message_pack(lua_State *L, int count, const char *noun, const Table *handle_metatable,
                      const Importer *importer) {
  READING(L->isolate);
  Message *message = freeze(L, &(FreezeRequest){.purpose = FREEZE_TO_SEND,
                                                .root_name = noun,
                                                .values = L->top - count,
                                                .value_count = count,
                                                .handle_metatable = handle_metatable,
                                                .importer = importer});
  if (message->external_bytes && !memory_charge(MEMORY_SHARED, message->external_bytes)) {
    zone_release(message->zone);
    vm_throw_out_of_memory(L);
  }
  return message;
}

bool message_charge_sender(Isolate *isolate, Message *message) {
  size_t size_bytes = message->zone->owner.size_bytes + message->external_bytes;
  return sender_charge_begin(isolate, &message->charge, message->zone, size_bytes);
}

void message_visit_handles(const Message *message, void (*visit)(void *data, Owner *owner),
                           void *data) {
  for (int i = 0; i < message->object_count; i++) {
    const FrozenReference *reference = frozen_reference(message->objects[i]);
    if (reference && reference->owner) visit(data, reference->owner);
  }
}

void message_free(Message *message) {
  if (!message) return;
  sender_charge_end(&message->charge);
  if (message->external_bytes) memory_refund(MEMORY_SHARED, message->external_bytes);
  zone_release(message->zone);
}
