// A load has its own thread because it may wait for input for any length of time.
//
// The caller writes the input and the thread reads it under LOCK_LOADS, until it has ended; after
// that it does not change. `steps` is the thread's until `is_done`, and then the caller's.
// Whichever side is the last to leave frees the load.
#include "cache/background.h"

#include <unistd.h>

#include "base/byte_buffer.h"
#include "base/counters.h"
#include "base/detached_thread.h"
#include "model/runtime.h"

struct apolune_Load {
  SourceStream stream;
  CachedLoad request;  // as it was at the start
  CachedLoad steps;
  size_t size_bytes;  // of this struct, with the name and the mode that follow it
  ByteBuffer data;

  pthread_cond_t has_changed;
  ByteBuffer input;
  size_t read_bytes;
  pid_t process;  // that the thread is in; 0 until there is one
  bool was_fed;
  bool has_ended;
  bool has_lost_input;  // for lack of memory
  bool is_cancelled;
  bool is_done;
  char copies[];
};

static const char *append_copy(char **cursor, const char *bytes, size_t size_bytes) {
  char *copy = *cursor;
  *cursor += size_bytes;
  return bytes ? memcpy(copy, bytes, size_bytes) : NULL;
}

static void wait_for_change(BackgroundLoad *load) {
  pthread_cond_wait(&load->has_changed, &runtime.locks[LOCK_LOADS]);
}

static size_t read_input(SourceStream *stream, char *bytes, size_t capacity_bytes) {
  BackgroundLoad *load = CONTAINER_OF(stream, BackgroundLoad, stream);
  runtime_lock(LOCK_LOADS);
  while (load->read_bytes == load->input.size_bytes && !load->has_ended) wait_for_change(load);
  size_t count =
      load->is_cancelled ? 0 : MINIMUM(capacity_bytes, load->input.size_bytes - load->read_bytes);
  if (count) memcpy(bytes, load->input.bytes + load->read_bytes, count);
  load->read_bytes += count;
  runtime_unlock(LOCK_LOADS);
  return count;
}

BackgroundLoad *background_create(const CachedLoad *request) {
  const LoadInput *input = &request->input;
  size_t name_bytes = strlen(input->chunk_name) + 1;
  size_t mode_bytes = input->mode ? strlen(input->mode) + 1 : 0;
  size_t size_bytes = sizeof(BackgroundLoad) + name_bytes + mode_bytes;
  BackgroundLoad *load = memory_allocate(MEMORY_SCRATCH, size_bytes);
  if (!load) return NULL;
  load->stream.read = read_input;
  load->size_bytes = size_bytes;
  load->request = *request;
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
  pthread_cond_init(&load->has_changed, NULL);
  return load;
}

// glibc's condition variables own nothing, and destroying one that had a waiter before a fork()
// would block for ever.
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

// Returns whether the steps should go on.
static bool work_while_input_arrives(BackgroundLoad *load) {
  CachedLoad *steps = &load->steps;
  runtime_lock(LOCK_LOADS);
  bool has_all = load->has_ended;
  bool is_text = !chunk_is_binary(load->input.bytes, load->input.size_bytes);
  runtime_unlock(LOCK_LOADS);
  if (!has_all && is_text && load_mode_allows(steps->input.mode, false)) {
    if (steps->data.bytes) cached_load_read_data_early(steps);
    if (!steps->has_compiled) cached_load_compile_stream(steps, &load->stream);
    if (steps->made.status != LOAD_OK) return false;
  }
  runtime_lock(LOCK_LOADS);
  while (!load->has_ended) wait_for_change(load);
  bool is_wanted = !load->is_cancelled && !load->has_lost_input;
  runtime_unlock(LOCK_LOADS);
  return is_wanted;
}

static void *work(void *argument) {
  BackgroundLoad *load = argument;
  counter_increment(COUNTER_CACHE_BACKGROUND);
  if (work_while_input_arrives(load)) {
    give_input(load);
    cached_load_look_up(&load->steps);
    cached_load_compile(&load->steps);
    cached_load_prepare(&load->steps);
  }
  runtime_lock(LOCK_LOADS);
  // Freeing these can take longer than the commit, so the caller is spared it.
  ByteBuffer spent[] = {load->input, load->data};
  load->input = load->data = (ByteBuffer){0};
  load->is_done = true;
  bool is_last = load->is_cancelled;
  pthread_cond_signal(&load->has_changed);
  runtime_unlock(LOCK_LOADS);
  for (size_t i = 0; i < COUNT_OF(spent); i++) byte_buffer_free(&spent[i]);
  if (is_last) destroy(load);
  return NULL;
}

// Whether a thread of this process is yet to finish with the load. The caller holds the lock.
static bool is_working(const BackgroundLoad *load) {
  return !load->is_done && load->process == getpid();
}

static void end_input(BackgroundLoad *load) {
  load->has_ended = true;
  if (is_working(load)) pthread_cond_signal(&load->has_changed);
}

void background_feed(BackgroundLoad *load, const char *bytes, size_t size_bytes, bool is_last) {
  if (size_bytes == 0 && !is_last) return;
  runtime_lock(LOCK_LOADS);
  if (!load->is_done && !load->has_ended) {
    load->has_lost_input |= !byte_buffer_append(&load->input, bytes, size_bytes);
    load->has_ended = is_last || load->has_lost_input;
    if (is_working(load)) pthread_cond_signal(&load->has_changed);
  }
  runtime_unlock(LOCK_LOADS);
  if (!load->was_fed && detached_thread_start(work, load)) load->process = getpid();
  load->was_fed = true;
}

bool background_is_ready(BackgroundLoad *load) {
  runtime_lock(LOCK_LOADS);
  bool is_ready = load->is_done || (load->has_ended && !is_working(load));
  runtime_unlock(LOCK_LOADS);
  return is_ready;
}

// In the child of a fork() the thread is gone, and what it had made is lost in an unknown state.
static void forget_unfinished_steps(BackgroundLoad *load) {
  if (!load->is_done) load->steps = load->request;
}

LoadResult background_finish(BackgroundLoad *load, const char **refusal) {
  runtime_lock(LOCK_LOADS);
  end_input(load);
  while (is_working(load)) wait_for_change(load);
  runtime_unlock(LOCK_LOADS);
  forget_unfinished_steps(load);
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
  if (!is_last) return;
  forget_unfinished_steps(load);
  destroy(load);
}
