#include "remote/openssl.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "model/runtime.h"
#include "platform/loaded_image.h"
#include "vm/jit/compile_queue.h"

enum { LOOK_INTERVAL_NANOSECONDS = 100 * 1000 };

// It lasts as long as the process, and so does our code; see unloading_forbid().
typedef struct OpenSsl {
  OpenSslFunctions functions;

  // A thread that enters writes `user` and then reads `has_ended`, and stop_using() does the
  // reverse. Both are sequentially consistent, so at least one of the two sees the other.
  pthread_t user;  // 0 while no thread is inside
  bool has_ended;

  // Under LOCK_REMOTE. A handshake clears the thread's queue of errors, marks and all, and OpenSSL
  // 3.0 has no call that saves one. So the queue's contents change places with `spare_errors` on
  // the way in and on the way out. Their layout is public, and so fixed for libssl.so.3.
  ERR_STATE *thread_errors;
  ERR_STATE spare_errors;
} OpenSsl;

static void exchange_errors(OpenSsl *openssl) {
  ERR_STATE held = *openssl->thread_errors;
  *openssl->thread_errors = openssl->spare_errors;
  openssl->spare_errors = held;
}

static bool set_errors_aside(OpenSsl *openssl) {
  openssl->thread_errors = openssl->functions.ERR_get_state();
  if (openssl->thread_errors) exchange_errors(openssl);
  return openssl->thread_errors != NULL;
}

static void bring_errors_back(OpenSsl *openssl) {
  openssl->functions.ERR_clear_error();
  exchange_errors(openssl);
}

// Returns when no other thread of ours is in OpenSSL, or can enter it. It takes no lock, because
// exit() may have been called by a signal handler that interrupted the holder.
static void stop_using(void) {
  OpenSsl *openssl = LOAD_ACQUIRE(runtime.remote.openssl);
  if (!openssl) return;
  STORE_SEQ_CST(openssl->has_ended, true);
  for (pthread_t user;
       (user = LOAD_SEQ_CST(openssl->user)) && !pthread_equal(user, pthread_self());) {
    nanosleep(&(struct timespec){.tv_nsec = LOOK_INTERVAL_NANOSECONDS}, NULL);
  }
}

static bool find_functions(OpenSslFunctions *functions) {
  void *library = loaded_image_open_permanently("libssl.so.3");
  if (!library) return false;
  bool is_whole = true;
#define AS_LOOKUP(name) is_whole &= (functions->name = dlsym(library, #name)) != NULL;
  OPENSSL_FUNCTIONS(AS_LOOKUP)
#undef AS_LOOKUP
  dlclose(library);
  return is_whole;
}

// OpenSSL decides at its first initialisation whether to clean up at exit. If that was the host's,
// its handler is older than ours and so runs later. If it is this one, there will be no handler,
// since we cannot know that the host's threads would be ready for one. The second registration is
// for a host that cleans up by a call of its own.
static bool initialise(OpenSsl *openssl) {
  const OpenSslFunctions *functions = &openssl->functions;
  if (!functions->OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL)) return false;
  if (!set_errors_aside(openssl)) return false;
  bool is_ready = functions->OPENSSL_init_ssl(0, NULL) && atexit(stop_using) == 0 &&
                  functions->OPENSSL_atexit(stop_using);
  bring_errors_back(openssl);
  return is_ready;
}

void openssl_load(void) {
  OpenSslFunctions functions;
  if (LOAD_ACQUIRE(runtime.remote.openssl) || !find_functions(&functions)) return;
  runtime_lock(LOCK_REMOTE);
  OpenSsl *openssl = runtime.remote.openssl ? NULL : memory_allocate(MEMORY_CODE, sizeof *openssl);
  if (openssl) {
    openssl->functions = functions;
    if (initialise(openssl)) {
      STORE_RELEASE(runtime.remote.openssl, openssl);
    } else {
      memory_free(MEMORY_CODE, openssl, sizeof *openssl);
    }
  }
  runtime_unlock(LOCK_REMOTE);
}

static void release(OpenSsl *openssl) {
  STORE_SEQ_CST(openssl->user, 0);
  runtime_unlock(LOCK_REMOTE);
}

const OpenSslFunctions *openssl_enter(void) {
  OpenSsl *openssl = LOAD_ACQUIRE(runtime.remote.openssl);
  if (!openssl) return NULL;
  runtime_lock(LOCK_REMOTE);
  STORE_SEQ_CST(openssl->user, pthread_self());
  if (!openssl_has_ended() && set_errors_aside(openssl)) return &openssl->functions;
  release(openssl);
  return NULL;
}

void openssl_leave(void) {
  OpenSsl *openssl = runtime.remote.openssl;
  bring_errors_back(openssl);
  // OpenSSL frees what it keeps for a thread when that ends, which ours may do during the clean-up.
  if (compile_queue_is_own_thread()) openssl->functions.OPENSSL_thread_stop();
  release(openssl);
}

bool openssl_has_ended(void) {
  const OpenSsl *openssl = LOAD_ACQUIRE(runtime.remote.openssl);
  return openssl && LOAD_SEQ_CST(openssl->has_ended);
}
