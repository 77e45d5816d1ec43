#include "remote/messages.h"

#include "base/hash.h"
#include "model/runtime.h"

// Naming a smaller part would save nothing.
enum { SMALLEST_PART_BYTES = 16 };

static uint8_t *write_piece(uint8_t *to, PieceKind kind, uint32_t number, const uint8_t *bytes) {
  if (kind == PIECE_PLAIN && !number) return to;
  to = mempcpy(to, &(uint32_t){number << PIECE_KIND_BITS | kind}, sizeof(uint32_t));
  return bytes ? mempcpy(to, bytes, number) : to;
}

// Parts are told apart by 96 bits of a hash whose seed a script cannot learn.
static uint8_t *write_part(uint8_t *to, SentParts *parts, const uint8_t *bytes,
                           uint32_t size_bytes) {
  XXH128_hash_t digest = XXH3_128bits_withSeed(bytes, size_bytes, runtime.hash_seed);
  uintptr_t *place =
      word_map_place(&parts->arena, &parts->indexes, digest.low64, (uint32_t)digest.high64);
  if (*place) {
    counter_increment(COUNTER_REMOTE_PARTS_REUSED);
    return write_piece(to, PIECE_OLD_PART, (uint32_t)*place - 1, NULL);
  }
  if (part_cost_bytes(size_bytes) > parts->room_bytes) {
    parts->indexes.count--;  // the place stays free
    return write_piece(to, PIECE_PLAIN, size_bytes, bytes);
  }
  parts->room_bytes -= part_cost_bytes(size_bytes);
  *place = ++parts->count;
  return write_piece(to, PIECE_NEW_PART, size_bytes, bytes);
}

size_t request_bound_bytes(const Encoding *job) {
  return (size_t)job->bytes.count + (2 * (size_t)job->recurring.count + 1) * sizeof(uint32_t);
}

MessageHeader *request_write(Arena *arena, const Encoding *job, SentParts *parts) {
  MessageHeader *header = arena_allocate(arena, sizeof *header + request_bound_bytes(job));
  uint8_t *start = (uint8_t *)(header + 1), *to = start;
  const uint8_t *bytes = job->bytes.items;
  uint32_t done = 0;
  for (int i = 0; i < job->recurring.count; i++) {
    EncodedPart part = job->recurring.items[i];
    if (part.size_bytes < SMALLEST_PART_BYTES) continue;
    to = write_piece(to, PIECE_PLAIN, part.offset - done, bytes + done);
    to = write_part(to, parts, bytes + part.offset, part.size_bytes);
    done = part.offset + part.size_bytes;
  }
  to = write_piece(to, PIECE_PLAIN, (uint32_t)job->bytes.count - done, bytes + done);
  *header = (MessageHeader){MESSAGE_COMPILE, (uint32_t)(to - start)};
  return header;
}

Fallback ending_read(MessageHeader header, const void *body) {
  uint32_t ending;
  if (header.kind != MESSAGE_END || header.size_bytes != sizeof ending) {
    return COUNTER_FALLBACK_MALFORMED;
  }
  memcpy(&ending, body, sizeof ending);
  switch (ending) {
    case ENDING_IDLE:
    case ENDING_LOW_MEMORY:
    case ENDING_STOPPING: return COUNTER_FALLBACK_LOST;
    case ENDING_OTHER_BUILD: return COUNTER_FALLBACK_OTHER_BUILD;
    case ENDING_UNTRUSTED: return COUNTER_FALLBACK_UNTRUSTED;
    case ENDING_BUSY: return COUNTER_FALLBACK_BUSY;
    case ENDING_OUT_OF_MEMORY: return COUNTER_FALLBACK_OUT_OF_MEMORY;
    default: return COUNTER_FALLBACK_REJECTED;
  }
}

Fallback reply_read(Arena *arena, MessageHeader header, const void *body, const Job *job,
                    Output *output) {
  *output = (Output){0};
  if (header.kind == MESSAGE_TOO_LARGE && !header.size_bytes) return FALLBACK_NONE;
  if (header.kind != MESSAGE_CODE && header.kind != MESSAGE_CACHED_CODE) {
    return ending_read(header, body);
  }
  if (output_decode(arena, body, header.size_bytes, job, output)) return COUNTER_FALLBACK_MALFORMED;
  counter_add(COUNTER_REMOTE_CACHE_HITS, header.kind == MESSAGE_CACHED_CODE);
  return FALLBACK_NONE;
}
