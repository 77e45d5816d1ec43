// Checks that each model passes as it is, and fails without any one of its safeguards; model.hpp
// explains both words. Relacy takes seconds to compile, so the models are headers of one program.
#include <cstdio>

#include "channel_wait.hpp"
#include "entry.hpp"
#include "flush.hpp"
#include "grace_period.hpp"
#include "interned_count.hpp"
#include "interned_index.hpp"
#include "lookup_cache.hpp"
#include "patch.hpp"

namespace {

// The first search tries every schedule with at most this many preemptions, and lets each load be
// one store behind. The second is random, with the same seeds in each run. It has no bound on
// preemptions, and lets a load be two stores behind.
constexpr unsigned PREEMPTION_LIMIT = 4;
constexpr rl::iteration_t RANDOM_EXECUTION_COUNT = 20000;

Model *(*make_model)();

// Relacy's schedulers are compiled once for each such class, so all models share it.
template <unsigned THREAD_COUNT>
struct Execution : rl::test_suite<Execution<THREAD_COUNT>, THREAD_COUNT> {
  static_assert(THREAD_COUNT <= Clocks::THREAD_LIMIT);
  Model *model = nullptr;

  void before() {
    clocks = {THREAD_COUNT};
    model = make_model();
  }
  void thread(unsigned index) {
    clocks.start_thread(index);
    model->run(index);
  }
  void after() { delete model; }
};

struct Verdict {
  rl::test_result_e result = rl::test_result_success;
  unsigned long long execution_count = 0;
};

// If a search fails, Relacy writes the execution's steps to `steps`.
template <unsigned THREAD_COUNT>
Verdict search(std::ostream &steps) {
  Verdict verdict;
  for (rl::scheduler_type_e scheduler : {rl::sched_bound, rl::sched_random}) {
    rl::test_params parameters;
    parameters.search_type = scheduler;
    parameters.context_bound = PREEMPTION_LIMIT;
    parameters.iteration_count = RANDOM_EXECUTION_COUNT;
    parameters.output_stream = parameters.progress_stream = &steps;
    rl::simulate<Execution<THREAD_COUNT>>(parameters);
    verdict = {parameters.test_result, verdict.execution_count + parameters.stop_iteration};
    if (verdict.result != rl::test_result_success) break;
  }
  return verdict;
}

void print(const Verdict &verdict, bool is_expected) {
  printf("%s after %llu executions%s\n", rl::test_result_str(verdict.result),
         verdict.execution_count, is_expected ? "" : ", WHICH IS WRONG");
}

template <typename Protocol>
bool check(const char *name) {
  make_model = []() -> Model * { return new Protocol; };
  safeguards = {};
  rl::ostringstream steps;
  Verdict whole = search<Protocol::THREAD_COUNT>(steps);
  bool is_right = whole.result == rl::test_result_success && safeguards.count > 0;
  printf("%s: ", name);
  print(whole, is_right);
  if (!is_right) {
    puts(steps.str().c_str());
    return false;
  }

  for (safeguards.dropped = 0; safeguards.dropped < safeguards.count; safeguards.dropped++) {
    Verdict weakened = search<Protocol::THREAD_COUNT>(steps);
    // Any other failure, such as a livelock, would be a fault of the model.
    bool is_rejected = weakened.result == rl::test_result_data_race ||
                       weakened.result == rl::test_result_user_assert_failed;
    const Safeguard &dropped = safeguards.met[safeguards.dropped];
    printf("  without the %s in %s: ", dropped.kind, dropped.function);
    print(weakened, is_rejected);
    is_right &= is_rejected;
  }
  return is_right;
}

}  // namespace

int main() {
  bool is_right = check<LookupCacheModel>("lookup cache");
  is_right &= check<GracePeriodModel>("grace period");
  is_right &= check<PatchModel>("patch");
  is_right &= check<EntryModel>("entry");
  is_right &= check<FlushModel>("flush");
  is_right &= check<InternedIndexModel>("interned index");
  is_right &= check<InternedCountModel>("interned count");
  is_right &= check<ChannelWaitModel>("channel wait");
  return is_right ? 0 : 1;
}
