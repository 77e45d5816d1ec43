// The client's half of the protocol, apart from any socket.
#pragma once

#include "base/word_map.h"
#include "jit/encoding/encoding.h"
#include "remote/connection.h"
#include "remote/offer_format.h"

// What the server's session holds. It starts as zeros, but for the limit and the arena's jump.
typedef struct SentParts {
  Arena arena;
  WordMap indexes;  // from a digest to the part's index plus one
  uint32_t count;
  size_t room_bytes;
} SentParts;

// A job, ready to send.
typedef struct JobRequest {
  Encoding encoding;
  const Origin *origins;
  uint32_t origin_count;  // 0 if its code is not to be offered
} JobRequest;

typedef struct Offers {
  Progress progress;
  VECTOR(Offer) list;
} Offers;

// The most that the body of its request can take, and more than the job itself.
size_t request_bound_bytes(const JobRequest *request);

// A whole COMPILE message, header first. The server must then receive it, or the session must end.
MessageHeader *request_write(Arena *arena, const JobRequest *request, SentParts *parts);

// What it means for a client that the server sent this END.
Fallback ending_read(MessageHeader header, const void *body);

// Takes any bytes. With no fallback, `output` is fit to link, or empty for a function too large.
Fallback reply_read(Arena *arena, MessageHeader header, const void *body, const Job *job,
                    Output *output);

// Takes any bytes. With no fallback, the reply has got further than the inquiry began.
Fallback offers_read(Arena *arena, MessageHeader header, const void *body, const Inquiry *inquiry,
                     Offers *offers);

// NULL, or what is wrong with the offer.
const char *offer_decode(Arena *arena, const Offer *offer, Job *job, Output *output);
