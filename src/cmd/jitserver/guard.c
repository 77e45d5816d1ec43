#include "cmd/jitserver/guard.h"

#include <setjmp.h>
#include <signal.h>

static _Thread_local sigjmp_buf *volatile rescue;
static _Thread_local volatile int caught;

static void on_signal(int number) {
  caught = number;
  if (rescue) siglongjmp(*rescue, 1);
  signal(number, SIG_DFL);
  raise(number);
}

void guard_install(void) {
  static const int faults[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_NODEFER | SA_ONSTACK};
  for (size_t i = 0; i < COUNT_OF(faults); i++) sigaction(faults[i], &action, NULL);
}

int guard_run(void (*run)(void *argument), void *argument) {
  sigjmp_buf here;
  caught = 0;
  if (sigsetjmp(here, 1) == 0) {
    rescue = &here;
    run(argument);
  }
  rescue = NULL;
  return caught;
}
