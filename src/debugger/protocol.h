// What the *agent* in a program and the debug adapter say to each other. They are on one machine
// and come from one release, so this is no public format.
//
// A *packet* is a PacketHeader and then fields. A number is a uint32_t. A text is a number of
// bytes, those bytes, and a zero. The agent drops a client that sends it a packet which is too
// large, of no known kind, or short of a field; the program runs on.
#pragma once

#include "vm/traps.h"

enum {
  PACKETS_VERSION = 1,
  REQUEST_LIMIT_BYTES = 1 << 20,  // of a packet to the agent, with its header
  REPLY_LIMIT_BYTES = 64 << 20,   // of one from it
  BREAKPOINT_LIMIT = 4096,
  LISTING_LIMIT = 10000,  // frames or variables in one reply
};

typedef struct PacketHeader {
  uint32_t size_bytes;  // of the whole packet
  uint32_t kind;
  uint32_t serial;   // of a request, and of its answer; otherwise 0
  uint32_t isolate;  // the id of the one that it is about, or 0
} PacketHeader;

// Each comment lists the fields. After an arrow come those of the PACKET_REPLY, for which the agent
// may send a PACKET_FAILURE. A "variable" is the texts of its name, value and type, its handle or
// 0, and the numbers of its indexed and named children.
typedef enum {
  // ---- To the agent ----
  PACKET_HELLO = 1,  // PACKETS_VERSION -> nothing. It comes first
  // Id, path, the id of a script if the path is empty, line, the first and last hit that count, the
  // period of those between, condition, message to log.
  PACKET_ADD_BREAKPOINT,
  PACKET_REMOVE_BREAKPOINT,  // id
  PACKET_APPLY,              // ErrorFilter -> nothing, once the breakpoints are in force
  PACKET_START,              // whether to stop on entry, whether to flush the output at a stop
  PACKET_SOURCE,             // the id of a script -> its text
  PACKET_PAUSE,
  PACKET_RESUME,  // Stepping

  // ---- To a stopped isolate ----
  // First frame, count -> the number of frames in all, and for each: name, line, the id of its
  // script or 0, path, chunk name.
  PACKET_STACK,
  PACKET_VARIABLES,  // ContainerKind, frame or handle, ChildFilter, first, count -> variables
  PACKET_ASSIGN,     // ContainerKind, frame or handle, frame, name, expression -> variable
  PACKET_EVALUATE,   // frame, expression -> variable

  // ---- From the agent ----
  PACKET_REPLY,
  PACKET_FAILURE,  // message
  PACKET_OPENED,   // of an isolate that is new to the client: whether the agent has a thread
  PACKET_CLOSED,
  PACKET_BOUND,    // the id of a breakpoint, its line in a script or 0 if that has no code for it
  PACKET_STOPPED,  // StopReason, the text of an error, the ids of any breakpoints
  PACKET_LOG,      // the id of a breakpoint or 0, whether this reports a failure, text
} PacketKind;

typedef enum { ERRORS_NONE, ERRORS_UNCAUGHT, ERRORS_ALL } ErrorFilter;

typedef enum {
  CONTAINER_LOCALS,
  CONTAINER_UPVALUES,
  CONTAINER_GLOBALS,
  CONTAINER_VALUE,  // it has a handle, where the others have a frame
} ContainerKind;

typedef enum { CHILDREN_INDEXED = 1, CHILDREN_NAMED = 2, CHILDREN_ALL = 3 } ChildFilter;

typedef enum {
  STOP_ENTRY,
  STOP_PAUSE,
  STOP_STEP,
  STOP_BREAKPOINT,
  STOP_CAUGHT_ERROR,
  STOP_UNCAUGHT_ERROR,
  STOP_REASON_COUNT,
} StopReason;
