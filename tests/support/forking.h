// Neither ThreadSanitizer nor qemu-user, which runs the arm64 tests, can start a thread in the
// child of a process that has several.
#pragma once

#if defined(__SANITIZE_THREAD__) || defined(__aarch64__)
enum { CHILD_CAN_START_THREADS = 0 };
#else
enum { CHILD_CAN_START_THREADS = 1 };
#endif
