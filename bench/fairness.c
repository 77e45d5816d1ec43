// What each kind of limit does to innocent requests on a machine with far too much to do: how many
// of 100,000 it stops, the processor time of each in microseconds, and that as a percentage more
// than with no limit. There are 32 threads for every core, and each request needs less than a
// thousandth of the limit.
//
// `fairness STATES LIMIT COUNT` runs that many requests of one row on one thread, for counting
// instructions or system calls. The first two arguments are indexes into the lists below.
#include <apolune.h>
#include <lauxlib.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { REQUEST_COUNT = 100000, BATCH_SIZE = 20, THREADS_PER_CORE = 32, MOST_THREADS = 1024 };
static const double LIMIT_SECONDS = 0.05;

enum { RESIDENT, FRESH, STATES_COUNT };
static const char *const states_names[] = {"resident states", "a fresh state each"};
enum { NO_LIMIT, TIME_LIMIT, CPU_LIMIT, LIMIT_COUNT };
static const char *const limit_names[] = {"no limit", "time limit", "CPU limit"};

static const char handler[] =
    "function handle(query)\n"
    "  while not query do end\n"
    "  local lines = {}\n"
    "  for name, count in query:gmatch '(%w+)=(%d+)' do\n"
    "    for i = 1, tonumber(count) do\n"
    "      lines[#lines + 1] = ('<li>%s %d: %.2f</li>'):format(name:upper(), i, i * 1.1)\n"
    "    end\n"
    "  end\n"
    "  table.sort(lines)\n"
    "  return table.concat(lines)\n"
    "end";

static apolune_Snapshot *snapshot;
static int states;
static atomic_int next_batch, stopped_counts[LIMIT_COUNT];
static atomic_llong used_nanoseconds[LIMIT_COUNT];

static void check(lua_State *L, bool holds) {
  if (holds) return;
  fprintf(stderr, "%s\n", L ? lua_tostring(L, -1) : "cannot make a state or a thread");
  exit(1);
}

static void take_snapshot(void) {
  lua_State *L = luaL_newstate();
  check(NULL, L != NULL);
  apolune_opensandbox(L);
  check(L, luaL_dostring(L, handler) == LUA_OK);
  snapshot = apolune_snapshot(L);
  lua_close(L);
}

static lua_State *open_tenant(int limit) {
  lua_State *L = apolune_newstatefrom(snapshot, NULL, NULL);
  check(NULL, L != NULL);
  if (limit == TIME_LIMIT) apolune_settimelimit(L, LIMIT_SECONDS);
  if (limit == CPU_LIMIT) apolune_setcpulimit(L, LIMIT_SECONDS);
  return L;
}

// Returns whether a limit stopped it. With no query the handler never ends.
static bool serve(lua_State *L, const char *query) {
  lua_getglobal(L, "handle");
  lua_pushstring(L, query);
  bool is_stopped = lua_pcall(L, 1, 1, 0) != LUA_OK;
  check(L, !is_stopped || strstr(lua_tostring(L, -1), "limit exceeded"));
  lua_pop(L, 1);
  return is_stopped;
}

static long long nanoseconds_on(clockid_t clock) {
  struct timespec used;
  clock_gettime(clock, &used);
  return used.tv_sec * 1000000000LL + used.tv_nsec;
}

static void serve_batch(lua_State *resident, int limit, int request_count) {
  for (int i = 0; i < request_count; i++) {
    lua_State *L = states == RESIDENT ? resident : open_tenant(limit);
    if (serve(L, "apples=40&pears=30&plums=30")) stopped_counts[limit]++;
    if (states == FRESH) lua_close(L);
  }
}

// The limits take short turns, so that a change in the machine's speed falls on all of them alike.
static void *work(void *unused) {
  lua_State *residents[LIMIT_COUNT];
  for (int limit = 0; limit < LIMIT_COUNT; limit++) residents[limit] = open_tenant(limit);
  for (int batch; (batch = next_batch++) < REQUEST_COUNT / BATCH_SIZE;) {
    for (int turn = 0; turn < LIMIT_COUNT; turn++) {
      int limit = (batch + turn) % LIMIT_COUNT;
      long long start = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID);
      serve_batch(residents[limit], limit, BATCH_SIZE);
      used_nanoseconds[limit] += nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) - start;
    }
  }
  for (int limit = 0; limit < LIMIT_COUNT; limit++) lua_close(residents[limit]);
  return unused;
}

static void compare_limits(long thread_count) {
  static pthread_t threads[MOST_THREADS];
  next_batch = 0;
  for (int limit = 0; limit < LIMIT_COUNT; limit++)
    used_nanoseconds[limit] = stopped_counts[limit] = 0;
  long long start = nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID);
  for (long i = 0; i < thread_count; i++)
    check(NULL, !pthread_create(&threads[i], NULL, work, NULL));
  for (long i = 0; i < thread_count; i++) pthread_join(threads[i], NULL);

  // The rest of the process's time is taken to be the ticker's. That serves either limit for the
  // whole run, of which each limit's requests are a third.
  long long rest = nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID) - start;
  for (int limit = 0; limit < LIMIT_COUNT; limit++) rest -= used_nanoseconds[limit];
  for (int limit = 0; limit < LIMIT_COUNT; limit++) {
    double used = (double)(used_nanoseconds[limit] + (limit == NO_LIMIT ? 0 : rest / LIMIT_COUNT));
    printf("%s, %s\t%d\t%.2f\t%.2f\n", states_names[states], limit_names[limit],
           stopped_counts[limit], used / 1e3 / REQUEST_COUNT,
           (used / (double)used_nanoseconds[NO_LIMIT] - 1) * 100);
  }
}

// A limit that stops nothing innocent must still stop a runaway.
static void check_limits_hold(void) {
  for (int limit = TIME_LIMIT; limit < LIMIT_COUNT; limit++) {
    lua_State *L = open_tenant(limit);
    check(L, serve(L, NULL));
    lua_close(L);
  }
}

int main(int count, char **arguments) {
  take_snapshot();
  if (count == 4) {
    states = atoi(arguments[1]);
    lua_State *resident = open_tenant(atoi(arguments[2]));
    serve_batch(resident, atoi(arguments[2]), atoi(arguments[3]));
    lua_close(resident);
  } else {
    long thread_count = THREADS_PER_CORE * sysconf(_SC_NPROCESSORS_ONLN);
    states = FRESH;
    serve_batch(NULL, NO_LIMIT, REQUEST_COUNT / 50);
    for (states = 0; states < STATES_COUNT; states++)
      compare_limits(thread_count < MOST_THREADS ? thread_count : MOST_THREADS);
    check_limits_hold();
  }
  apolune_freesnapshot(snapshot);
  return 0;
}
