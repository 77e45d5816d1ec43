// Frames of both tiers live on the Lua stack, and look the same. There is no second stack of call
// records.
//
//     ... caller's registers | function, link | arguments, registers ...
//                              base - 1         base
//
// A frame is named by its *base*, the slot of its first argument. base[-1] holds the function. A
// value leaves seven bytes of its slot unused, and in this slot they hold the *link*: how far down
// the caller's base is, and how the caller goes on. So a call writes one word.
//
// Results are left from base[-1] up, and storing them does not touch the link. A function with no
// results still stores nil there, so a caller that wants one result need not count.
//
// Machine code keeps nothing anywhere else across a call. Before one it stores the registers below
// the callee and the links of the functions that it has inlined, so errors and yields never have to
// know which tier a frame runs in. It may leave out a register of an inlined function that holds a
// constant, or a copy of a caller's register. The callee's link then has LINK_INCOMPLETE, and those
// slots hold stale values until frames_complete() in vm/tiering.h writes them.
#pragma once

#include <string.h>

#include "base/dialect.h"
#include "model/step.h"
#include "model/value.h"

// From the lowest bit: the function's tag (8), kind (4), flags (4), distance (20), site (28). A
// dialect that counts extra arguments has one more flag, and a site of 27 bits.
typedef uint64_t Link;

// Who made the call, and so what happens when the frame returns. The kind also decides what the
// link's *site* holds, and each meaning has its own accessor below.
//
//   kind               the frame is                                       its site holds
//   CALL               called by CALL or ITERATE_CALL; or a placeholder   the caller's position
//   OPERATION          a metamethod of any other instruction              the caller's position
//   NEGATED_OPERATION  `b < a`, called by a test for `a <= b`             the caller's position
//   FINALIZERS         the placeholder that finalizers run in             the caller's position
//   UNWINDING          a __close, called while an error unwinds           the error's status
//   C_RETURN           a __close, called as a C function returns          its number of results
//   HOST               called by C code, which waits or has yielded       nothing
//   HOST_PROTECTED     the same, by lua_pcall()                           its message handler
//   PCALL              called by `pcall`, one slot down                   see below
//   XPCALL             called by `xpcall`, two down, the handler between  nothing
//   VARARG             a vararg function's copy; the real link is below   nothing
//   CALL_CHAIN         reached by several __call metamethods; the real    how many
//                      link is on a placeholder, one slot down
//   BOTTOM             the body of a coroutine                            nothing
//   NONE               the frame under all others, where the host works   nothing
//
// A position is the index of the calling instruction, or with LINK_MACHINE the offset in the code
// space to return to. Machine code carries out `pcall` itself, so a LINK_PCALL can have
// LINK_MACHINE and such an offset too. Otherwise nothing reads its site.
typedef enum {
  LINK_CALL = 0,  // so that the interpreter recognises its own calls with one test
  LINK_OPERATION,
  LINK_NEGATED_OPERATION,
  LINK_FINALIZERS,
  LINK_UNWINDING,
  LINK_C_RETURN,
  LINK_HOST,
  LINK_HOST_PROTECTED,
  LINK_PCALL,
  LINK_XPCALL,
  LINK_VARARG,
  LINK_BOTTOM,
  LINK_NONE,
  LINK_CALL_CHAIN,
  LINK_KIND_COUNT,
} LinkKind;

enum {
  LINK_KIND_SHIFT = 8,
  LINK_FLAG_SHIFT = 12,
  LINK_DISTANCE_SHIFT = 16 + DIALECT_COUNTS_EXTRA_ARGUMENTS,
  LINK_SITE_SHIFT = LINK_DISTANCE_SHIFT + 20,
  LINK_KIND_MASK = (1 << LINK_FLAG_SHIFT) - (1 << LINK_KIND_SHIFT),
  LINK_DISTANCE_LIMIT = 1 << (LINK_SITE_SHIFT - LINK_DISTANCE_SHIFT),
  LINK_SITE_LIMIT = 1 << (64 - LINK_SITE_SHIFT),
};

enum {
  LINK_MACHINE = 1 << LINK_FLAG_SHIFT,  // the caller is machine code
  LINK_TAIL_CALLED = LINK_MACHINE << 1,
  // A C function must return through the driver: it has marked a slot with lua_toclose, another
  // thread has run meanwhile, or a time slice has ended inside it. Any function's link
  // may have it as a guard for the debugger; see vm/traps.h.
  LINK_RETURNS_SLOWLY = LINK_MACHINE << 2,
  LINK_INCOMPLETE = LINK_MACHINE << 3,  // the caller is machine code, and has left slots unwritten
  // One __call metamethod has added an argument. It is no flag at all unless the dialect counts
  // them.
  LINK_EXTRA_ARGUMENT = DIALECT_COUNTS_EXTRA_ARGUMENTS ? LINK_MACHINE << 4 : 0,
  LINK_FLAGS_END = LINK_MACHINE << (4 + DIALECT_COUNTS_EXTRA_ARGUMENTS),
};

_Static_assert(LINK_KIND_COUNT <= 1 << (LINK_FLAG_SHIFT - LINK_KIND_SHIFT), "the kinds have room");
_Static_assert(LINK_FLAGS_END <= 1 << LINK_DISTANCE_SHIFT, "the flags have room");

// `distance` is in slots, from the caller's base up to the new one.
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

static inline bool link_is_from_operation(Link link) {
  return link_kind(link) == LINK_OPERATION || link_kind(link) == LINK_NEGATED_OPERATION;
}
static inline bool link_is_from_host(Link link) {
  return link_kind(link) == LINK_HOST || link_kind(link) == LINK_HOST_PROTECTED;
}

// ---- The site ----

// Its bits, whatever they mean.
static inline uint32_t link_site(Link link) { return (uint32_t)(link >> LINK_SITE_SHIFT); }

static inline bool link_has_position(Link link) {
  return link_kind(link) == LINK_CALL || link_kind(link) == LINK_FINALIZERS ||
         link_is_from_operation(link);
}

// Of an interpreted caller. link_caller_pc() in vm/tiering.h answers for either tier.
static inline uint32_t link_pc(Link link) {
  assert(link_has_position(link) && !(link & LINK_MACHINE));
  return link_site(link);
}

static inline uint32_t link_code_offset(Link link) {
  assert((link_has_position(link) || link_kind(link) == LINK_PCALL) && (link & LINK_MACHINE));
  return link_site(link);
}

static inline int link_error_status(Link link) {
  assert(link_kind(link) == LINK_UNWINDING);
  return (int8_t)link_site(link);  // it may be negative
}

static inline int link_result_count(Link link) {
  assert(link_kind(link) == LINK_C_RETURN);
  return (int)link_site(link);
}

// How many arguments __call metamethods have put before those that the caller gave.
static inline int link_extra_argument_count(Link link) {
  if (link_kind(link) == LINK_CALL_CHAIN) return (int)link_site(link);
  return (link & LINK_EXTRA_ARGUMENT) != 0;
}

// The stack index of the message handler, or 0 if there is none.
static inline uint32_t link_handler_index(Link link) {
  assert(link_kind(link) == LINK_HOST_PROTECTED);
  return link_site(link);
}

// ---- On the stack ----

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
