// The flag is an eventfd. Callers hold a lock, so no call here may be a cancellation point.
#include "platform/poll_flag.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "platform/cancellation.h"

int poll_flag_open(void) { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

void poll_flag_set(int descriptor, bool is_raised) {
  WITHOUT_CANCELLATION;
  if (is_raised) {
    eventfd_write(descriptor, 1);
  } else {
    eventfd_read(descriptor, &(eventfd_t){0});
  }
}

void poll_flag_close(int descriptor) {
  WITHOUT_CANCELLATION;
  close(descriptor);
}

// Closing comes first, so that this works in a process that has no descriptor to spare.
bool poll_flag_renew(int descriptor) {
  poll_flag_close(descriptor);
  int fresh = poll_flag_open();
  if (fresh < 0 || fresh == descriptor) return fresh == descriptor;
  bool is_moved = dup3(fresh, descriptor, O_CLOEXEC) == descriptor;
  poll_flag_close(fresh);
  return is_moved;
}
