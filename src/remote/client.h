// This process's requests to the compile server. Each is false if the server has failed it.
#pragma once

#include "remote/messages.h"

// The provider of `upper_layers.remote.prepare`, which a thread calls before it gives work to the
// compile thread. It loads OpenSSL, if the server's address needs that.
void remote_prepare(void);

// The provider of `upper_layers.remote.compile`.
bool remote_compile(Arena *arena, const Job *job, const JobBindings *bindings, Output *output);

// The offers point into the arena.
bool remote_inquire(Arena *arena, const Inquiry *inquiry, Offers *offers);

// Whether a fault is too recent for any request to be made.
bool remote_is_paused(void);

// In the child of a fork(): leaves the session to the parent.
void remote_continue_in_child(void);
