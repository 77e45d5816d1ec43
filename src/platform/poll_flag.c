// The flag is an eventfd. The C library's read(), write() and close() are cancellation points, and
// callers hold a lock, so those calls are made directly.
#include "platform/poll_flag.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

int poll_flag_open(void) { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

void poll_flag_set(int descriptor, bool is_raised) {
  eventfd_t count = 1;
  syscall(is_raised ? SYS_write : SYS_read, descriptor, &count, sizeof count);
}

void poll_flag_close(int descriptor) { syscall(SYS_close, descriptor); }

// Closing comes first, so that this works in a process that has no descriptor to spare.
bool poll_flag_renew(int descriptor) {
  poll_flag_close(descriptor);
  int fresh = poll_flag_open();
  if (fresh < 0 || fresh == descriptor) return fresh == descriptor;
  bool is_moved = dup3(fresh, descriptor, O_CLOEXEC) == descriptor;
  poll_flag_close(fresh);
  return is_moved;
}
