// Frames of both tiers live on the Lua stack, and look the same.
//
// A frame is named by its base, the first argument. base[-1] holds the function, and in the spare
// bytes of that slot, the link: how far down the caller's base is and how the caller goes on. So a
// call writes one word. Results are left from base[-1] up, and storing them spares the link. A
// function with no results still stores nil there, so a caller that wants one need not count.
//
// Machine code keeps nothing anywhere else across a call. Before one it stores every register
// below the callee and the links of the functions that it has inlined, so the collector, the
// debug library, errors and yields never have to know which tier a frame runs in.
#pragma once

#include <string.h>

#include "model/value.h"

typedef enum {
  LINK_CALL,       // from a CALL or ITERATE_CALL instruction
  LINK_OPERATION,  // a metamethod of any other instruction, which is finished on return
  LINK_VARARG,     // the copy of a vararg function; the real link is in the original below
  LINK_PCALL,      // from `pcall`, whose frame is one slot down
  LINK_XPCALL,     // from `xpcall`, whose frame is two slots down, with the handler between
  LINK_HOST,       // from C: vm_call() is waiting, or was until a yield
  LINK_BOTTOM,     // the body of a coroutine
  LINK_NONE,       // the frame under all others, in which the host works
} LinkKind;

// From the lowest bit: the function's tag (8), kind (3), flags (5), distance (20), site (28).
// The site says where a Lua caller is. It is the index of the calling instruction, or with
// LINK_MACHINE the offset in the code space to return to.
typedef uint64_t Link;

enum {
  LINK_KIND_SHIFT = 8,
  LINK_KIND_MASK = 7 << LINK_KIND_SHIFT,
  LINK_MACHINE = 1 << 11,
  LINK_TAIL_CALLED = 1 << 12,
  // A C function must return through the driver: it has marked a slot with lua_toclose, or another
  // thread has run meanwhile.
  LINK_RETURNS_SLOWLY = 1 << 13,
  LINK_FINALIZER = 1 << 14,
  LINK_DISTANCE_SHIFT = 16,
  LINK_DISTANCE_LIMIT = 1 << 20,
  LINK_SITE_SHIFT = 36,
};

static inline Link link_make(Tag function_tag, LinkKind kind, size_t distance, uint32_t site) {
  return function_tag | (Link)kind << LINK_KIND_SHIFT | (Link)distance << LINK_DISTANCE_SHIFT |
         (Link)site << LINK_SITE_SHIFT;
}

static inline LinkKind link_kind(Link link) {
  return (LinkKind)((link & LINK_KIND_MASK) >> LINK_KIND_SHIFT);
}
static inline size_t link_distance(Link link) {
  return (link >> LINK_DISTANCE_SHIFT) & (LINK_DISTANCE_LIMIT - 1);
}
static inline uint32_t link_site(Link link) { return (uint32_t)(link >> LINK_SITE_SHIFT); }

static ALWAYS_INLINE Link frame_link(const Value *base) {
  Link link;
  memcpy(&link, (const char *)(base - 1) + offsetof(Value, tag), sizeof link);
  return link;
}

// The link without its tag, for a frame whose first result has just been stored. A load that took
// in the tag's byte too would wait for that store to reach the cache.
static ALWAYS_INLINE Link frame_return_link(const Value *base) {
  const char *bytes = (const char *)(base - 1) + offsetof(Value, tag);
  uint32_t low, high;
  memcpy(&low, bytes + 1, sizeof low);
  memcpy(&high, bytes + 4, sizeof high);
  return (Link)low << 8 | (Link)high << 32;
}

static ALWAYS_INLINE void frame_set_link(Value *base, Link link) {
  memcpy((char *)(base - 1) + offsetof(Value, tag), &link, sizeof link);
}

// What a thread does next. Machine code, the interpreter and the built-ins that change the flow of
// control hand over with one of these, and keep nothing on the C stack. The thread that it is for
// is in the isolate's `next_thread`.
//
// A built-in leaves its Step in the isolate's `requested_step` and returns a negative count. The
// count alone means nothing, because hosts' functions return negative counts too, by mistake. PUC
// Lua lets them, and here they are taken to have returned no results.
typedef enum {
  STEP_NONE = 0,  // in `requested_step`, at all other times
  // Call the value at base[-1], whose link is set, with the arguments from base to top.
  STEP_CALL = -1,
  // The same, but interpret it even if it has machine code.
  STEP_CALL_INTERPRETED = -2,
  // Return the values from base - 1 to top, through the link of the frame at base.
  STEP_RETURN = -3,
  // The C function at base has returned `transfer_count` values, which are just below top.
  STEP_C_RETURNED = -4,
  // Interpret the frame at base from instruction `pc`. If that takes all values up to the top of
  // the stack, top is set for it.
  STEP_INTERPRET = -5,

  // The rest are the driver's own. Machine code passes them on unread.
  // STEP_CALL for a `pcall`, from an invocation in which errors cannot land yet.
  STEP_PROTECT = -6,
  // Resume the thread with its top `transfer_count` values, from such an invocation or the host.
  STEP_RESUME = -7,
  // The C code that started this invocation can go on.
  STEP_FINISHED = -8,
} Step;

// How far an instruction has got; see vm/operation.h.
typedef enum {
  // The instruction is complete, with its result in its register, and L->base is its frame. A test
  // ends in one of these by its outcome, before FLAG_EXPECTED; FOR_PREPARE in FALSE if the loop
  // does not run; every other instruction in TRUE.
  OPERATION_FALSE,
  OPERATION_TRUE,
  // L is as for STEP_CALL. When that frame returns, operation_resume() goes on.
  OPERATION_CALL,
} OperationStatus;
