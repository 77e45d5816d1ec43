// The compile server. One thread runs the event loop, and owns everything here that is not said to
// be shared. It hands a session that has read a whole request to the pool, and touches that
// session's Client again only when the pool has handed it back.
#pragma once

#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <openssl/ssl.h>

#include "platform/lists.h"
#include "server/request.h"
#include "server/settings.h"

typedef struct Server Server;

typedef struct Session {
  Server *server;
  TAILQ_ENTRY(Session) by_age;  // from the one that has been unused longest
  STAILQ_ENTRY(Session) in_pool;
  struct bufferevent *stream;
  struct event *answered;  // made active by the pool
  uint64_t number;
  double used_at;  // in seconds, by the monotonic clock
  bool is_greeted;
  bool has_header;
  bool is_in_pool;
  bool is_broken;         // its stream carries no more
  Ending pending_ending;  // of a session that ended while the pool had it
  MessageHeader header;
  size_t received_bytes;  // of the body
  Client client;
  Answer answer;
} Session;

typedef struct Pool {
  pthread_mutex_t lock;  // of the queue and `is_closing`
  pthread_cond_t has_work;
  STAILQ_HEAD(, Session) queue;
  bool is_closing;
  pthread_t *threads;
} Pool;

typedef struct Statistics {
  uint64_t sessions_started;
  uint64_t sessions_ended[ENDING_COUNT];
  uint64_t requests_started;
  uint64_t requests_finished;
  uint64_t compiled;
  uint64_t cache_hits;
  uint64_t inquiries;
  uint64_t received_bytes;
  uint64_t sent_bytes;
  uint64_t reloads;
  uint64_t failed_reloads;
  uint64_t lock_waits;  // in the allocators of sessions that have ended
} Statistics;

struct Server {
  Settings settings;  // read by every thread
  struct event_base *events;
  struct evconnlistener *listeners[LISTENER_LIMIT];
  SSL_CTX *tls;  // for new connections; each older one keeps alive the context that it began with
  struct evhttp *http;
  struct evconnlistener *metrics_listener;  // belongs to `http`
  TAILQ_HEAD(, Session) sessions;
  size_t session_count;
  size_t stream_count;  // those of sessions, and those that are saying why theirs ended
  bool is_stopping;
  bool has_freed;  // since free memory last went back to the system
  Statistics statistics;
  Pool pool;
  // Shared with the pool.
  Budget session_budget;
  PersistentAllocator global;
  CodeCache cache;
};

// The functions that open something exit with a message if they cannot. The log is warnx().

// certificates.c. A reload that fails logs why, and changes nothing.
void certificates_open(Server *server);
void certificates_reload(Server *server);

// listeners.c
struct evconnlistener *listeners_bind(Server *server, const SocketAddress *address,
                                      const char *purpose, evconnlistener_cb on_accept);
void listeners_open(Server *server);
void listeners_resume(Server *server);
void listeners_close(Server *server);
const char *listeners_tls_refusal(struct bufferevent *stream);  // or NULL

// session.c. A session takes over `stream`. One with a `refusal` ends at once.
void session_start(Server *server, struct bufferevent *stream, const char *peer, Ending refusal);
void sessions_end_idle(Server *server);
void sessions_end_all(Server *server);

// pool.c. It is closed only when it has no session.
void pool_open(Server *server);
void pool_add(Session *session);
void pool_close(Server *server);

// metrics.c
void metrics_open(Server *server);
void metrics_close(Server *server);

// Serves until a signal stops it, and returns the exit status.
int server_run(const Settings *settings);
