// A load has its own thread because it may wait for input for any length of time.
//
// The caller writes the input and the thread reads it under LOCK_LOADS, until it has ended; after
// that it does not change. `steps` is the thread's while there is one, and otherwise the caller's.
// All the input is kept, so a thread that leaves early loses nothing: the next piece starts another
// from the beginning, or the caller takes the steps itself. Whichever side is the last to leave
// frees the load.
#include "cache/background.h"

#include "base/byte_buffer.h"
#include "base/counters.h"
#include "cache/table.h"
#include "model/runtime.h"

struct apolune_Load {
  SourceStream stream;
  CachedLoad request;  // as it was at the start
  CachedLoad steps;
  Allowance allowance;  // of the steps; its limit, which also bounds the input, never changes
  size_t size_bytes;    // of this struct, with the name and the mode that follow it
  ByteBuffer data;

  Service service;
  uint32_t fork_depth;  // of the process that made it; a child of that gives it no thread
  ByteBuffer input;
  size_t read_bytes;
  bool was_cut_short;  // the thread gave up waiting for input
  bool has_ended;
  bool has_lost_input;  // for lack of memory
  bool is_cancelled;
  bool is_done;  // all steps but the commit have been taken
  char copies[];
};

static const char *append_copy(char **cursor, const char *bytes, size_t size_bytes) {
  char *copy = *cursor;
  *cursor += size_bytes;
  return bytes ? memcpy(copy, bytes, size_bytes) : NULL;
}

// The caller holds the lock. False if the thread must leave instead.
static bool wait_for_input(BackgroundLoad *load) {
  load->was_cut_short = load->was_cut_short || !service_wait_for_call(&load->service);
  return !load->was_cut_short;
}

static size_t read_input(SourceStream *stream, char *bytes, size_t capacity_bytes) {
  BackgroundLoad *load = CONTAINER_OF(stream, BackgroundLoad, stream);
  runtime_lock(LOCK_LOADS);
  while (load->read_bytes == load->input.size_bytes && !load->has_ended && wait_for_input(load)) {
  }
  size_t count = load->is_cancelled || load->was_cut_short
                     ? 0
                     : MINIMUM(capacity_bytes, load->input.size_bytes - load->read_bytes);
  if (count) memcpy(bytes, load->input.bytes + load->read_bytes, count);
  load->read_bytes += count;
  runtime_unlock(LOCK_LOADS);
  return count;
}

static const ServiceKind load_kind;

BackgroundLoad *background_create(const CachedLoad *request, size_t limit_bytes) {
  const LoadInput *input = &request->input;
  size_t name_bytes = strlen(input->chunk_name) + 1;
  size_t mode_bytes = input->mode ? strlen(input->mode) + 1 : 0;
  size_t size_bytes = sizeof(BackgroundLoad) + name_bytes + mode_bytes;
  BackgroundLoad *load = memory_allocate(MEMORY_SCRATCH, size_bytes);
  if (!load) return NULL;
  load->stream.read = read_input;
  load->size_bytes = size_bytes;
  load->request = *request;
  load->allowance.limit_bytes = limit_bytes ? limit_bytes : SIZE_MAX;
  load->request.input.allowance = &load->allowance;
  char *cursor = load->copies;
  load->request.input.chunk_name = append_copy(&cursor, input->chunk_name, name_bytes);
  load->request.input.mode = append_copy(&cursor, input->mode, mode_bytes);
  if (request->data.bytes) {
    load->has_lost_input =
        !byte_buffer_append(&load->data, request->data.bytes, request->data.size_bytes);
    load->request.data =
        (CodeData){load->data.bytes ? load->data.bytes : "", load->data.size_bytes};
  }
  load->steps = load->request;
  load->service.kind = &load_kind;
  load->fork_depth = runtime.fork_depth;
  return load;
}

static void destroy(BackgroundLoad *load) {
  cached_load_abandon(&load->steps);
  byte_buffer_free(&load->input);
  byte_buffer_free(&load->data);
  memory_free(MEMORY_SCRATCH, load, load->size_bytes);
}

static void give_input(BackgroundLoad *load) {
  load->steps.input.bytes = load->input.bytes ? load->input.bytes : "";
  load->steps.input.size_bytes = load->input.size_bytes;
}

// The caller holds the lock. Returns when the input has ended, or has turned out not to be `known`.
static void compare_input(BackgroundLoad *load, const ScriptSource *known) {
  size_t same_bytes = 0;
  do {
    size_t size_bytes = load->input.size_bytes;
    if (load->has_ended || size_bytes > known->length) return;
    if (memcmp(load->input.bytes + same_bytes, known->bytes + same_bytes,
               size_bytes - same_bytes) != 0)
      return;
    same_bytes = size_bytes;
  } while (wait_for_input(load));
}

// Text under a name that the cache knows is most often the same text again, and to parse that would
// be wasted. Returns whether more is to come of a text that is new.
static bool arrives_as_new_text(BackgroundLoad *load) {
  Script *known = load->steps.uses_cache ? cache_find_latest(load->steps.input.chunk_name) : NULL;
  if (!known) return true;
  counter_increment(COUNTER_CACHE_COMPARED);
  runtime_lock(LOCK_LOADS);
  compare_input(load, &known->source);
  bool is_new = !load->has_ended && !load->was_cut_short;
  runtime_unlock(LOCK_LOADS);
  owner_release(&known->owner);
  return is_new;
}

// Returns whether the steps should go on.
static bool work_while_input_arrives(BackgroundLoad *load) {
  CachedLoad *steps = &load->steps;
  runtime_lock(LOCK_LOADS);
  bool has_all = load->has_ended;
  bool is_text = !chunk_is_binary(load->input.bytes, load->input.size_bytes);
  runtime_unlock(LOCK_LOADS);
  if (!has_all && is_text && load_mode_allows(steps->input.mode, false) &&
      arrives_as_new_text(load)) {
    if (steps->data.bytes) cached_load_read_data_early(steps);
    if (!steps->has_compiled) cached_load_compile_stream(steps, &load->stream);
    if (steps->made.status != LOAD_OK) return false;
  }
  runtime_lock(LOCK_LOADS);
  while (!load->has_ended && wait_for_input(load)) {
  }
  bool is_wanted = !load->is_cancelled && !load->has_lost_input && !load->was_cut_short;
  runtime_unlock(LOCK_LOADS);
  return is_wanted;
}

static void work(Service *service) {
  BackgroundLoad *load = CONTAINER_OF(service, BackgroundLoad, service);
  runtime_unlock(LOCK_LOADS);
  counter_increment(COUNTER_CACHE_BACKGROUND);
  if (work_while_input_arrives(load)) {
    give_input(load);
    cached_load_look_up(&load->steps);
    cached_load_compile(&load->steps);
    cached_load_prepare(&load->steps);
  }
  // If this thread ran out of memory, the caller takes the steps again itself. It allocates from
  // another source, which may not have run out.
  bool is_done = !load->was_cut_short && !service_must_give_up() &&
                 load->steps.made.status != LOAD_OUT_OF_MEMORY;
  if (!is_done) cached_load_abandon(&load->steps);
  runtime_lock(LOCK_LOADS);
  load->is_done = is_done;
}

// In the child of a fork(), what the thread had made is lost in an unknown state.
static void withdraw(Service *service) {
  BackgroundLoad *load = CONTAINER_OF(service, BackgroundLoad, service);
  if (!load->is_done) load->steps = load->request;
  load->read_bytes = 0;
  load->was_cut_short = false;
  if (load->is_cancelled) destroy(load);
}

static const ServiceKind load_kind = {&runtime.locks[LOCK_LOADS], 0, work, withdraw};

// The caller of either of these two holds the lock.
static bool is_working(const BackgroundLoad *load) { return load->service.thread != NULL; }

static void end_input(BackgroundLoad *load) {
  load->has_ended = true;
  if (is_working(load)) service_call(&load->service);
}

void background_feed(BackgroundLoad *load, const char *bytes, size_t size_bytes, bool is_last) {
  if (size_bytes == 0 && !is_last) return;
  runtime_lock(LOCK_LOADS);
  if (!load->is_done && !load->has_ended) {
    bool fits = size_bytes <= load->allowance.limit_bytes - load->input.size_bytes;
    load->has_lost_input |= !fits || !byte_buffer_append(&load->input, bytes, size_bytes);
    load->has_ended = is_last || load->has_lost_input;
    if (load->fork_depth == runtime.fork_depth) service_call(&load->service);
  }
  runtime_unlock(LOCK_LOADS);
}

bool background_is_ready(BackgroundLoad *load) {
  runtime_lock(LOCK_LOADS);
  bool is_ready = load->is_done || (load->has_ended && !is_working(load));
  runtime_unlock(LOCK_LOADS);
  return is_ready;
}

LoadResult background_finish(BackgroundLoad *load, const char **refusal) {
  runtime_lock(LOCK_LOADS);
  end_input(load);
  while (is_working(load)) service_wait_for_progress(&load->service);
  runtime_unlock(LOCK_LOADS);
  LoadResult result = {.status = LOAD_OUT_OF_MEMORY};
  if (!load->has_lost_input) {
    give_input(load);
    result = load->is_done ? cached_load_commit(&load->steps) : cached_load_run(&load->steps);
  }
  *refusal = load->steps.refusal;
  destroy(load);
  return result;
}

void background_cancel(BackgroundLoad *load) {
  runtime_lock(LOCK_LOADS);
  load->is_cancelled = true;
  end_input(load);
  bool is_last = !is_working(load);
  runtime_unlock(LOCK_LOADS);
  if (is_last) destroy(load);
}
