// protocol_seeds FOLDER SCRIPT...: runs the scripts, and writes the jobs that they give to
// FOLDER/request and the machine code to FOLDER/reply, as first inputs for the two fuzzers.
#include "jit/compiler.h"
#include "model/runtime.h"
#include "remote/messages.h"
#include "support/host.h"

static const char *folder;
static int job_count;

static void save(const char *target, const void *prefix, size_t prefix_bytes,
                 const Encoding *encoding) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s/%d", folder, target, job_count);
  FILE *file = fopen(path, "w");
  if (!file) abort();
  fwrite(prefix, 1, prefix_bytes, file);
  fwrite(encoding->bytes.items, 1, (size_t)encoding->bytes.count, file);
  fclose(file);
}

static bool save_job(Arena *arena, const Job *job, Output *output) {
  if (!compile_job(arena, job, output, NULL)) return false;
  Encoding request = {0}, reply = {0};
  job_encode(arena, job, &request);
  output_encode(arena, output, &reply);
  uint32_t piece = (uint32_t)request.bytes.count << PIECE_KIND_BITS | PIECE_PLAIN;
  save("request", &piece, sizeof piece, &request);
  save("reply", &(uint8_t){MESSAGE_CODE}, 1, &reply);
  job_count++;
  return true;
}

int main(int word_count, char **words) {
  folder = words[1];
  runtime.options = (Options){.jit = JIT_EAGER, .jit_server.address = "unused"};
  runtime.options_are_set = true;
  runtime.compile_remotely = save_job;
  for (int i = 2; i < word_count; i++) {
    lua_State *L = host_open();
    if (!host_try(L, lua_pushfstring(L, "dofile '%s'", words[i]))) return 1;
    lua_close(L);
  }
  return 0;
}
