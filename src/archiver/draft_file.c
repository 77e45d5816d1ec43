#include "archiver/draft_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include "platform/commands/files.h"

// Global for the signal handler. Init modules run while the draft exists, and they may change the
// working folder, or fork a child that exits.
static struct {
  pid_t owner;  // 0 while there is no draft
  int working_folder;
  char path[PATH_MAX];
} draft;

static void remove_draft(void) {
  if (draft.owner == getpid()) unlinkat(draft.working_folder, draft.path, 0);
}

// The handler stays until the draft is gone, since the signal may come again to another thread.
static void remove_draft_and_end(int signal_number) {
  remove_draft();
  signal(signal_number, SIG_DFL);
  raise(signal_number);
}

static bool ends_process_by_default(int signal_number) {
  switch (signal_number) {
    case SIGCHLD:
    case SIGCONT:
    case SIGSTOP:
    case SIGTSTP:
    case SIGTTIN:
    case SIGTTOU:
    case SIGURG:
    case SIGWINCH: return false;
    default: return true;
  }
}

static void remove_draft_at_end(void) {
  atexit(remove_draft);
  // A limit on file size is then an error like a full disk.
  signal(SIGXFSZ, SIG_IGN);
  // A signal that is ignored, as under nohup, or that has a handler already, is left as it is.
  for (int number = 1; number <= SIGRTMAX; number++) {
    struct sigaction action;
    if (ends_process_by_default(number) && sigaction(number, NULL, &action) == 0 &&
        action.sa_handler == SIG_DFL) {
      sigaction(number, &(struct sigaction){.sa_handler = remove_draft_and_end}, NULL);
    }
  }
}

int draft_file_create(const char *output) {
  if (snprintf(draft.path, sizeof draft.path, "%s.XXXXXX", output) >= PATH_MAX) {
    errno = ENAMETOOLONG;
    return -1;
  }
  draft.working_folder = *output == '/' ? AT_FDCWD : folder_open_working();
  if (draft.working_folder == -1) return -1;
  remove_draft_at_end();
  // No signal may come between making the file and noting that it exists.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int descriptor = file_create_unique(draft.path);
  if (descriptor >= 0) draft.owner = getpid();
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return descriptor;
}

bool draft_file_rename(const char *output) {
  if (renameat(draft.working_folder, draft.path, draft.working_folder, output) != 0) return false;
  draft.owner = 0;
  return true;
}
