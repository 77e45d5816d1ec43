// An *offer* is code that the server compiled for one client, and sends unasked to others that load
// the same script. The server keeps it as it sends it: an OfferHead, an Origin for each function of
// the job, that job, and its output.
#pragma once

#include <string.h>

#include "base/bytes.h"
#include "remote/protocol.h"

typedef struct OfferHead {
  uint32_t origin_count;
  uint32_t job_bytes;
  uint32_t output_bytes;
} OfferHead;

// It points into the bytes that were read, which need not be aligned.
typedef struct Offer {
  OfferHead head;
  const uint8_t *bytes;
  size_t size_bytes;
  const uint8_t *job;
  const uint8_t *output;
} Offer;

static inline size_t offer_size_bytes(OfferHead head) {
  return sizeof head + head.origin_count * sizeof(Origin) + head.job_bytes + head.output_bytes;
}

static inline void offer_write(uint8_t *to, OfferHead head, const void *origins, const void *job,
                               const void *output) {
  to = append_bytes(to, &head, sizeof head);
  to = append_bytes(to, origins, head.origin_count * sizeof(Origin));
  memcpy(append_bytes(to, job, head.job_bytes), output, head.output_bytes);
}

// Finds the offer that any bytes start with. It has an origin, and enough job to peek at.
static inline bool offer_read(const uint8_t *bytes, size_t size_bytes, Offer *offer) {
  OfferHead head;
  if (size_bytes < sizeof head) return false;
  memcpy(&head, bytes, sizeof head);
  if (offer_size_bytes(head) > size_bytes || !head.origin_count) return false;
  const uint8_t *job = bytes + sizeof head + head.origin_count * sizeof(Origin);
  *offer = (Offer){head, bytes, offer_size_bytes(head), job, job + head.job_bytes};
  return head.job_bytes >= sizeof(int32_t);
}

static inline Origin offer_origin(const Offer *offer, uint32_t index) {
  Origin origin;
  memcpy(&origin, offer->bytes + sizeof(OfferHead) + index * sizeof origin, sizeof origin);
  return origin;
}
