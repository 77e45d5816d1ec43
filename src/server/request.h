// What a compile thread does with one COMPILE or INQUIRE message. It knows nothing of sockets.
#pragma once

#include "remote/protocol.h"
#include "server/code_cache.h"

typedef struct SessionPart {
  const uint8_t *bytes;
  uint32_t size_bytes;
  uint32_t string_index;  // in the last job that had it as a string
} SessionPart;

// All that a session keeps for its client. One thread has it at a time: a compile thread while it
// answers, and otherwise the event loop.
typedef struct Client {
  PersistentAllocator allocator;
  Welcome limits;
  SessionPart *parts;
  uint32_t part_count;
  uint32_t part_capacity;
  size_t parts_cost_bytes;
  RegionBuffer request;
  RegionBuffer reply;
} Client;

typedef struct Answer {
  Ending ending;        // ENDING_NONE if there is a reply
  const char *detail;   // of an ending, for the log; or NULL
  MessageHeader reply;  // its body is in the client's `reply`
} Answer;

// The limits that it is told leave room for the buffers and the allocator's waste.
void client_open(Client *client, size_t limit_bytes, Budget *shared);
void client_destroy(Client *client);

// Each takes any bytes. All scratch memory is released before it returns.
Answer request_answer(Client *client, const void *body, size_t size_bytes, CodeCache *cache,
                      size_t scratch_limit_bytes);
Answer inquiry_answer(Client *client, const void *body, size_t size_bytes, CodeCache *cache);
