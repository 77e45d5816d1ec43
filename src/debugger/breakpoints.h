// The agent's breakpoints, which belong to the process. A breakpoint is *bound* to a line in each
// script that is made of its file, and the functions that have code on that line are trapped.
//
// The caller holds LOCK_DEBUGGER.
#pragma once

#include "debugger/packets.h"
#include "model/debugged_scripts.h"

// It is counted, because an isolate evaluates its expressions without the lock.
typedef struct Breakpoint {
  Owner owner;
  struct Breakpoint *next;
  ByteBuffer packet;  // that added it, and has its texts
  uint32_t id;
  PacketText path;
  uint32_t script_id;
  int32_t line;
  uint32_t first_hit;
  uint32_t last_hit;
  uint32_t hit_period;
  PacketText condition;    // or empty
  PacketText log_message;  // or empty, and then it stops
  int32_t reported_line;   // in the last PACKET_BOUND, or -1

  // These are atomic.
  uint32_t hit_count;
  bool has_failed;   // an expression has, which is reported once
  bool is_disabled;  // an expression has run out of time
} Breakpoint;

typedef struct Breakpoints {
  Breakpoint *first;
  uint32_t count;
} Breakpoints;

// Takes over a PACKET_ADD_BREAKPOINT. False if it is malformed, one too many, or memory runs out.
bool breakpoints_add(Breakpoints *breakpoints, ByteBuffer *packet) MUST_CHECK;

void breakpoints_remove(Breakpoints *breakpoints, uint32_t id);
void breakpoints_remove_all(Breakpoints *breakpoints);

// Is told of a breakpoint whose `reported_line` has changed. It must not change the breakpoints.
typedef void BindingReport(const Breakpoint *breakpoint);

// Brings a script up to date with the breakpoints. Returns whether isolates must arm themselves.
bool breakpoints_bind(const Breakpoints *breakpoints, DebuggedScript *record,
                      BindingReport *report);

// The next breakpoint that is bound to this line, with a count for the caller, or NULL. `*cursor`
// starts at 0.
Breakpoint *breakpoints_find(const Breakpoints *breakpoints, const DebuggedScript *record,
                             int32_t line, size_t *cursor);
