// How soon a young object becomes old. Usually it must survive two minor collections, so that what
// merely happened to be in use at one does not stay until a major collection. But while a program
// builds something large, nearly all that survives once survives again, and tracing it twice is a
// waste. Then a run of minor collections *promotes early*: each makes all its survivors old.
//
// Such a collection cannot see what would have died by the next. So after each run two ordinary
// ones measure that again, and the runs grow longer while the answer stays the same.
#include "base/counters.h"
#include "heap/private.h"

enum {
  LEAST_AGED_COUNT = 256,  // fewer cost little to trace twice, and say little about the rest
  MOST_DYING_SHARE = 4,    // at most one in this many may die between the two collections
  FIRST_RUN_LENGTH = 2,
  LONGEST_RUN_LENGTH = 16,
};

// Only a major collection finalizes the old, so a program that makes finalizers keeps the usual
// rule.
void tenure_choose(Heap *heap) {
  if (heap->has_finalizer_pace) heap->tenure.early_count = 0;
  heap->survivor_marks = MARK_REACHED | (heap->tenure.early_count ? MARK_AGED : 0);
}

void tenure_learn(Heap *heap, Survivors survivors) {
  Tenure *tenure = &heap->tenure;
  size_t aged_count = tenure->aged_count;
  tenure->aged_count = survivors.aged_count;
  if (tenure->early_count) {
    tenure->early_count--;
    counter_increment(COUNTER_GC_EARLY_PROMOTIONS);
    return;
  }
  if (!aged_count) return;
  bool is_lasting = aged_count >= (heap->is_stressed ? 1 : LEAST_AGED_COUNT) &&
                    survivors.promoted_count >= aged_count - aged_count / MOST_DYING_SHARE;
  size_t longer = MINIMUM(MAXIMUM(2 * tenure->run_length, FIRST_RUN_LENGTH), LONGEST_RUN_LENGTH);
  tenure->early_count = tenure->run_length = is_lasting ? (uint8_t)longer : 0;
}
