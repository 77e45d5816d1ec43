// The program's isolates, each of which is a thread to the client. They stop and go on one by one.
#pragma once

#include "adapter/client.h"
#include "debugger/packets.h"

void threads_note_opened(uint32_t id);
void threads_note_closed(uint32_t id);
void threads_note_stopped(PacketReader *report);
void threads_close_all(void);

bool threads_exist(void);

// Each stop has a number of its own. This gives that of the thread's, or 0 if it is not stopped.
uint32_t threads_stop_number(uint32_t id);

// The id of one that is stopped, or 0.
uint32_t threads_find_stopped(void);

RequestHandler threads_list, threads_pause, threads_continue, threads_step_over, threads_step_in,
    threads_step_out, threads_describe_error;
