// A session from its connection to its end, on the event loop.
#include <event2/buffer.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/build_identity.h"
#include "platform/commands/command_line.h"
#include "server/server.h"

enum {
  READ_AHEAD_BYTES = 64 << 10,
  GREETING_SECONDS = 10,
  FAREWELL_SECONDS = 1,
  LOW_MEMORY_IDLE_SECONDS = 1,
};

static double clock_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

// The stream refers to a reply where it lies, in the session's memory. No request is read, so
// nothing changes it, until it has left.
static bool send_reply(Session *session, MessageHeader header) {
  session->server->statistics.sent_bytes += sizeof header + header.size_bytes;
  struct evbuffer *output = bufferevent_get_output(session->stream);
  return evbuffer_add(output, &header, sizeof header) == 0 &&
         (!header.size_bytes || evbuffer_add_reference(output, session->client.reply.bytes,
                                                       header.size_bytes, NULL, NULL) == 0);
}

static bool send_message(Session *session, MessageHeader header, const void *body) {
  session->server->statistics.sent_bytes += sizeof header + header.size_bytes;
  return bufferevent_write(session->stream, &header, sizeof header) == 0 &&
         bufferevent_write(session->stream, body, header.size_bytes) == 0;
}

static void on_farewell_written(struct bufferevent *stream, void *argument) {
  Server *server = argument;
  bufferevent_free(stream);
  server->has_freed = true;
  if (--server->stream_count == 0 && server->is_stopping) event_base_loopbreak(server->events);
}

static void on_farewell_event(struct bufferevent *stream, short what, void *server) {
  if (!(what & BEV_EVENT_CONNECTED)) on_farewell_written(stream, server);
}

// Tells the client why its session has ended. The stream outlives the session until that has been
// sent, so whatever it still has to send is first copied out of the session's memory, by
// evbuffer_pullup().
static void say_farewell(Session *session, Ending ending) {
  uint32_t number = ending;
  if (session->is_broken ||
      !send_message(session, (MessageHeader){MESSAGE_END, sizeof number}, &number) ||
      !evbuffer_pullup(bufferevent_get_output(session->stream), -1)) {
    on_farewell_written(session->stream, session->server);
    return;
  }
  struct timeval patience = {FAREWELL_SECONDS};
  bufferevent_setcb(session->stream, NULL, on_farewell_written, on_farewell_event, session->server);
  bufferevent_set_timeouts(session->stream, &patience, &patience);
}

static void end(Session *session, Ending ending, const char *detail) {
  if (session->is_in_pool) {
    if (!session->pending_ending) session->pending_ending = ending;
    return;
  }
  Server *server = session->server;
  warnx("session %" PRIu64 " ended: %s%s%s", session->number, ending_name(ending),
        detail ? ": " : "", detail ? detail : "");
  server->statistics.sessions_ended[ending]++;
  server->statistics.lock_waits += session->client.allocator.lock_waits;
  TAILQ_REMOVE(&server->sessions, session, by_age);
  server->session_count--;
  say_farewell(session, ending);
  if (session->answered) event_free(session->answered);
  client_destroy(&session->client);
  free(session);
}

static void note_use(Session *session) {
  session->used_at = clock_seconds();
  TAILQ_REMOVE(&session->server->sessions, session, by_age);
  TAILQ_INSERT_TAIL(&session->server->sessions, session, by_age);
}

static Ending greet(Session *session) {
  Hello hello;
  memcpy(&hello, session->client.request.bytes, sizeof hello);
  if (hello.magic != PROTOCOL_MAGIC) return ENDING_MALFORMED;
  if (build_version_fault(hello.build)) return ENDING_OTHER_LUA;
  if (hello.version != PROTOCOL_VERSION || hello.build != build_identity) return ENDING_OTHER_BUILD;
  session->is_greeted = true;
  MessageHeader header = {MESSAGE_WELCOME, sizeof(Welcome)};
  return send_message(session, header, &session->client.limits) ? ENDING_NONE
                                                                : ENDING_OUT_OF_MEMORY;
}

static Ending take_header(Session *session) {
  MessageHeader *header = &session->header;
  bufferevent_read(session->stream, header, sizeof *header);
  bool is_request = header->kind == MESSAGE_COMPILE || header->kind == MESSAGE_INQUIRE;
  if (session->is_greeted ? !is_request : header->kind != MESSAGE_HELLO) return ENDING_MALFORMED;
  if (!session->is_greeted && header->size_bytes != sizeof(Hello)) return ENDING_MALFORMED;
  if (header->size_bytes > session->client.limits.request_limit_bytes) return ENDING_OVERSIZED;
  session->has_header = true;
  session->received_bytes = 0;
  IN_CLIENT_REGION(&session->client.allocator);
  bool has_room = region_reserve(&session->client.request, header->size_bytes);
  return has_room ? ENDING_NONE : ENDING_OUT_OF_MEMORY;
}

static Ending take_message(Session *session) {
  if (!session->has_header) {
    if (evbuffer_get_length(bufferevent_get_input(session->stream)) < sizeof(MessageHeader)) {
      return ENDING_NONE;
    }
    Ending ending = take_header(session);
    if (ending) return ending;
  }
  size_t size_bytes = session->header.size_bytes;
  session->received_bytes +=
      bufferevent_read(session->stream, session->client.request.bytes + session->received_bytes,
                       size_bytes - session->received_bytes);
  if (session->received_bytes < size_bytes) return ENDING_NONE;
  session->has_header = false;
  session->server->statistics.received_bytes += sizeof(MessageHeader) + size_bytes;
  note_use(session);
  if (!session->is_greeted) return greet(session);
  session->is_in_pool = true;
  session->server->statistics.requests_started++;
  pool_add(session);
  return ENDING_NONE;
}

// Called when bytes have come, and when a reply has left. A client that does not read its reply is
// not read either, so it cannot make the server hold more than one.
static void on_progress(struct bufferevent *stream, void *argument) {
  Session *session = argument;
  if (session->is_in_pool || evbuffer_get_length(bufferevent_get_output(stream))) return;
  Ending ending = take_message(session);
  if (ending) end(session, ending, NULL);
}

static void on_event(struct bufferevent *stream, short what, void *argument) {
  Session *session = argument;
  if (what & BEV_EVENT_CONNECTED) return;
  session->is_broken = true;
  const char *refusal = session->is_greeted ? NULL : listeners_tls_refusal(stream);
  end(session, refusal ? ENDING_UNTRUSTED : ENDING_DISCONNECTED, refusal);
}

static void on_answered(evutil_socket_t unused, short what, void *argument) {
  (void)unused, (void)what;
  Session *session = argument;
  Statistics *statistics = &session->server->statistics;
  Answer answer = session->answer;
  session->is_in_pool = false;
  statistics->requests_finished++;
  statistics->compiled += answer.reply.kind == MESSAGE_CODE;
  statistics->cache_hits += answer.reply.kind == MESSAGE_CACHED_CODE;
  statistics->inquiries += answer.reply.kind == MESSAGE_OFFERS;
  session->server->has_freed |= answer.reply.kind != MESSAGE_CACHED_CODE;
  note_use(session);
  if (!answer.ending && !send_reply(session, answer.reply)) {
    answer.ending = ENDING_OUT_OF_MEMORY;
  }
  Ending ending = answer.ending ? answer.ending : session->pending_ending;
  if (ending) end(session, ending, answer.detail);
}

void session_start(Server *server, struct bufferevent *stream, const char *peer, Ending refusal) {
  Session *session = calloc(1, sizeof *session);
  if (!session) {
    bufferevent_free(stream);
    return;
  }
  *session = (Session){.server = server,
                       .stream = stream,
                       .answered = event_new(server->events, -1, 0, on_answered, session),
                       .number = ++server->statistics.sessions_started,
                       .used_at = clock_seconds()};
  client_open(&session->client, server->settings.session_memory_limit_bytes,
              &server->session_budget);
  TAILQ_INSERT_TAIL(&server->sessions, session, by_age);
  server->stream_count++;
  warnx("session %" PRIu64 " started: %s", session->number, peer);
  bufferevent_setcb(stream, on_progress, on_progress, on_event, session);
  bufferevent_setwatermark(stream, EV_READ, 0, READ_AHEAD_BYTES);
  bufferevent_set_max_single_write(stream, MESSAGE_LIMIT_BYTES);
  if (++server->session_count > server->settings.session_limit) refusal = ENDING_BUSY;
  if (!session->answered || bufferevent_enable(stream, EV_READ)) refusal = ENDING_OUT_OF_MEMORY;
  if (refusal) end(session, refusal, NULL);
}

static bool is_memory_low(const Server *server) {
  return LOAD_RELAXED(server->session_budget.used_bytes) >
         server->session_budget.limit_bytes / 4 * 3;
}

void sessions_end_idle(Server *server) {
  double now = clock_seconds();
  for (Session *session = TAILQ_FIRST(&server->sessions), *next; session; session = next) {
    next = TAILQ_NEXT(session, by_age);
    double idle_seconds = session->is_in_pool ? 0 : now - session->used_at;
    if (idle_seconds >= (double)server->settings.idle_seconds ||
        (!session->is_greeted && idle_seconds >= GREETING_SECONDS)) {
      end(session, ENDING_IDLE, NULL);
    } else if (idle_seconds >= LOW_MEMORY_IDLE_SECONDS && is_memory_low(server)) {
      end(session, ENDING_LOW_MEMORY, NULL);
    }
  }
}

void sessions_end_all(Server *server) {
  for (Session *session = TAILQ_FIRST(&server->sessions), *next; session; session = next) {
    next = TAILQ_NEXT(session, by_age);
    end(session, ENDING_STOPPING, NULL);
  }
}
