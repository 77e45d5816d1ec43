// protocol_seeds FOLDER SCRIPT...: runs the scripts, and writes the jobs that they give to
// FOLDER/request and the machine code to FOLDER/reply, as first inputs for the two fuzzers.
#include "jit/compiler.h"
#include "model/runtime.h"
#include "remote/messages.h"
#include "support/host.h"

static const char *folder;
static int job_count;

static void save(const char *target, MessageKind kind, const void *body, size_t size_bytes) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s/%d.%d", folder, target, job_count, kind);
  FILE *file = fopen(path, "w");
  if (!file) abort();
  fputc((int)kind, file);
  fwrite(body, 1, size_bytes, file);
  fclose(file);
}

static void save_offer(Arena *arena, const JobRequest *request, const Encoding *output) {
  OfferHead head = {request->origin_count, (uint32_t)request->encoding.bytes.count,
                    (uint32_t)output->bytes.count};
  uint8_t *body = arena_allocate(arena, sizeof(Progress) + offer_size_bytes(head));
  offer_write(mempcpy(body, &(Progress){1}, sizeof(Progress)), head, request->origins,
              request->encoding.bytes.items, output->bytes.items);
  save("reply", MESSAGE_OFFERS, body, sizeof(Progress) + offer_size_bytes(head));
}

static bool save_job(Arena *arena, const Job *job, const JobBindings *bindings, Output *output) {
  (void)bindings;
  if (!compile_job(arena, job, output, NULL)) return false;
  JobRequest request = {.origins = ARENA_NEW(arena, Origin, job->functions.count),
                        .origin_count = (uint32_t)job->functions.count};
  job_encode(arena, job, &request.encoding);
  SentParts parts = {.arena.on_exhausted = arena->on_exhausted, .room_bytes = SIZE_MAX};
  const MessageHeader *header = request_write(arena, &request, &parts);
  arena_release(&parts.arena);
  save("request", MESSAGE_COMPILE, header + 1, header->size_bytes);
  Encoding reply = {0};
  output_encode(arena, output, &reply);
  save("reply", MESSAGE_CODE, reply.bytes.items, (size_t)reply.bytes.count);
  save_offer(arena, &request, &reply);
  job_count++;
  return true;
}

static void take_no_offers(void) {}

int main(int word_count, char **words) {
  folder = words[1];
  runtime.options = (Options){.jit = JIT_EAGER, .jit_server.address = "unused"};
  runtime.command.has_set_options = true;
  upper_layers.remote.compile = save_job;
  upper_layers.remote.take_offers = take_no_offers;
  save("request", MESSAGE_INQUIRE, &(Inquiry){.count = 2}, inquiry_size_bytes(2));
  for (int i = 2; i < word_count; i++) {
    lua_State *L = host_open();
    if (!host_try(L, lua_pushfstring(L, "dofile '%s'", words[i]))) return 1;
    lua_close(L);
  }
  return 0;
}
