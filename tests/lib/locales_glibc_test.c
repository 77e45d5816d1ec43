// Locales that come and go, and functions that are compiled under another locale than they were
// loaded in. The locales are made for the test, in a temporary folder.
#include <ctype.h>
#include <locale.h>
#include <stdio.h>

#include "support/host.h"

// The first two have a decimal comma and the last a decimal point of two bytes. All four have
// different letters above ASCII.
static const char *const locales[] = {"de_DE.ISO-8859-1", "ru_RU.KOI8-R", "en_US.ISO-8859-7",
                                      "ps_AF.UTF-8"};
enum { LOCALE_COUNT = sizeof locales / sizeof *locales };

static char folder[] = "/tmp/apolune-XXXXXX";

// With LOCPATH set, glibc's newlocale() loses its copy of the search path.
const char *__lsan_default_suppressions(void);
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void) {
  return "leak:argz_add_sep";
}

static int make_locales(void **state) {
  (void)state;
  if (!mkdtemp(folder)) return -1;
  for (int i = 0; i < LOCALE_COUNT; i++) {
    const char *name = locales[i], *dot = strchr(name, '.');
    char command[200];
    snprintf(command, sizeof command, "localedef -i %.*s -f %s %s/%s", (int)(dot - name), name,
             dot + 1, folder, name);
    if (system(command) != 0) return -1;
  }
  return setenv("LOCPATH", folder, 1);
}

static int remove_locales(void **state) {
  (void)state;
  char command[64];
  snprintf(command, sizeof command, "rm -r %s", folder);
  return system(command);
}

static locale_t enter(const char *name) {
  locale_t locale = newlocale(LC_CTYPE_MASK | LC_NUMERIC_MASK, name, (locale_t)0);
  assert_non_null(locale);
  uselocale(locale);
  return locale;
}

static void leave(locale_t locale) {
  uselocale(LC_GLOBAL_LOCALE);
  freelocale(locale);
}

// The C library unmaps each locale when it is freed, and the next would take its address.
static void classes_follow_a_locale_that_replaces_a_freed_one(void **state) {
  lua_State *L = *state;
  assert_runs(L,
              "function describe(c) "
              "  return c:find '%a' ~= nil, c:find '^[^%l]' == nil, c:upper(), c:lower() "
              "end");
  for (int turn = 0; turn < 3 * LOCALE_COUNT; turn++) {
    locale_t locale = enter(locales[turn % LOCALE_COUNT]);
    for (int byte = 0; byte < 256; byte++) {
      lua_getglobal(L, "describe");
      lua_pushlstring(L, &(char){(char)byte}, 1);
      lua_call(L, 1, 4);
      assert_int_equal(lua_toboolean(L, 1), !!isalpha(byte));
      assert_int_equal(lua_toboolean(L, 2), !!islower(byte));
      assert_int_equal((unsigned char)*lua_tostring(L, 3), toupper(byte));
      assert_int_equal((unsigned char)*lua_tostring(L, 4), tolower(byte));
      lua_settop(L, 0);
    }
    leave(locale);
  }
}

enum { NUMERAL_COUNT = 40, NUMERAL_BYTES = 400 };

// Decimal or hexadecimal, of any length, with its point anywhere and perhaps an exponent.
static void write_numeral(char *text, unsigned *seed) {
  bool is_hexadecimal = rand_r(seed) % 3 == 0;
  int digit_count = 1 + rand_r(seed) % (rand_r(seed) % 2 ? 30 : 300);
  int point = rand_r(seed) % (digit_count + 1);
  if (is_hexadecimal) text = stpcpy(text, "0x");
  for (int i = 0; i <= digit_count; i++) {
    *text++ = i == point ? '.' : "0123456789abcdef"[rand_r(seed) % (is_hexadecimal ? 16 : 10)];
  }
  *text = '\0';
  if (rand_r(seed) % 2) sprintf(text, "%c%d", is_hexadecimal ? 'p' : 'e', rand_r(seed) % 200 - 100);
}

static void numerals_keep_their_values_under_a_later_locale(void **state) {
  lua_State *L = *state;
  unsigned seed = 1;
  for (int turn = 0; turn < NUMERAL_COUNT * LOCALE_COUNT; turn++) {
    char numeral[NUMERAL_BYTES];
    write_numeral(numeral, &seed);
    double expected = strtod(numeral, NULL);
    assert_runs(L, lua_pushfstring(L, "return function() return %s end", numeral));
    locale_t locale = enter(locales[turn % LOCALE_COUNT]);
    uint64_t compiled_before = host_counter("bytecode.lazy");
    int status = lua_pcall(L, 0, 1, 0);
    leave(locale);
    assert_int_equal(status, LUA_OK);
    assert_true(host_counter("bytecode.lazy") > compiled_before);
    assert_true(lua_tonumber(L, -1) == expected);
    lua_settop(L, 0);
  }
}

// These conversions do depend on the locale, so none may be done when a function is compiled.
static void conversions_follow_the_locale_of_each_call(void **state) {
  lua_State *L = *state;
  assert_runs(L, "function convert() return 0.5 .. '', tostring(2.0), tonumber '1,5' == 1.5 end");
  for (int turn = 0; turn < 4; turn++) {
    locale_t locale = enter(turn % 2 ? "C" : locales[0]);
    bool has_run = host_try(L, "for _ = 1, 20 do convert() end return convert()");
    leave(locale);
    assert_true(has_run);
    assert_stack(L, turn % 2 ? "0.5 2.0 false" : "0,5 2,0 true");
    lua_settop(L, 0);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      HOST_TEST(classes_follow_a_locale_that_replaces_a_freed_one),
      HOST_TEST(numerals_keep_their_values_under_a_later_locale),
      HOT_TEST(conversions_follow_the_locale_of_each_call),
  };
  return cmocka_run_group_tests(tests, make_locales, remove_locales);
}
