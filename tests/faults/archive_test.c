// Building and using an archive. The command's own code is linked into this program.
#include <glob.h>
#include <unistd.h>

#include "archiver/command.h"
#include "faults/scenario.h"
#include "support/scripts.h"

static const char previous[] = "the previous archive";
static ByteBuffer intact;

static void put_file(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int set_up(void **state) {
  assert_int_equal(trial_folder_enter(state), 0);
  assert_int_equal(setenv("LUA_PATH", APOLUNE_SOURCE_DIR "/tests/faults/modules/?.lua", true), 0);
  return system(
      "\"$APOLUNE_ARCHIVE\" create -q -o used.apa --init shapes --warm --train \"$APOLUNE\" -e "
      "'for _ = 1, 4 do require \"work\"(100, 2) end'");
}

static int tear_down(void **state) {
  byte_buffer_free(&intact);
  return trial_folder_remove(state);
}

// Gives a second thread the time to run out of memory too.
static void linger(void) { usleep(2000); }

static int build(void *unused) {
  (void)unused;
  char *words[] = {"apolune-archive", "create", "-q",     "-j",     "2",    "-o",
                   "built.apa",       "--init", "shapes", "shapes", "work", NULL};
  // Sanitizers report on the descriptor, and the command on the stream.
#ifdef __GLIBC__
  stderr = fopen("errors", "w");
#else
  // musl's `stderr` is a constant, and it has no sanitizers.
  if (!freopen("errors", "w", stderr)) abort();
#endif
  setvbuf(stderr, NULL, _IONBF, 0);
  atexit(fault_disarm);  // gcov allocates at exit
  atexit(linger);
  fault_arm();
  return archiver_main((int)COUNT_OF(words) - 1, words);
}

static bool holds(const ByteBuffer *content, const char *text) {
  return content->bytes && memmem(content->bytes, content->size_bytes, text, strlen(text));
}

// A build writes the usual archive, or says why not and leaves the previous one. A table that was
// refused a shape is stored as a dictionary, so an archive that differs must be seen to work.
static void inspect_build(void *unused, int status) {
  (void)unused;
  ByteBuffer built = read_file("built.apa"), errors = read_file("errors");
  if (!intact.bytes) intact = read_file("built.apa");
  if (status == TRIAL_CARRIED_ON) {
    if (built.size_bytes != intact.size_bytes ||
        memcmp(built.bytes, intact.bytes, intact.size_bytes) != 0) {
      assert_int_equal(system("\"$APOLUNE\" --archive=built.apa --archive-strict -e '"
                              "assert(require(\"apolune\").stats()[\"archive.heaps\"] == 1 and "
                              "require \"work\"(100, 2) == 10500)'"),
                       0);
    }
  } else {
    assert_true(built.size_bytes == strlen(previous) && holds(&built, previous));
    if (!holds(&errors, "memory")) fail_msg("%.*s", (int)errors.size_bytes, errors.bytes);
    // However many threads run out, one of them says so and ends the process.
    assert_false(holds(&errors, "not enough memory\napolune-archive: not enough memory"));
  }
  glob_t drafts;
  assert_int_equal(glob("built.apa.*", 0, NULL, &drafts), GLOB_NOMATCH);
  byte_buffer_free(&built);
  byte_buffer_free(&errors);
  put_file("built.apa", previous);
}

static void building(void **state) {
  (void)state;
  Trials trials = {build, inspect_build};
  faults_try_none(&trials);
  assert_true(faults_try_each(FAULT_PROCESS_MEMORY, &trials).error_count > 0);
  Tally threads = faults_try_each(FAULT_THREAD, &trials);
  assert_true(threads.strike_count > 0 && threads.error_count == 0);
}

#define ARCHIVE "--archive=used.apa"

int main(void) {
  const struct CMUnitTest interpreted[] = {
      cmocka_unit_test(building),
      // A heap's scripts stay, with any of its strings that was refused an atom.
      SCENARIO_TEST(using_an_archive, ARCHIVE, OPENING, {CAN_FAIL, CAN_FAIL, CARRIES_ON},
                    MEMORY_SCRIPTS, "archive.heaps"),
      SCENARIO_TEST(using_an_archive, ARCHIVE " --stress=gc", OPENING, {CAN_FAIL}, MEMORY_SCRIPTS),
      SCENARIO_TEST(using_an_archive, ARCHIVE, ACTION, {NOT_TRIED, CAN_FAIL},
                    .counter = "archive.loaded"),
  };
  const struct CMUnitTest warm[] = {
      SCENARIO_TEST(using_an_archive, ARCHIVE, ACTION, {NOT_TRIED, CAN_FAIL, CARRIES_ON},
                    MEMORY_CODE, "jit.archived"),
  };
  return host_is_eager() ? cmocka_run_group_tests(warm, set_up, tear_down)
                         : cmocka_run_group_tests(interpreted, set_up, tear_down);
}
