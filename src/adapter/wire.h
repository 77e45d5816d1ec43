// The *wire* is the adapter's connection to the agent in a program (debugger/protocol.h).
#pragma once

#include <poll.h>
#include <sys/types.h>

#include "adapter/client.h"
#include "debugger/packets.h"

// Returns 0 or an errno, which is EPERM if the socket is served by neither `user` nor root.
int wire_open(const char *path, uid_t user);

void wire_close(void);

// The descriptor, or -1 if there is no connection.
int wire_socket(void);

static inline bool wire_is_open(void) { return wire_socket() >= 0; }

// What to poll() for before wire_receive().
struct pollfd wire_wait(void);

// The process at the other end.
pid_t wire_process(void);

// Begins a packet that has a serial of its own.
Packet wire_begin(PacketKind kind, uint32_t isolate);

// Sends or queues it if there is a connection, and frees it.
void wire_send(Packet *packet);

// Sends more of what is queued, reads what has arrived, and passes on to the client what the agent
// reports unasked.
void wire_receive(void);

// Each of these sends the packet that was begun last, and waits for its answer. The program's
// output and the agent's reports are passed on meanwhile.

// Returns NULL with `reply` ready to read until the next use of the wire, or says what went wrong.
const char *wire_ask(Packet *packet, PacketReader *reply);

// An agent reads nothing while its program has no state open, or has no thread for it and is idle.
// But it reads before any more Lua code runs, so this waits only while the agent is sure to answer.
void wire_tell(Packet *packet);

// For the first packet, when that is not known yet. It waits only briefly.
void wire_greet(Packet *packet);
