#include "server/guard.h"

#include <setjmp.h>
#include <signal.h>
#include <time.h>
#include "platform/commands/signals.h"

enum { RETRY_NANOSECONDS = 1000 * 1000 };

static struct itimerspec time_limit;

static _Thread_local sigjmp_buf *volatile rescue;
static _Thread_local volatile int caught;

static void on_signal(int number) {
  sigjmp_buf *target = rescue;
  rescue = NULL;
  caught = number;
  if (target) siglongjmp(*target, 1);
  signal(number, SIG_DFL);
  raise(number);
}

// The compiler calls malloc, which must not be left half-way. Outside the program's own code the
// run goes on, and the timer soon comes again.
static void on_time_spent(int number, siginfo_t *information, void *context) {
  (void)information;
  if (rescue && signal_interrupted_program(context)) on_signal(number);
}

void guard_limit_time(size_t milliseconds) {
  time_limit.it_value =
      (struct timespec){(time_t)(milliseconds / 1000), (long)(milliseconds % 1000 * 1000000)};
  time_limit.it_interval.tv_nsec = RETRY_NANOSECONDS;
  struct sigaction action = {.sa_sigaction = on_time_spent, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigaction(SIGXCPU, &action, NULL);
}

void guard_install(void) {
  static const int faults[] = {SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_NODEFER | SA_ONSTACK};
  for (size_t i = 0; i < COUNT_OF(faults); i++) sigaction(faults[i], &action, NULL);
}

int guard_run(void (*run)(void *argument), void *argument) {
  sigjmp_buf here;
  caught = 0;
  timer_t timer;
  // What cannot be timed is not run.
  if (!signal_timer_create(SIGXCPU, &timer)) return SIGXCPU;
  timer_settime(timer, 0, &time_limit, NULL);
  if (sigsetjmp(here, 1) == 0) {
    rescue = &here;
    run(argument);
  }
  rescue = NULL;
  timer_delete(timer);
  return caught;
}
