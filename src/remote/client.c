// This process's one session with the compile server. It starts with the first request. Whatever
// goes wrong, the job falls back to the local compiler, and the server is left alone for a while.
#include "remote/client.h"

#include <errno.h>
#include <unistd.h>

#include "base/build_identity.h"
#include "base/memory.h"
#include "model/runtime.h"
#include "platform/cancellation.h"
#include "remote/address.h"
#include "remote/openssl.h"
#include "remote/origins.h"
#include "vm/jit/compile_queue.h"

enum {
  DEFAULT_TIMEOUT_MILLISECONDS = 1000,
  FIRST_PAUSE_MILLISECONDS = 100,
  LONGEST_PAUSE_MILLISECONDS = 30 * 1000,
};

// The lock is held while waiting for the server, so it is not one that fork() takes. The child
// therefore cannot know the state of its parent's client, and makes its own.
typedef struct RemoteClient {
  pthread_mutex_t lock;
  bool is_inherited;
  struct RemoteClient *inherited;
  Connection connection;
  SentParts parts;
  uint32_t request_limit_bytes;
  int64_t pause_milliseconds;  // 0 while the server works
  int64_t paused_until;        // also read without the lock
  jmp_buf on_exhausted;
} RemoteClient;

// One request and its reply. It may be made twice, in two sessions.
typedef Fallback (*Ask)(RemoteClient *client, Arena *arena, void *question);

typedef struct JobQuestion {
  const Job *job;
  const JobBindings *bindings;
  Output *output;
} JobQuestion;

typedef struct OffersQuestion {
  const Inquiry *inquiry;
  Offers *offers;
} OffersQuestion;

void remote_continue_in_child(void) {
  RemoteClient *client = runtime.remote.client;
  if (!client) return;
  client->is_inherited = true;
  connection_drop_socket(&client->connection);
}

static RemoteClient *find_client(void) {
  runtime_lock(LOCK_REMOTE);
  RemoteClient *client = runtime.remote.client;
  if (!client || client->is_inherited) client = memory_allocate(MEMORY_CODE, sizeof *client);
  if (client && client != runtime.remote.client) {
    pthread_mutex_init(&client->lock, NULL);
    client->inherited = runtime.remote.client;
    runtime.remote.client = client;
  }
  runtime_unlock(LOCK_REMOTE);
  return client;
}

// Sends a request and receives the reply. If the server has ended the session the sending fails,
// but its END may be waiting to say why, so this still reads.
static Fallback exchange(RemoteClient *client, Arena *arena, const MessageHeader *request,
                         MessageHeader *header, void **body) {
  Connection *connection = &client->connection;
  Fallback fallback = connection_send(connection, request, sizeof *request + request->size_bytes);
  if (fallback != FALLBACK_NONE && fallback != COUNTER_FALLBACK_LOST) return fallback;
  fallback = connection_receive(connection, header, sizeof *header);
  if (fallback != FALLBACK_NONE) return fallback;
  if (header->size_bytes > MESSAGE_LIMIT_BYTES) return COUNTER_FALLBACK_MALFORMED;
  *body = arena_allocate(arena, header->size_bytes);
  return connection_receive(connection, *body, header->size_bytes);
}

static void end_session(RemoteClient *client) {
  connection_close(&client->connection);
  arena_release(&client->parts.arena);
  client->parts = (SentParts){.arena.on_exhausted = &client->on_exhausted};
}

static Fallback start_session(RemoteClient *client, Arena *arena) {
  end_session(client);
  Fallback fallback = connection_open(&client->connection, runtime.options.jit_server.address);
  if (fallback != FALLBACK_NONE) return fallback;
  struct {
    MessageHeader header;
    Hello body;
  } hello = {{MESSAGE_HELLO, sizeof(Hello)}, {PROTOCOL_MAGIC, PROTOCOL_VERSION, build_identity}};
  MessageHeader header;
  void *body = NULL;
  fallback = exchange(client, arena, &hello.header, &header, &body);
  if (fallback != FALLBACK_NONE) return fallback;
  if (header.kind != MESSAGE_WELCOME || header.size_bytes != sizeof(Welcome)) {
    return ending_read(header, body);
  }
  const Welcome *welcome = body;
  client->request_limit_bytes = MINIMUM(welcome->request_limit_bytes, MESSAGE_LIMIT_BYTES);
  client->parts.room_bytes = welcome->parts_limit_bytes;
  counter_increment(COUNTER_REMOTE_SESSIONS);
  return FALLBACK_NONE;
}

static Fallback ask_for_code(RemoteClient *client, Arena *arena, void *argument) {
  const JobQuestion *question = argument;
  const Job *job = question->job;
  JobRequest request = {.origins = origins_of(arena, job, question->bindings)};
  request.origin_count = request.origins ? (uint32_t)job->functions.count : 0;
  job_encode(arena, job, &request.encoding);
  if (request_bound_bytes(&request) > client->request_limit_bytes) {
    return COUNTER_FALLBACK_OVERSIZED;
  }
  MessageHeader header;
  void *body = NULL;
  Fallback fallback =
      exchange(client, arena, request_write(arena, &request, &client->parts), &header, &body);
  if (fallback != FALLBACK_NONE) return fallback;
  return reply_read(arena, header, body, job, question->output);
}

static Fallback ask_for_offers(RemoteClient *client, Arena *arena, void *argument) {
  const OffersQuestion *question = argument;
  const Inquiry *inquiry = question->inquiry;
  struct {
    MessageHeader header;
    Inquiry body;
  } request = {{MESSAGE_INQUIRE, (uint32_t)inquiry_size_bytes(inquiry->count)}, *inquiry};
  MessageHeader header;
  void *body = NULL;
  counter_increment(COUNTER_REMOTE_INQUIRIES);
  Fallback fallback = exchange(client, arena, &request.header, &header, &body);
  if (fallback != FALLBACK_NONE) return fallback;
  return offers_read(arena, header, body, inquiry, question->offers);
}

static NOINLINE Fallback ask_in_session(RemoteClient *client, Arena *arena, Ask ask,
                                        void *question) {
  double seconds = runtime.options.jit_server.timeout_seconds;
  int64_t timeout =
      seconds ? (int64_t)(MINIMUM(seconds, 1e6) * 1000) : DEFAULT_TIMEOUT_MILLISECONDS;
  client->connection.deadline = connection_clock_milliseconds() + timeout;
  Fallback fallback;
  if (connection_is_open(&client->connection)) {
    // Losing an old session is no fault: it was idle, or its replica has gone and another is there.
    fallback = ask(client, arena, question);
    if (fallback != COUNTER_FALLBACK_LOST) return fallback;
  }
  fallback = start_session(client, arena);
  return fallback == FALLBACK_NONE ? ask(client, arena, question) : fallback;
}

static NOINLINE Fallback ask_in_arena(RemoteClient *client, Arena *arena, Ask ask, void *question) {
  arena->on_exhausted = &client->on_exhausted;
  if (_setjmp(client->on_exhausted)) return COUNTER_FALLBACK_OUT_OF_MEMORY;
  return ask_in_session(client, arena, ask, question);
}

// Each process waits up to half as long again, so that a fleet does not come back all at once.
static void back_off(RemoteClient *client) {
  int64_t pause = MAXIMUM(client->pause_milliseconds * 2, FIRST_PAUSE_MILLISECONDS);
  client->pause_milliseconds = pause = MINIMUM(pause, LONGEST_PAUSE_MILLISECONDS);
  int64_t jitter = (int64_t)((uint32_t)getpid() * 0x9e3779b9U >> 24) * pause / 512;
  STORE_RELAXED(client->paused_until, connection_clock_milliseconds() + pause + jitter);
}

// Once the process is closing, a request can fail in any way, and the server is not to blame.
static bool is_closing(void) { return compile_queue_is_ending() || openssl_has_ended(); }

static Fallback ask_or_back_off(RemoteClient *client, Arena *arena, Ask ask, void *question) {
  if (is_closing()) return COUNTER_FALLBACK_CLOSING;
  if (connection_clock_milliseconds() < client->paused_until) return COUNTER_FALLBACK_BACKING_OFF;
  jmp_buf *on_exhausted = arena->on_exhausted;
  Fallback fallback = ask_in_arena(client, arena, ask, question);
  arena->on_exhausted = on_exhausted;
  if (fallback == FALLBACK_NONE || fallback == COUNTER_FALLBACK_OVERSIZED) {
    client->pause_milliseconds = 0;
    return fallback;
  }
  end_session(client);
  if (is_closing()) return COUNTER_FALLBACK_CLOSING;
  back_off(client);
  return fallback;
}

static bool ask_server(Arena *arena, Ask ask, void *question) {
  int host_errno = errno;
  Fallback fallback = COUNTER_FALLBACK_OUT_OF_MEMORY;
  RemoteClient *client = find_client();
  if (client) {
    pthread_mutex_lock(&client->lock);
    fallback = ask_or_back_off(client, arena, ask, question);
    pthread_mutex_unlock(&client->lock);
  }
  errno = host_errno;
  if (fallback == FALLBACK_NONE) return true;
  counter_increment(fallback);
  if (runtime.options.jit_server.is_required && fallback != COUNTER_FALLBACK_CLOSING) {
    // Not a Lua error: a script could catch that, and the compile thread has no state to raise it.
    fprintf(stderr, "apolune: the compile server is required: %s\n", counter_name(fallback));
    _exit(1);
  }
  return false;
}

void remote_prepare(void) {
  SocketAddress address;
  if (!address_parse(runtime.options.jit_server.address, &address) || address.is_unix) return;
  WITHOUT_CANCELLATION;
  int host_errno = errno;
  openssl_load();
  errno = host_errno;
}

bool remote_compile(Arena *arena, const Job *job, const JobBindings *bindings, Output *output) {
  return ask_server(arena, ask_for_code, &(JobQuestion){job, bindings, output});
}

bool remote_inquire(Arena *arena, const Inquiry *inquiry, Offers *offers) {
  return ask_server(arena, ask_for_offers, &(OffersQuestion){inquiry, offers});
}

bool remote_is_paused(void) {
  const RemoteClient *client = find_client();
  return !client || connection_clock_milliseconds() < LOAD_RELAXED(client->paused_until);
}
