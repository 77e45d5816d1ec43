// A program that the adapter has launched: starting it, passing its output on, and seeing it end.
#pragma once

#include <poll.h>

#include "adapter/client.h"

// Starts the program as a `launch` says, to wait for us at program_socket() if it `is_debugged`.
// False, with the request refused, if it cannot.
bool program_launch(const Request *request, bool is_debugged) MUST_CHECK;

// The path at which its agent listens, or an empty one.
const char *program_socket(void);

bool program_is_running(void);

// Once it has ended. As in a shell, a signal gives 128 more than its number.
int program_exit_code(void);

enum { PROGRAM_WAIT_COUNT = 3 };

// Lists what to poll() for.
void program_prepare_wait(struct pollfd waits[static PROGRAM_WAIT_COUNT]);

// Notices if it has ended, and sends the client all that it has written so far.
void program_catch_up(void);

// Signals it, and the commands that it has started.
void program_signal(int signal_number);

// Kills it, and waits for that.
void program_kill(void);

// Removes its socket for good, so that nothing which it starts later waits for us.
void program_let_go(void);
