// The compile threads. A session has at most one request here, so clients take turns.
#include <signal.h>
#include <stdlib.h>

#include "platform/commands/command_line.h"
#include "server/server.h"

enum { SIGNAL_STACK_BYTES = 256 << 10 };

// NULL when the pool closes.
static Session *take(Pool *pool) {
  pthread_mutex_lock(&pool->lock);
  while (STAILQ_EMPTY(&pool->queue) && !pool->is_closing) {
    pthread_cond_wait(&pool->has_work, &pool->lock);
  }
  Session *session = STAILQ_FIRST(&pool->queue);
  if (session) STAILQ_REMOVE_HEAD(&pool->queue, in_pool);
  pthread_mutex_unlock(&pool->lock);
  return session;
}

static void *work(void *argument) {
  Server *server = argument;
  // So that the guard can run after the compiler has overflowed the stack.
  stack_t signal_stack = {.ss_sp = malloc(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES}, old;
  if (!signal_stack.ss_sp || sigaltstack(&signal_stack, &old)) err(1, "cannot start a thread");
  for (Session *session; (session = take(&server->pool));) {
    Client *client = &session->client;
    const uint8_t *body = client->request.bytes;
    size_t size_bytes = session->header.size_bytes;
    session->answer = session->header.kind == MESSAGE_INQUIRE
                          ? inquiry_answer(client, body, size_bytes, &server->cache)
                          : request_answer(client, body, size_bytes, &server->cache,
                                           server->settings.scratch_limit_bytes);
    event_active(session->answered, 0, 0);
  }
  sigaltstack(&old, NULL);
  free(signal_stack.ss_sp);
  return NULL;
}

void pool_open(Server *server) {
  Pool *pool = &server->pool;
  pthread_mutex_init(&pool->lock, NULL);
  pthread_cond_init(&pool->has_work, NULL);
  STAILQ_INIT(&pool->queue);
  pool->threads =
      persistent_allocate(&server->global, server->settings.thread_count * sizeof(pthread_t));
  for (size_t i = 0; i < server->settings.thread_count; i++) {
    if (!pool->threads || pthread_create(&pool->threads[i], NULL, work, server)) {
      errx(1, "cannot start a thread");
    }
  }
}

void pool_add(Session *session) {
  Pool *pool = &session->server->pool;
  pthread_mutex_lock(&pool->lock);
  STAILQ_INSERT_TAIL(&pool->queue, session, in_pool);
  pthread_mutex_unlock(&pool->lock);
  pthread_cond_signal(&pool->has_work);
}

void pool_close(Server *server) {
  Pool *pool = &server->pool;
  pthread_mutex_lock(&pool->lock);
  pool->is_closing = true;
  pthread_cond_broadcast(&pool->has_work);
  pthread_mutex_unlock(&pool->lock);
  for (size_t i = 0; i < server->settings.thread_count; i++) pthread_join(pool->threads[i], NULL);
}
