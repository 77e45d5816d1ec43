// A host that profiles one of its threads: a signal handler takes backtraces while that thread runs
// machine code, has more compiled, and throws exceptions through it. Tables that were registered
// with libgcc would deadlock here, when the signal interrupts a throw.
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <lua.hpp>
#include <thread>

namespace {

struct Thrown {};

struct Sample {
  void *pc;
  bool is_whole;
};

enum { SAMPLE_LIMIT = 2000, FRAME_LIMIT = 64, PERIOD_NANOSECONDS = 100000 };

void *root;  // a return address that every backtrace should have
Sample samples[SAMPLE_LIMIT];
volatile sig_atomic_t sample_count;

void on_tick(int, siginfo_t *, void *context) {
  void *frames[FRAME_LIMIT];
  void **end = frames + backtrace(frames, FRAME_LIMIT);
  greg_t pc = static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_RIP];
  if (sample_count == SAMPLE_LIMIT) return;
  samples[sample_count] = {reinterpret_cast<void *>(pc), std::find(frames, end, root) != end};
  sample_count = sample_count + 1;
}

int leave(lua_State *) { throw Thrown(); }

// Each has code of its own, which goes when its state is closed.
void run_new_script(int serial) {
  lua_State *L = luaL_newstate();
  lua_register(L, "leave", leave);
  luaL_loadstring(
      L, lua_pushfstring(L, "local x = 0 for i = 1, 1e5 do x = x + i %% %d end leave()", serial));
  try {
    lua_call(L, 0, 0);
  } catch (const Thrown &) {
    lua_close(L);
  }
}

__attribute__((noinline)) void run_profiled() {
  root = __builtin_return_address(0);
  backtrace(&samples[0].pc, 1);  // the first call loads the unwinder, which a handler may not
  struct sigaction action = {};
  action.sa_sigaction = on_tick;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = SIGPROF;
  event._sigev_un._tid = gettid();
  timer_t timer;
  itimerspec period = {{0, PERIOD_NANOSECONDS}, {0, PERIOD_NANOSECONDS}};
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  timer_settime(timer, 0, &period, nullptr);
  for (int serial = 1; sample_count < SAMPLE_LIMIT; serial++) run_new_script(serial);
  timer_delete(timer);
}

bool is_in_compiled_code(void *pc) {
  Dl_info found;
  return !dladdr(pc, &found) || !strcmp(found.dli_fname, "[apolune code]");
}

}  // namespace

// With an argument, Lua runs only on a second thread.
int main(int count, char **) {
  if (count > 1) {
    std::thread(run_profiled).join();
  } else {
    run_profiled();
  }
  int compiled_count = 0, whole_count = 0;
  for (const Sample &sample : samples) {
    if (!is_in_compiled_code(sample.pc)) continue;
    compiled_count++;
    whole_count += sample.is_whole;
  }
  printf("%d of %d backtraces from compiled code were whole\n", whole_count, compiled_count);
  return compiled_count > 0 && whole_count == compiled_count ? 0 : 1;
}
