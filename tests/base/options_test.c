#include "base/options.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

// After what it needs.
#include <cmocka.h>

static OptionStatus apply(Options *options, const char *word) {
  return options_apply(options, word, strlen(word));
}

static void words_name_their_constants(void **state) {
  (void)state;
  static const struct {
    const char *word;
    Options expected;
  } cases[] = {
      {"--jit=on", {.jit = JIT_ON}},
      {"--jit=off", {.jit = JIT_OFF}},
      {"--jit=eager", {.jit = JIT_EAGER}},
      {"--stats", {.stats = true}},
      {"--stress=gc", {.stress = STRESS_GC}},
      {"--stress=flush", {.stress = STRESS_FLUSH}},
      {"--stress=deopt,gc", {.stress = STRESS_DEOPT | STRESS_GC}},
      {"--dump=bytecode", {.dump = DUMP_BYTECODE}},
      {"--dump=ir", {.dump = DUMP_IR}},
      {"--dump=lowered", {.dump = DUMP_LOWERED}},
      {"--dump=code", {.dump = DUMP_CODE}},
      {"--dump=exits", {.dump = DUMP_EXITS}},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    Options options = {0};
    assert_int_equal(apply(&options, cases[i].word), OPTION_ACCEPTED);
    assert_int_equal(options.jit, cases[i].expected.jit);
    assert_int_equal(options.stats, cases[i].expected.stats);
    assert_int_equal(options.stress, cases[i].expected.stress);
    assert_int_equal(options.dump, cases[i].expected.dump);
  }
}

static void near_misses_are_refused(void **state) {
  (void)state;
  static const char *const bad_values[] = {"--jit",     "--jit=",   "--jit=of",    "--jit=on,off",
                                           "--stats=1", "--dump=,", "--stress=gc,"};
  static const char *const unknown[] = {"", "=", "--ji=on", "--statsx", "-jit=on"};
  Options options = {0};
  for (size_t i = 0; i < COUNT_OF(bad_values); i++) {
    assert_int_equal(apply(&options, bad_values[i]), OPTION_BAD_VALUE);
  }
  for (size_t i = 0; i < COUNT_OF(unknown); i++) {
    assert_int_equal(apply(&options, unknown[i]), OPTION_UNKNOWN);
  }
}

// Each word lies unterminated in a block of its own size, where ASan sees a read past its end.
static void a_refused_word_changes_nothing(void **state) {
  (void)state;
  static const char *const names[] = {"--jit=", "--stress=", "--dump=", "--stats"};
  static const char *const pieces[] = {"gc", "ir", "off", "deopt", ",", ",", "=", "|"};
  unsigned seed = 1;
  int accepted_count = 0;
  for (int round = 0; round < 5000; round++) {
    char text[64];
    char *end = stpcpy(text, names[rand_r(&seed) % COUNT_OF(names)]);
    for (int count = rand_r(&seed) % 5; count > 0; count--) {
      end = stpcpy(end, pieces[rand_r(&seed) % COUNT_OF(pieces)]);
    }
    size_t length = (size_t)(end - text);
    char *word = memcpy(malloc(length), text, length);
    Options options = {0};
    bool accepted = options_apply(&options, word, length) == OPTION_ACCEPTED;
    free(word);
    assert_int_equal(accepted, options.jit || options.stress || options.dump || options.stats);
    accepted_count += accepted;
  }
  assert_in_range(accepted_count, 100, 4000);
}

static void the_environment_is_read_past_a_fault(void **state) {
  (void)state;
  setenv("APOLUNE_OPTIONS", " --jit=eager\t--what --dump=no\n--jit=off --dump=ir --dump=code", 1);
  Options options = {0};
  OptionFault fault = options_apply_environment(&options);
  assert_int_equal(fault.status, OPTION_UNKNOWN);
  assert_int_equal(fault.length, strlen("--what"));
  assert_memory_equal(fault.word, "--what", fault.length);
  assert_int_equal(options.jit, JIT_OFF);
  assert_int_equal(options.dump, DUMP_IR | DUMP_CODE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(words_name_their_constants),
      cmocka_unit_test(near_misses_are_refused),
      cmocka_unit_test(a_refused_word_changes_nothing),
      cmocka_unit_test(the_environment_is_read_past_a_fault),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
