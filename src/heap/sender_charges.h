// A message counts against the memory limit of the isolate that sent it, until it is read or
// dropped. That may happen on any thread, and after the sender has closed. So the sum is kept in an
// *account* outside the heap, which the heap and each of the charges hold a count on.
//
// A message also keeps alive the scripts of its functions, and its atoms and shapes. Those are not
// part of its charge, as they would then be counted once for each message. Instead the account
// lists such messages, and the sender goes on holding what they have, and paying for it.
#pragma once

#include "heap/zones.h"

// It lies in its message, and starts as zeros.
typedef struct SenderCharge {
  struct SenderAccount *account;  // NULL if nobody is charged
  size_t size_bytes;

  // These are set only if the account lists it. The links are guarded by LOCK_CHANNELS.
  const Zone *zone;
  struct SenderCharge *next, **link;
} SenderCharge;

// Charges the isolate for a message that is in `zone`, and keeps `size_bytes` alive in all. False,
// with nothing charged, past its limit or out of memory.
bool sender_charge_begin(Isolate *isolate, SenderCharge *charge, const Zone *zone,
                         size_t size_bytes) MUST_CHECK;

// Any thread may call it, before it releases the zone. It does nothing if nobody is charged.
void sender_charge_end(SenderCharge *charge);
