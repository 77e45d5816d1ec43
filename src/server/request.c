#include "server/request.h"

#include <signal.h>

#include "jit/compiler.h"
#include "jit/encoding/encoding.h"
#include "server/catalogue.h"
#include "server/guard.h"

enum { FIRST_PART_CAPACITY = 64 };

typedef struct ServedRequest {
  Client *client;
  Arena scratch;
  jmp_buf on_exhausted;
  const uint8_t *body;
  size_t body_bytes;
  uint8_t *job;  // encoded
  size_t job_bytes;
  uint32_t string_count;
  SessionPart origins;
  Encoding output;
  Answer answer;
} ServedRequest;

void client_open(Client *client, size_t limit_bytes, Budget *shared) {
  *client = (Client){.limits = {(uint32_t)MINIMUM(limit_bytes / 8, MESSAGE_LIMIT_BYTES),
                                (uint32_t)MINIMUM(limit_bytes / 4, UINT32_MAX)}};
  persistent_open(&client->allocator, limit_bytes, shared);
}

void client_destroy(Client *client) { persistent_destroy(&client->allocator); }

static bool fail(ServedRequest *request, Ending ending, const char *detail) {
  request->answer = (Answer){ending, detail};
  return false;
}

static bool keep_part(ServedRequest *request, SessionPart part) {
  Client *client = request->client;
  client->parts_cost_bytes += part_cost_bytes(part.size_bytes);
  if (client->parts_cost_bytes > client->limits.parts_limit_bytes) {
    return fail(request, ENDING_OVERSIZED, "too many parts");
  }
  if (client->part_count == client->part_capacity) {
    uint32_t capacity = MAXIMUM(2 * client->part_capacity, FIRST_PART_CAPACITY);
    SessionPart *parts = allocate_in_region(capacity * sizeof *parts);
    if (!parts) return fail(request, ENDING_OUT_OF_MEMORY, NULL);
    if (client->parts) memcpy(parts, client->parts, client->part_count * sizeof *parts);
    free_in_region(client->parts);
    client->parts = parts;
    client->part_capacity = capacity;
  }
  uint8_t *copy = allocate_in_region(part.size_bytes);
  if (!copy) return fail(request, ENDING_OUT_OF_MEMORY, NULL);
  memcpy(copy, part.bytes, part.size_bytes);
  client->parts[client->part_count++] = (SessionPart){copy, part.size_bytes};
  return true;
}

static bool copy_shape(ServedRequest *request, SessionPart piece) {
  const Client *client = request->client;
  uint32_t key;
  if (piece.size_bytes % sizeof key) return fail(request, ENDING_MALFORMED, "cut shape");
  for (size_t at = 0; at < piece.size_bytes; at += sizeof key) {
    memcpy(&key, piece.bytes + at, sizeof key);
    if (key >= client->part_count) return fail(request, ENDING_MALFORMED, "key out of range");
    memcpy(request->job + request->job_bytes + at, &client->parts[key].string_index, sizeof key);
  }
  return true;
}

// The first pass, with no `job` yet, checks the pieces, keeps new parts and adds up the size. The
// second copies. `next_part` is the index of the first new one.
static bool read_pieces(ServedRequest *request, uint32_t next_part) {
  Client *client = request->client;
  request->job_bytes = request->string_count = 0;
  for (size_t at = 0; at < request->body_bytes;) {
    uint32_t head;
    if (request->body_bytes - at < sizeof head) return fail(request, ENDING_MALFORMED, "cut piece");
    memcpy(&head, request->body + at, sizeof head);
    at += sizeof head;
    uint32_t kind = head % (1U << PIECE_ROLE_SHIFT), number = head >> PIECE_NUMBER_SHIFT;
    PieceRole role = head % (1U << PIECE_NUMBER_SHIFT) >> PIECE_ROLE_SHIFT;
    SessionPart piece = {request->body + at, number};
    if (kind == PIECE_OLD_PART && number < next_part) {
      piece = client->parts[number];
    } else if (kind < PIECE_OLD_PART && number <= request->body_bytes - at) {
      at += number;
    } else {
      return fail(request, ENDING_MALFORMED, "piece out of range");
    }
    if (kind == PIECE_NEW_PART) {
      if (!request->job && !keep_part(request, piece)) return false;
      number = next_part++;
    }
    if (role == ROLE_STRING) {
      if (kind != PIECE_PLAIN) client->parts[number].string_index = request->string_count;
      request->string_count++;
    }
    if (role == ROLE_ORIGINS) {
      if (piece.size_bytes % sizeof(Origin)) return fail(request, ENDING_MALFORMED, "cut origin");
      request->origins = piece;
      continue;
    }
    if (request->job && role == ROLE_SHAPE) {
      if (!copy_shape(request, piece)) return false;
    } else if (request->job) {
      memcpy(request->job + request->job_bytes, piece.bytes, piece.size_bytes);
    }
    request->job_bytes += piece.size_bytes;
    if (request->job_bytes > client->limits.request_limit_bytes) {
      return fail(request, ENDING_OVERSIZED, "job too long");
    }
  }
  return true;
}

static NOINLINE bool assemble_job(ServedRequest *request) {
  if (_setjmp(request->on_exhausted)) return fail(request, ENDING_OUT_OF_MEMORY, "scratch");
  uint32_t first_new_part = request->client->part_count;
  if (!read_pieces(request, first_new_part)) return false;
  request->job = arena_allocate(&request->scratch, request->job_bytes);
  return read_pieces(request, first_new_part);
}

static NOINLINE void compile(ServedRequest *request) {
  Job job;
  Output output = {0};
  const char *fault = job_decode(&request->scratch, request->job, request->job_bytes, &job);
  if (fault) {
    fail(request, ENDING_BAD_JOB, fault);
  } else if (compile_job(&request->scratch, &job, &output, NULL)) {
    output_encode(&request->scratch, &output, &request->output);
  }
}

static void compile_in_scratch(void *request) {
  if (_setjmp(((ServedRequest *)request)->on_exhausted)) {
    fail(request, ENDING_OUT_OF_MEMORY, "scratch");
  } else {
    compile(request);
  }
}

static bool reply(ServedRequest *request, MessageKind kind, size_t size_bytes) {
  request->answer.reply =
      (MessageHeader){size_bytes ? kind : MESSAGE_TOO_LARGE, (uint32_t)size_bytes};
  return true;
}

static bool answer(ServedRequest *request, CodeCache *cache) {
  if (!assemble_job(request)) return false;
  RegionBuffer *body = &request->client->reply;
  CodeKey key = code_key_of_kind(KEY_OF_JOB, request->job, request->job_bytes);
  size_t size_bytes;
  if (code_cache_find(cache, &key, body, &size_bytes)) {
    return reply(request, MESSAGE_CACHED_CODE, size_bytes);
  }
  int signal = guard_run(compile_in_scratch, request);
  if (signal == SIGXCPU) return fail(request, ENDING_COMPILER_SLOW, NULL);
  if (signal) return fail(request, ENDING_COMPILER_FAULT, strsignal(signal));
  if (request->answer.ending) return false;
  size_bytes = (size_t)request->output.bytes.count;
  code_cache_put(cache, &key, request->output.bytes.items, size_bytes);
  if (!region_reserve(body, size_bytes)) return fail(request, ENDING_OUT_OF_MEMORY, NULL);
  if (size_bytes) memcpy(body->bytes, request->output.bytes.items, size_bytes);
  return reply(request, MESSAGE_CODE, size_bytes);
}

// The client has its answer whether or not there is memory for this.
static NOINLINE void offer(ServedRequest *request, CodeCache *cache) {
  if (_setjmp(request->on_exhausted)) return;
  OfferHead head = {request->origins.size_bytes / sizeof(Origin), (uint32_t)request->job_bytes,
                    request->answer.reply.size_bytes};
  if (!head.origin_count || !head.output_bytes) return;
  uint8_t *bytes = arena_allocate(&request->scratch, offer_size_bytes(head));
  offer_write(bytes, head, request->origins.bytes, request->job, request->client->reply.bytes);
  catalogue_file(cache, bytes, offer_size_bytes(head));
}

Answer request_answer(Client *client, const void *body, size_t size_bytes, CodeCache *cache,
                      size_t scratch_limit_bytes) {
  IN_CLIENT_REGION(&client->allocator);
  ServedRequest request = {.client = client, .body = body, .body_bytes = size_bytes};
  Allowance allowance = {.limit_bytes = scratch_limit_bytes};
  request.scratch = (Arena){.on_exhausted = &request.on_exhausted,
                            .allowance = scratch_limit_bytes ? &allowance : NULL};
  if (answer(&request, cache)) offer(&request, cache);
  arena_release(&request.scratch);
  return request.answer;
}

Answer inquiry_answer(Client *client, const void *body, size_t size_bytes, CodeCache *cache) {
  Inquiry inquiry = {0};
  memcpy(&inquiry, body, MINIMUM(size_bytes, sizeof inquiry));
  if (inquiry.count > INQUIRY_SCRIPT_LIMIT || size_bytes != inquiry_size_bytes(inquiry.count)) {
    return (Answer){ENDING_MALFORMED, "inquiry of the wrong size"};
  }
  IN_CLIENT_REGION(&client->allocator);
  size_t limit_bytes = MINIMUM(OFFERS_LIMIT_BYTES, client->limits.request_limit_bytes);
  if (!region_reserve(&client->reply, limit_bytes)) return (Answer){ENDING_OUT_OF_MEMORY};
  size_t reply_bytes = catalogue_answer(cache, &inquiry, client->reply.bytes, limit_bytes);
  return (Answer){.reply = {MESSAGE_OFFERS, (uint32_t)reply_bytes}};
}
