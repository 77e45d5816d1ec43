#include "vm/spent_feedback.h"

#include "base/counters.h"
#include "heap/heap.h"
#include "jit/job.h"
#include "model/inheritance.h"
#include "model/runtime.h"
#include "platform/huge_pages.h"
#include "platform/mappings.h"
#include "vm/frames.h"

// Only whole huge pages go, which the kernel need not split.
enum { SITES_PER_PAGE = HUGE_PAGE_BYTES / sizeof(Feedback) };
static_assert((int)SITES_PER_PAGE > (int)JOB_LENGTH_LIMIT,
              "a function with a page of feedback is never compiled");

// The first site that reaches into a page whose start is not before the site `from`. In memory from
// the pool, a page starts in the middle of a site.
static uint32_t site_at_next_page(const Bytecode *bytecode, uint32_t from) {
  return from +
         (uint32_t)(-(uintptr_t)&bytecode->feedback[from] % HUGE_PAGE_BYTES / sizeof(Feedback));
}

static void discard_before(Isolate *isolate, Bytecode *bytecode, uint32_t pc) {
  for (uint32_t first;
       (first = site_at_next_page(bytecode, bytecode->spent_sites)) + SITES_PER_PAGE < pc;) {
    uint32_t last = first + SITES_PER_PAGE;
    if (!inherit_from_sites(heap_heir(isolate), bytecode, first, last + 1)) return;
    bytecode_clear_feedback(bytecode, first, last + 1);
    bytecode->spent_sites = last;
    char *site = (char *)&bytecode->feedback[first];
    mapping_discard(site + -(uintptr_t)site % HUGE_PAGE_BYTES, HUGE_PAGE_BYTES);
    counter_add(COUNTER_BYTECODE_SPENT, HUGE_PAGE_BYTES);
  }
}

void spent_feedback_discard(const lua_State *L) {
  if (L->pc < SITES_PER_PAGE || !frame_is_lua(L->base)) return;
  FunctionInfo *info = frame_info(L->base);
  // The one holder must be this isolate. If it is a zone, any number may be running the function.
  if (!heap_holds_owner(L->isolate, &info->script->owner)) return;
  runtime_lock(LOCK_SCRIPTS);
  // No other isolate may be using the feedback, and the lock keeps any from finding the script.
  if (info->bytecode && L->pc < info->bytecode->length && script_holder_count(info->script) == 1) {
    discard_before(L->isolate, info->bytecode, L->pc);
  }
  runtime_unlock(LOCK_SCRIPTS);
}
