// A *visit* is the time for which the debugger works inside an isolate, to test a condition or
// while the isolate is stopped. It works on a Lua thread of its own, the *workbench*. So the
// program's hooks and message handlers see nothing of it, and it has room even after a stack
// overflow.
//
// Meanwhile nothing stops at a breakpoint, and the program's time and CPU limits stand still, and
// its memory limit leaves room.
#pragma once

#include "lua.h"
#include "vm/limits.h"

typedef struct Visit {
  lua_State *visited;
  lua_State *workbench;  // NULL until the visit has begun
  bool was_reading;
  bool was_finalizing;
  int saved_errno;
  SuspendedLimits limits;
  size_t own_limit_bytes;    // the program's memory limit if the visit has raised it, or else 0
  bool has_run_out_of_time;  // the last expression has
} Visit;

// For `visited`, whose top is above all that it needs. It does nothing if the visit has begun.
// False out of memory.
bool visit_begin(Visit *visit) MUST_CHECK;

// Does nothing unless the visit has begun.
void visit_end(Visit *visit);

// The stack index, in a task, of a table that lasts for the visit.
enum { VISIT_STORE = 1 };

typedef void VisitTask(lua_State *L, Visit *visit, void *data);

// Runs a task on the workbench in protected mode. Returns NULL, or the text of its error, which
// lasts until the next task.
const char *visit_run(Visit *visit, VisitTask *task, void *data);

// For a task: finds a frame by its number (stack.h), or throws.
void visit_find_frame(lua_State *L, lua_State *thread, uint32_t number, lua_Debug *frame);
