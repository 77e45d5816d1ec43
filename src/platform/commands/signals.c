#include "platform/commands/signals.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

// Only recent versions of glibc have the name that the manual gives this field.
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

bool signal_timer_create(int signal_number, timer_t *timer) {
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                           .sigev_signo = signal_number,
                           .sigev_notify_thread_id = (pid_t)syscall(SYS_gettid)};
  return timer_create(CLOCK_THREAD_CPUTIME_ID, &event, timer) == 0;
}

// The linker defines these two, around the program's code.
extern const char __executable_start[], etext[];

bool signal_interrupted_program(const void *context) {
  uintptr_t address = signal_interrupted_address(context);
  return address >= (uintptr_t)__executable_start && address < (uintptr_t)etext;
}
