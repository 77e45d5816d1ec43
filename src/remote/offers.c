#include "remote/offers.h"

#include "base/memory.h"
#include "cache/table.h"
#include "model/runtime.h"
#include "remote/client.h"
#include "remote/origins.h"
#include "vm/jit/install.h"
#include "vm/jit/stored_job.h"

enum { WAITING_LIMIT_BYTES = 8 << 20 };

// An offer whose code has inlined a function of a script that is not loaded yet. The list of these
// belongs to the runtime, except while offers_take() is trying them again.
typedef struct WaitingOffer {
  struct WaitingOffer *next;
  size_t size_bytes;
  uint8_t bytes[];
} WaitingOffer;

typedef struct Round {
  Arena arena;
  Arena reply_arena;
  jmp_buf on_exhausted;
  Script **scripts;  // every notable one, with a count
  uint32_t script_count;
  WordMap by_digest;
  WaitingOffer *untried;
  size_t waiting_bytes;
  JobBindings bindings;  // of the offer that is being tried
  OfferBatch batch;
} Round;

static uintptr_t *place_of(Round *round, ScriptDigest digest) {
  return word_map_place(&round->arena, &round->by_digest, digest.low, (uint32_t)digest.high);
}

static Script *find_script(Round *round, ScriptDigest digest) {
  uintptr_t *place = place_of(round, digest);
  if (!*place) round->by_digest.count--;  // the place stays free
  return *place ? round->scripts[*place - 1] : NULL;
}

static void keep_waiting(WaitingOffer *waiting) {
  do {
    waiting->next = LOAD_ACQUIRE(runtime.remote.waiting_offers);
  } while (!COMPARE_EXCHANGE(runtime.remote.waiting_offers, waiting->next, waiting));
}

static bool adopt(Round *round, Arena *arena, const Offer *offer, JobBindings *bindings) {
  Job job;
  Output output;
  if (offer_decode(arena, offer, &job, &output)) return false;
  if (!stored_job_adopt(arena, &job, bindings)) return false;
  install_add_offer(&round->batch, &job, bindings, &output);
  return true;
}

// False if it must wait for a script. An offer serves only as a function's first code: what
// replaces that must learn from this process.
static bool try_offer(Round *round, const Offer *offer) {
  JobBindings *bindings = &round->bindings;
  job_release(bindings);
  Arena *arena = arena_renew_inner(&round->arena);
  for (uint32_t i = 0; i < offer->head.origin_count; i++) {
    Origin origin = offer_origin(offer, i);
    const Script *script = find_script(round, origin.script);
    if (!script) return i == 0;
    if (origin.function_index >= script->function_count) break;
    FunctionInfo *info = script->functions[origin.function_index];
    if (i == 0 && !install_wants_offer(info, job_peek_loop_pc(offer->job))) return true;
    VECTOR_PUSH(arena, bindings->functions, info);
  }
  if (!adopt(round, arena, offer, bindings)) counter_increment(COUNTER_REMOTE_OFFERS_REFUSED);
  return true;
}

static void try_new_offer(Round *round, const Offer *offer) {
  if (try_offer(round, offer) || round->waiting_bytes > WAITING_LIMIT_BYTES) return;
  WaitingOffer *waiting = memory_resize(MEMORY_CODE, NULL, 0, sizeof *waiting + offer->size_bytes);
  if (!waiting) return;
  memcpy(waiting->bytes, offer->bytes, waiting->size_bytes = offer->size_bytes);
  round->waiting_bytes += waiting->size_bytes;
  counter_increment(COUNTER_REMOTE_OFFERS_DEFERRED);
  keep_waiting(waiting);
}

static void drop_untried(Round *round) {
  WaitingOffer *waiting = round->untried;
  round->untried = waiting->next;
  memory_free(MEMORY_CODE, waiting, sizeof *waiting + waiting->size_bytes);
}

static void try_waiting_offers(Round *round) {
  round->untried = EXCHANGE_ACQUIRE(runtime.remote.waiting_offers, NULL);
  while (round->untried) {
    WaitingOffer *waiting = round->untried;
    Offer offer;
    if (!offer_read(waiting->bytes, waiting->size_bytes, &offer) || try_offer(round, &offer)) {
      drop_untried(round);
    } else {
      round->untried = waiting->next;
      round->waiting_bytes += waiting->size_bytes;
      keep_waiting(waiting);
    }
  }
}

static bool ask_about(Round *round, Script **scripts, uint32_t count) {
  for (uint32_t first_offer = 0; count;) {
    Arena *arena = &round->reply_arena;
    arena_release(arena);
    Inquiry inquiry = {.first_offer = first_offer, .count = MINIMUM(count, INQUIRY_SCRIPT_LIMIT)};
    for (uint32_t i = 0; i < inquiry.count; i++) inquiry.scripts[i] = script_digest(scripts[i]);
    Offers offers;
    if (!remote_inquire(arena, &inquiry, &offers)) return false;
    for (int i = 0; i < offers.list.count; i++) try_new_offer(round, &offers.list.items[i]);
    for (uint32_t i = 0; i < offers.progress.script_count; i++, count--) {
      STORE_RELAXED((*scripts++)->offers.is_asked, true);
    }
    first_offer = offers.progress.next_offer;
  }
  return true;
}

static bool run_round(Round *round) {
  uint32_t room = cache_count();
  round->scripts = (Script **)arena_allocate(&round->arena, room * sizeof *round->scripts);
  round->script_count = cache_list_notable(round->scripts, room);
  VECTOR(Script *) unasked = {0};
  for (uint32_t i = 0; i < round->script_count; i++) {
    // One text may be loaded under two names, and then the newer script has the offers.
    Script *script = round->scripts[i];
    bool is_asked = LOAD_RELAXED(script->offers.is_asked);
    uintptr_t *place = place_of(round, script_digest(script));
    if (!*place || !is_asked) *place = i + 1;
    if (!is_asked) VECTOR_PUSH(&round->arena, unasked, script);
  }
  try_waiting_offers(round);
  return ask_about(round, unasked.items, (uint32_t)unasked.count);
}

// This is a function of its own because a longjmp may undo changes to the locals of the function
// that called _setjmp(), and the round must keep them.
static NOINLINE bool run_in_arenas(Round *round) {
  round->arena.on_exhausted = round->reply_arena.on_exhausted = &round->on_exhausted;
  if (_setjmp(round->on_exhausted)) return false;
  return run_round(round);
}

void offers_take(void) {
  if (remote_is_paused()) return;
  STORE_RELAXED(runtime.remote.offers_need, OFFERS_NONE);
  Round round = {0};
  if (!run_in_arenas(&round)) STORE_RELAXED(runtime.remote.offers_need, OFFERS_WITH_NEXT_JOB);
  job_release(&round.bindings);
  install_end_batch(&round.batch);
  while (round.untried) drop_untried(&round);
  for (uint32_t i = 0; i < round.script_count; i++) owner_release(&round.scripts[i]->owner);
  arena_release(&round.reply_arena);
  arena_release(&round.arena);
}
