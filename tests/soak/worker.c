#include "soak/worker.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/poison.h"
#include "heap/verify.h"
#include "model/thread.h"
#include "soak/shared_check.h"
#include "support/forking.h"
#include "support/new_state.h"
#include "support/random.h"

enum { ISOLATES_PER_WORKER = 4, TREE_COUNT = 3 };

static void require_no(const char *fault) {
  if (!fault) return;
  fprintf(stderr, "soak: %s\n", fault);
  abort();
}

// ---- States whose blocks are on a ring ----

typedef struct Block {
  _Alignas(16) struct Block *next;
  struct Block *previous;
  size_t size_bytes;
} Block;

static void *allocate(void *data, void *memory, size_t old_bytes, size_t new_bytes) {
  Block *ring = data, *block = memory ? (Block *)memory - 1 : NULL;
  if (block) {
    require_no(block->size_bytes == old_bytes ? NULL : "a wrong old size");
    block->previous->next = block->next;
    block->next->previous = block->previous;
  }
  if (!new_bytes) {
    free(block);
    return NULL;
  }
  Block *moved = realloc(block, sizeof *moved + new_bytes);
  *moved = (Block){ring->next, ring, new_bytes};
  ring->next = ring->next->previous = moved;
  return moved + 1;
}

static Block *ring_of(lua_State *L) {
  void *ring;
  lua_getallocf(L, &ring);
  return ring;
}

lua_State *tracked_open(void) {
  Block *ring = malloc(sizeof *ring);
  *ring = (Block){ring, ring};
  lua_State *L = new_state_with(allocate, ring);
  luaL_openlibs(L);
  return L;
}

bool tracked_owns(lua_State *L, const void *address) {
  const Block *ring = ring_of(L);
  for (const Block *block = ring->next; block != ring; block = block->next) {
    if ((uintptr_t)address - (uintptr_t)(block + 1) < block->size_bytes) return true;
  }
  return false;
}

void tracked_close(lua_State *L) {
  Block *ring = ring_of(L);
  lua_close(L);
  require_no(ring->next == ring ? NULL : "a block that outlived its state");
  free(ring);
}

// ---- Steps ----

static void call(lua_State *L, int argument_count) {
  if (lua_pcall(L, argument_count, 0, 0) != LUA_OK) require_no(lua_tostring(L, -1));
}

static lua_State *open_actor(Worker *worker) {
  lua_State *L = tracked_open();
  apolune_usecache(L, random_below(&worker->seed, 10) > 0);
  if (luaL_loadfile(L, APOLUNE_SOURCE_DIR "/tests/soak/actions.lua")) {
    require_no(lua_tostring(L, -1));
  }
  call(L, 0);
  worker->isolate_count++;
  return L;
}

static void act(Worker *worker, lua_State *L) {
  lua_getglobal(L, "act");
  lua_pushinteger(L, random_below(&worker->seed, UINT32_MAX));
  lua_pushinteger(L, LOAD_ACQUIRE(worker->warm_count));
  call(L, 2);
}

static void check(Worker *worker, lua_State *L) {
  require_no(heap_verify(L->isolate));
  int number = 1 + (int)random_below(&worker->seed, TREE_COUNT);
  worker->check_count += apolune_shared(L, lua_pushfstring(L, "tree%d", number)) == LUA_TTABLE;
  require_no(shared_check(L, tracked_owns));
  lua_pop(L, 2);
}

// AddressSanitizer's own locks may be held by a thread that the child does not have.
enum { CHILD_CAN_RUN = CHILD_CAN_START_THREADS && !CAN_POISON };

// The other threads are in the middle of anything.
static void fork_and_go_on(Worker *worker, lua_State *L) {
  enum { PATIENCE_SECONDS = 120 };
  pid_t child = fork();
  if (child == 0) {
    if (!CHILD_CAN_RUN) kill(getpid(), SIGKILL);
    alarm(PATIENCE_SECONDS);
    lua_State *fresh = open_actor(worker);
    for (int i = 0; i < 6; i++) act(worker, i % 2 ? L : fresh);
    check(worker, L);
    tracked_close(L);
    tracked_close(fresh);
    _exit(0);
  }
  int status;
  bool is_well = waitpid(child, &status, 0) == child && status == (CHILD_CAN_RUN ? 0 : SIGKILL);
  if (!is_well) fprintf(stderr, "soak: wait status %#x\n", status);
  require_no(is_well ? NULL : "the child of a fork failed");
  worker->fork_count++;
}

void *worker_run(void *argument) {
  Worker *worker = argument;
  lua_State *states[ISOLATES_PER_WORKER] = {0};
  while (!LOAD_RELAXED(worker->must_stop)) {
    ADD_RELAXED(worker->step_count, 1);
    lua_State **L = &states[random_below(&worker->seed, ISOLATES_PER_WORKER)];
    if (!*L) *L = open_actor(worker);
    act(worker, *L);
    uint32_t roll = random_below(&worker->seed, 100);
    if (roll < 20) check(worker, *L);
    if (roll >= 98) fork_and_go_on(worker, *L);
    if (roll % 25 == 0) {
      tracked_close(*L);
      *L = NULL;
    }
  }
  for (int i = 0; i < ISOLATES_PER_WORKER; i++) {
    if (states[i]) tracked_close(states[i]);
  }
  return NULL;
}
