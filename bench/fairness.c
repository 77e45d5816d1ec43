// What each kind of limit does to innocent requests on a machine with far too much to do: how many
// of 100,000 it stops, the processor time of each in microseconds, and how many percent more that
// is than with no limit. There are 32 threads for every core, and each request needs less than a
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

// In each round every limit has one turn. The turns are short, so that a change in the machine's
// speed falls on all alike. All threads change together, since a limit may affect how often they
// are switched.
enum { ROUND_COUNT = 25, TURN_REQUEST_COUNT = 4000, THREADS_PER_CORE = 32, MOST_THREADS = 1024 };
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
enum { TURN_COUNT = ROUND_COUNT * LIMIT_COUNT };
static atomic_int next_request, stopped_counts[LIMIT_COUNT];
static double turn_starts[TURN_COUNT + 1];  // by the process's CPU clock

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

static void serve_innocent(lua_State *resident, int limit) {
  lua_State *L = states == RESIDENT ? resident : open_tenant(limit);
  if (serve(L, "apples=40&pears=30&plums=30")) stopped_counts[limit]++;
  if (states == FRESH) lua_close(L);
}

static double process_microseconds(void) {
  struct timespec used;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return (double)used.tv_sec * 1e6 + (double)used.tv_nsec / 1e3;
}

// A resident state lasts for one turn.
static void *work(void *unused) {
  lua_State *resident = NULL;
  for (int resident_turn = -1;;) {
    int request = next_request++, turn = request / TURN_REQUEST_COUNT, limit = turn % LIMIT_COUNT;
    if (request % TURN_REQUEST_COUNT == 0 && turn <= TURN_COUNT)
      turn_starts[turn] = process_microseconds();
    if (turn != resident_turn && resident) lua_close(resident);
    if (turn >= TURN_COUNT) return unused;
    if (turn != resident_turn) resident = open_tenant(limit);
    resident_turn = turn;
    serve_innocent(resident, limit);
  }
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_of(double values[static ROUND_COUNT]) {
  qsort(values, ROUND_COUNT, sizeof *values, compare);
  return values[ROUND_COUNT / 2];
}

static void compare_limits(long thread_count) {
  static pthread_t threads[MOST_THREADS];
  next_request = 0;
  for (long i = 0; i < thread_count; i++)
    check(NULL, !pthread_create(&threads[i], NULL, work, NULL));
  for (long i = 0; i < thread_count; i++) pthread_join(threads[i], NULL);
  for (int limit = TIME_LIMIT; limit < LIMIT_COUNT; limit++) {
    double times[ROUND_COUNT], ratios[ROUND_COUNT];
    for (size_t round = 0; round < ROUND_COUNT; round++) {
      const double *starts = &turn_starts[round * LIMIT_COUNT];
      times[round] = starts[limit + 1] - starts[limit];
      ratios[round] = times[round] / (starts[NO_LIMIT + 1] - starts[NO_LIMIT]);
    }
    printf("%s, %s\t%d\t%.2f\t%.2f\n", states_names[states], limit_names[limit],
           atomic_exchange(&stopped_counts[limit], 0), median_of(times) / TURN_REQUEST_COUNT,
           (median_of(ratios) - 1) * 100);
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
    int limit = atoi(arguments[2]);
    lua_State *resident = open_tenant(limit);
    for (int left = atoi(arguments[3]); left > 0; left--) serve_innocent(resident, limit);
    lua_close(resident);
  } else {
    long thread_count = THREADS_PER_CORE * sysconf(_SC_NPROCESSORS_ONLN);
    for (states = 0; states < STATES_COUNT; states++)
      compare_limits(thread_count < MOST_THREADS ? thread_count : MOST_THREADS);
    check_limits_hold();
  }
  apolune_freesnapshot(snapshot);
  return 0;
}
