// A *task* is a call that runs in a new isolate, on a thread of its own. That thread sends the
// outcome, once its state is closed, on a channel that the starter's handle holds. isolates.c has
// the starter's side.
#pragma once

#include "apolune.h"
#include "module/failure.h"
#include "module/imports.h"
#include "share/channel.h"

// The fields of `package` that a new isolate takes from its starter.
static const char *const inherited_fields[] = {"path", "cpath"};

// The thread and the handle each have a count on it.
typedef struct Task {
  Owner owner;
  double time_limit_seconds;
  double cpu_limit_seconds;
  size_t memory_limit_bytes;
  bool is_sandboxed;
  bool has_warnings_on;
  apolune_Snapshot *snapshot;  // or NULL; the task has a count on it until its state is made
  // Once the call has returned, the state is frozen into `taken`. The outcome's one result is then
  // the list of the modules that a state from that has, or may require.
  bool takes_snapshot;
  apolune_Snapshot *taken;
  Message *setup;  // the inherited fields, and the modules that a sandbox allows; each may be nil
  PackedCall call;
  Message *outcome;  // results or an error, and then whether they are results
  Failure failure;   // the thread writes it before `has_ended`
  Channel *channel;

  // Guarded by LOCK_CHANNELS.
  Isolate *isolate;  // NULL while it runs nothing of the script's
  bool is_interrupted;
  bool has_ended;       // its call has, though its state may still be closing
  bool has_failed;      // in a way that deserves a warning
  bool prints_failure;  // the handle has gone, from a state that prints its warnings
} Task;

void task_destroy(Owner *owner);

// The body of the thread. It ends by releasing its count on the task.
void task_run(void *task);
