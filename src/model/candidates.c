#include "model/candidates.h"

#include "model/runtime.h"
#include "model/script.h"

void candidates_add(Code *code) {
  Candidacy *candidacy = &code->candidacy;
  runtime_lock(LOCK_FUNCTIONS);
  Code *hand = runtime.next_candidate;
  candidacy->next = hand ? hand : code;
  candidacy->previous = hand ? hand->candidacy.previous : code;
  candidacy->next->candidacy.previous = candidacy->previous->candidacy.next = code;
  if (!hand) STORE_RELAXED(runtime.next_candidate, code);
  runtime_unlock(LOCK_FUNCTIONS);
}

void candidates_remove(Code *code) {
  Candidacy *candidacy = &code->candidacy;
  runtime_lock(LOCK_FUNCTIONS);
  if (runtime.next_candidate == code) {
    STORE_RELAXED(runtime.next_candidate, candidacy->next == code ? NULL : candidacy->next);
  }
  if (candidacy->next) {
    candidacy->previous->candidacy.next = candidacy->next;
    candidacy->next->candidacy.previous = candidacy->previous;
    candidacy->next = candidacy->previous = NULL;
  }
  runtime_unlock(LOCK_FUNCTIONS);
}

FunctionInfo *candidates_find_due(Era era, int *looks_left) {
  FunctionInfo *found = NULL;
  runtime_lock(LOCK_FUNCTIONS);
  Code *start = runtime.next_candidate, *code = start;
  while (code && !found && *looks_left > 0) {
    --*looks_left;
    if (code->candidacy.due_era <= era && owner_try_retain(&code->info->script->owner)) {
      found = code->info;
    } else if ((code = code->candidacy.next) == start) {
      break;
    }
  }
  STORE_RELAXED(runtime.next_candidate, code);
  runtime_unlock(LOCK_FUNCTIONS);
  return found;
}
