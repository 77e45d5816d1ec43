// A Lua thread, which is the main thread of an isolate or a coroutine. The C API's lua_State is
// one.
//
// All that a thread needs in order to go on is on its Lua stack (frame.h) and in this struct. It
// owns no C stack, so a coroutine costs a few hundred bytes, and switching to it is a matter of
// changing which thread the driver runs.
#pragma once

#include "base/dialect.h"
#include "model/frame.h"
#include "model/object.h"

typedef struct Isolate Isolate;

// The most slots that a thread can use.
enum { STACK_SLOT_LIMIT = 1000000 };

// Slots that exist past `stack_limit`, so that a metamethod or an error can be pushed unchecked.
enum { STACK_RESERVE = 8 };

// An overflow raises the limit by this much, so that a message handler has room to report it.
enum { STACK_OVERFLOW_SLOTS = 400 };

// How many slots are allocated for a stack whose limit is `limit_slots` above its start. A full
// stack always has the room for an overflow: the limit comes down again when an error is caught,
// and a frame that was started meanwhile, such as the handler's, may still reach past it.
static inline size_t stack_allocated_slots(size_t limit_slots) {
  return STACK_RESERVE +
         (limit_slots < STACK_SLOT_LIMIT ? limit_slots : STACK_SLOT_LIMIT + STACK_OVERFLOW_SLOTS);
}

// A position or a count of the values that a hook is shown, as wide as the API has them.
typedef __typeof__((lua_Debug){0}.ntransfer) HookTransfer;

// While a Lua function runs, its tier keeps `top`, `base` and `pc` to itself, and stores them
// before anything that can allocate, call or throw.
struct lua_State {
  // The collector keeps what is below `top`, and sets the tags from there up to nil. So every
  // slot is always safe to read, and a dead one keeps nothing alive.
  Value *top;
  Value *base;  // of the innermost frame
  Isolate *isolate;
  Value *stack_limit;
  Value *stack;  // stack_allocated_slots() long, from heap_block_allocate()
  Upvalue *open_upvalues;
  uint32_t pc;  // of the innermost frame, if that is a Lua function
  int transfer_count;
  uint32_t to_close_count;  // pending to-be-closed variables
  uint8_t status;
  uint8_t hook_mask;  // may be set by a signal handler or another thread

  // The heap's list of the isolate's threads.
  lua_State *next_thread;
  lua_State **thread_link;

  // The rest belongs to src/vm. The heap only frees these blocks with the thread.
  uint32_t promised_slots;  // the most room above its base that any frame has asked for
  uint32_t checked_slots;   // the part of that which the host may use between resumes
  uint32_t to_close_capacity;
  uint32_t continuation_count;
  uint32_t *to_close;  // stack indexes, ascending
  uint32_t continuation_capacity;
  uint32_t slice_microseconds;  // or 0; see vm/slices.h
  struct Continuation *continuations;

  // The calls that are under way on this thread; see vm/current_thread.h. A catcher is in a C frame
  // that an exception may have removed, so nothing reads one except to throw or yield to it.
  struct Catcher *catcher;         // where its errors land, or NULL
  struct Catcher *resume_catcher;  // where its yields land, while it is resumed
  lua_State *resumer;              // or NULL; the collector keeps it alive
  int64_t call_start;              // see vm/limits.h
  int64_t call_cpu_start;          // likewise; not kept by a coroutine that Lua code has resumed
  uint16_t c_depth;        // nested C calls and resumes, its resumers' included; 0 if it is idle
  uint16_t catcher_depth;  // the c_depth at which `catcher` was made
  uint16_t resume_depth;   // the c_depth at which it was resumed, or 0
  uint16_t yield_depth;    // the c_depth from which it may yield
  uint8_t resume_kind;     // a ResumeKind
  bool is_reporting_stop;  // a host's message handler is being shown that the call has stopped
  uint8_t slice_phase;     // a SlicePhase

  bool hook_has_announced;   // the next instruction, which must not be announced or counted again
  uint32_t finalizer_frame;  // the stack index of the placeholder that finalizers run in, or 0
  uint32_t handler_frame;    // that of the one under the outermost running message handler, or 0
  uint32_t hooked_frame;     // the stack index of the frame that a hook is running in, or 0
  uint32_t hooked_frame_pc;  // if that is a Lua function's
  uint32_t hooked_site;      // where in the code space that frame goes on; 0 if it is not to
  uint32_t hook_pc;          // the last instruction that the line hook considered
  uint32_t hook_yield_top;   // the stack index that was the top when a hook yielded
  int hook_count;
  int hook_countdown;
  HookTransfer hook_first_transfer;
  HookTransfer hook_transfer_count;
  uint32_t slice_began_at;  // in microseconds
  lua_Hook hook;
};

// What a C function leaves behind so that a yield can pass it.
typedef struct Continuation {
  lua_KFunction function;
  lua_KContext context;
  uint32_t base_index;
  int result_count;  // of the call that it waits for
} Continuation;

struct Thread {
  Object object;
  void *extra_space;  // lua_getextraspace() finds it directly before the state
  lua_State state;
};

static inline Thread *thread_of(lua_State *L) { return CONTAINER_OF(L, Thread, state); }
