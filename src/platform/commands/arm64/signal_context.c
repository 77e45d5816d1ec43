// Where Linux on arm64 saves the registers of a thread that a signal has interrupted.
#include <ucontext.h>

#include "platform/commands/signals.h"

uintptr_t signal_interrupted_address(const void *context) {
  return (uintptr_t)((const ucontext_t *)context)->uc_mcontext.pc;
}
