#include "remote/messages.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "model/runtime.h"

enum { NO_PART = UINT32_MAX };

typedef struct Writer {
  Arena *arena;
  SentParts *parts;
  uint8_t *to;
  VECTOR(uint32_t) string_parts;  // for each string so far, its part or NO_PART
} Writer;

static void write_piece(Writer *w, PieceKind kind, PieceRole role, uint32_t number,
                        const void *bytes) {
  if (kind == PIECE_PLAIN && !number) return;
  uint32_t head = number << PIECE_NUMBER_SHIFT | role << PIECE_ROLE_SHIFT | kind;
  w->to = append_bytes(w->to, &head, sizeof head);
  if (bytes) w->to = append_bytes(w->to, bytes, number);
}

// Returns its index, or NO_PART if the session has no room. Parts are told apart by 96 bits of a
// hash whose seed a script cannot learn.
static uint32_t write_part(Writer *w, PieceRole role, const void *bytes, uint32_t size_bytes) {
  SentParts *parts = w->parts;
  XXH128_hash_t digest = XXH3_128bits_withSeed(bytes, size_bytes, runtime.hash_seed);
  uintptr_t *place =
      word_map_place(&parts->arena, &parts->indexes, digest.low64, (uint32_t)digest.high64);
  if (*place) {
    counter_add(COUNTER_REMOTE_PARTS_REUSED, role != ROLE_STRING);
    write_piece(w, PIECE_OLD_PART, role, (uint32_t)*place - 1, NULL);
    return (uint32_t)*place - 1;
  }
  if (part_cost_bytes(size_bytes) > parts->room_bytes) {
    parts->indexes.count--;  // the place stays free
    write_piece(w, PIECE_PLAIN, role, size_bytes, bytes);
    return NO_PART;
  }
  parts->room_bytes -= part_cost_bytes(size_bytes);
  *place = ++parts->count;
  write_piece(w, PIECE_NEW_PART, role, size_bytes, bytes);
  return parts->count - 1;
}

// Each job numbers its strings in its own way. The session's numbers make a shape the same in all.
static void write_shape(Writer *w, const uint8_t *bytes, uint32_t size_bytes) {
  uint32_t *keys = arena_copy(w->arena, bytes, size_bytes);
  for (size_t i = 0; i < size_bytes / sizeof *keys; i++) {
    assert(keys[i] < (uint32_t)w->string_parts.count);
    if ((keys[i] = w->string_parts.items[keys[i]]) != NO_PART) continue;
    write_piece(w, PIECE_PLAIN, ROLE_JOB, size_bytes, bytes);
    return;
  }
  write_part(w, ROLE_SHAPE, keys, size_bytes);
}

size_t request_bound_bytes(const JobRequest *request) {
  const Encoding *job = &request->encoding;
  return (size_t)job->bytes.count + request->origin_count * sizeof(Origin) +
         (2 * (size_t)job->recurring.count + 2) * sizeof(uint32_t);
}

MessageHeader *request_write(Arena *arena, const JobRequest *request, SentParts *parts) {
  MessageHeader *header = arena_allocate(arena, sizeof *header + request_bound_bytes(request));
  Writer w = {arena, parts, (uint8_t *)(header + 1)};
  const Encoding *job = &request->encoding;
  uint32_t done = 0;
  for (int i = 0; i < job->recurring.count; i++) {
    EncodedPart part = job->recurring.items[i];
    const uint8_t *bytes = job->bytes.items + part.offset;
    if (!part.size_bytes) continue;
    write_piece(&w, PIECE_PLAIN, ROLE_JOB, part.offset - done, job->bytes.items + done);
    switch (part.role) {
      case PART_BYTES: write_part(&w, ROLE_JOB, bytes, part.size_bytes); break;
      case PART_SHAPE: write_shape(&w, bytes, part.size_bytes); break;
      case PART_STRING:
        VECTOR_PUSH(arena, w.string_parts, write_part(&w, ROLE_STRING, bytes, part.size_bytes));
        break;
    }
    done = part.offset + part.size_bytes;
  }
  write_piece(&w, PIECE_PLAIN, ROLE_JOB, (uint32_t)job->bytes.count - done,
              job->bytes.items + done);
  write_piece(&w, PIECE_PLAIN, ROLE_ORIGINS, request->origin_count * sizeof(Origin),
              request->origins);
  *header = (MessageHeader){MESSAGE_COMPILE, (uint32_t)(w.to - (uint8_t *)(header + 1))};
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
    case ENDING_OTHER_LUA: return COUNTER_FALLBACK_OTHER_LUA;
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

Fallback offers_read(Arena *arena, MessageHeader header, const void *body, const Inquiry *inquiry,
                     Offers *offers) {
  *offers = (Offers){0};
  Progress *progress = &offers->progress;
  if (header.kind != MESSAGE_OFFERS || header.size_bytes < sizeof *progress) {
    return ending_read(header, body);
  }
  memcpy(progress, body, sizeof *progress);
  if (progress->script_count > inquiry->count ||
      (!progress->script_count && progress->next_offer <= inquiry->first_offer)) {
    return COUNTER_FALLBACK_MALFORMED;
  }
  Offer offer;
  for (size_t at = sizeof *progress; at < header.size_bytes; at += offer.size_bytes) {
    if (!offer_read((const uint8_t *)body + at, header.size_bytes - at, &offer)) {
      return COUNTER_FALLBACK_MALFORMED;
    }
    VECTOR_PUSH(arena, offers->list, offer);
  }
  return FALLBACK_NONE;
}

const char *offer_decode(Arena *arena, const Offer *offer, Job *job, Output *output) {
  const char *fault = job_decode_to_fit(arena, offer->job, offer->head.job_bytes, job);
  return fault ? fault : output_decode(arena, offer->output, offer->head.output_bytes, job, output);
}
