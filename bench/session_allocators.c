// The compile server's allocator under a synthetic load, with one for each client against one for
// all. Threads serve clients that come and go at random, and the mapped memory is read while one in
// ten is left. Each client stays on one thread, so its own allocator's lock is never contended.
//
// Each line of output has the arrangement, the KiB that are mapped, and the waits for locks.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "server/persistent.h"

enum { THREAD_COUNT = 4, CLIENT_COUNT = 100, BLOCK_COUNT = 400, STEP_COUNT = 400000 };

typedef struct BenchClient {
  PersistentAllocator own;
  void *blocks[BLOCK_COUNT];
  int block_count;
} BenchClient;

static BenchClient clients[THREAD_COUNT][CLIENT_COUNT];
static PersistentAllocator common;
static Budget budget = {.limit_bytes = SIZE_MAX};
static bool is_common;
static uint64_t lock_waits;

static void end_client(BenchClient *client) {
  for (int i = 0; is_common && i < client->block_count; i++) {
    persistent_free(&common, client->blocks[i]);
  }
  ADD_RELAXED(lock_waits, client->own.lock_waits);
  persistent_destroy(&client->own);
  persistent_open(&client->own, SIZE_MAX, &budget);
  client->block_count = 0;
}

static void *serve(void *argument) {
  BenchClient *own = argument;
  unsigned seed = (unsigned)((BenchClient(*)[CLIENT_COUNT])argument - clients);
  for (int i = 0; i < CLIENT_COUNT; i++) persistent_open(&own[i].own, SIZE_MAX, &budget);
  for (int step = 0; step < STEP_COUNT; step++) {
    BenchClient *client = &own[rand_r(&seed) % CLIENT_COUNT];
    if (client->block_count == BLOCK_COUNT || rand_r(&seed) % BLOCK_COUNT == 0) end_client(client);
    size_t size_bytes = (size_t)16 << rand_r(&seed) % 8;
    void *block = persistent_allocate(is_common ? &common : &client->own, size_bytes);
    if (!block) abort();
    client->blocks[client->block_count++] = memset(block, 1, size_bytes);
  }
  for (int i = CLIENT_COUNT / 10; i < CLIENT_COUNT; i++) end_client(&own[i]);
  return NULL;
}

int main(void) {
  persistent_open(&common, SIZE_MAX, &budget);
  for (int round = 0; round < 2; round++) {
    is_common = round == 1;
    pthread_t threads[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++) {
      if (pthread_create(&threads[i], NULL, serve, clients[i])) abort();
    }
    for (int i = 0; i < THREAD_COUNT; i++) pthread_join(threads[i], NULL);
    printf("%s\t%zu\t%zu\n", is_common ? "one for all" : "one for each client",
           budget.used_bytes >> 10, (size_t)(lock_waits + common.lock_waits));
    for (int i = 0; i < THREAD_COUNT * CLIENT_COUNT; i++) {
      end_client(&clients[i / CLIENT_COUNT][i % CLIENT_COUNT]);
    }
  }
}
