#include "platform/commands/signals.h"

#include <signal.h>
#include <unistd.h>

bool signal_timer_create(int signal_number, timer_t *timer) {
  struct sigevent event = {
      .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signal_number, ._sigev_un._tid = gettid()};
  return timer_create(CLOCK_THREAD_CPUTIME_ID, &event, timer) == 0;
}

// The linker defines these two, around the program's code.
extern const char __executable_start[], etext[];

bool signal_interrupted_program(const void *context) {
  uintptr_t address = signal_interrupted_address(context);
  return address >= (uintptr_t)__executable_start && address < (uintptr_t)etext;
}
