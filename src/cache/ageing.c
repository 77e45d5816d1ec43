// Counts the reviews of each script, and sweeps its functions when enough rounds are over. ageing.h
// defines those words. All of this state is under LOCK_SCRIPTS.
#include "cache/ageing.h"

#include "cache/table.h"
#include "model/debugged_scripts.h"
#include "model/retirement.h"
#include "model/runtime.h"

// A function that was flushed and then called again is evidently used now and then. So each flush
// doubles the number of sweeps for which it may stay retired, up to LARGEST_FLUSH_COUNT times.
enum { ROUNDS_PER_SWEEP = 4, LARGEST_FLUSH_COUNT = 6 };

static void begin_round(Ageing *ageing) {
  ageing->round++;
  ageing->reviewer_count = 0;
}

static void sweep_function(FunctionInfo *info, bool is_urgent) {
  Retirement *retirement = &info->retirement;
  if (!info->bytecode || function_is_trapped(info)) return;
  if (!info->callable) {
    if (retirement->sweep_count < UINT8_MAX) retirement->sweep_count++;
    bool had_code = info->tiering.code != NULL;
    if (is_urgent || retirement->sweep_count >> retirement->flush_count) function_flush(info);
    // A function that others have inlined keeps its bytecode, and loses only its machine code.
    bool has_lost_any = !info->bytecode || (had_code && !info->tiering.code);
    if (!is_urgent && has_lost_any && retirement->flush_count < LARGEST_FLUSH_COUNT) {
      retirement->flush_count++;
    }
  }
  function_retire(info);
}

static void end_round(Script *script) {
  Ageing *ageing = &script->ageing;
  if (ageing->is_urgent || ++ageing->rounds_since_sweep == ROUNDS_PER_SWEEP) {
    for (uint32_t i = 0; i < script->function_count; i++) {
      sweep_function(script->functions[i], ageing->is_urgent);
    }
    ageing->rounds_since_sweep = 0;
    ageing->is_urgent = false;
  }
  begin_round(ageing);
}

void ageing_begin_review(Owner *owner, OwnerReview *review) {
  Script *script = script_of_owner(owner);
  if (!script) return;
  Ageing *ageing = &script->ageing;
  runtime_lock(LOCK_SCRIPTS);
  uint32_t flush_count = LOAD_RELAXED(runtime.cache.flush_count);
  if (ageing->flush_count != flush_count) {
    ageing->flush_count = flush_count;
    ageing->is_urgent = true;
    for (uint32_t i = 0; i < script->function_count; i++) function_retire(script->functions[i]);
    begin_round(ageing);
  }
  if (review->round != ageing->round) *review = (OwnerReview){.round = ageing->round};
  review->is_urgent = ageing->is_urgent;
  runtime_unlock(LOCK_SCRIPTS);
}

// The review counts only if its round is still the current one. A new round may have retired
// functions after this isolate had walked its frames.
void ageing_end_review(Owner *owner, OwnerReview *review) {
  Script *script = script_of_owner(owner);
  if (!script) return;
  Ageing *ageing = &script->ageing;
  runtime_lock(LOCK_SCRIPTS);
  if (review->round == ageing->round) {
    ageing->reviewer_count += !review->is_counted;
    review->is_counted = true;
    if (ageing->reviewer_count == script_holder_count(script)) end_round(script);
  }
  runtime_unlock(LOCK_SCRIPTS);
}

void ageing_withdraw(Owner *owner, const OwnerReview *review) {
  if (!review->is_counted) return;
  Ageing *ageing = &script_of_owner(owner)->ageing;
  runtime_lock(LOCK_SCRIPTS);
  ageing->reviewer_count -= review->round == ageing->round;
  runtime_unlock(LOCK_SCRIPTS);
}

void ageing_request_flush(void) {
  ADD_RELAXED(runtime.cache.flush_count, 1);
  cache_let_go();
}
