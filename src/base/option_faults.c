#include "base/option_faults.h"

#include <string.h>

enum { MOST_TYPING_ERRORS = 2, LONGEST_LETTERS = 128, LONGEST_NAME = 15, LONGEST_QUOTATION = 60 };

// The letters of the names in a word, in lower case. Options that were joined by something other
// than a space make one word, so a value ends at the next "--".
static void find_letters(OptionFault fault, char letters[static LONGEST_LETTERS]) {
  size_t count = 0;
  bool is_value = false;
  for (size_t i = 0; i < fault.length && count + 1 < LONGEST_LETTERS; i++) {
    char byte = fault.word[i], lower = (char)(byte | ('a' - 'A'));
    is_value = byte == '=' || (is_value && !(byte == '-' && fault.word[i - 1] == '-'));
    if (!is_value && lower >= 'a' && lower <= 'z') letters[count++] = lower;
  }
  letters[count] = 0;
}

// Whether some part of `letters` is within a few edits of `name` (Sellers, "The theory and
// computation of evolutionary distances", 1980). `edits[n]` is the least number of them that make
// the first n letters of the name out of a part that ends here.
static bool resembles(const char *letters, const char *name) {
  size_t length = strlen(name), edits[LONGEST_NAME + 1];
  for (size_t n = 0; n <= length; n++) edits[n] = n;
  for (; *letters && edits[length] > MOST_TYPING_ERRORS; letters++) {
    for (size_t n = 1, diagonal = 0; n <= length; n++) {
      size_t replaced = diagonal + (*letters != name[n - 1]);
      diagonal = edits[n];
      edits[n] = MINIMUM(replaced, MINIMUM(edits[n], edits[n - 1]) + 1);
    }
  }
  return edits[length] <= MOST_TYPING_ERRORS;
}

// `--no-sandbox`, `--sandbox=off` and `--time-limit=0` ask for what passing over them gives.
static bool asks_for_none(OptionFault fault) {
  static const char *const denials[] = {"0", "off", "no", "false", "none"};
  const char *equals = memchr(fault.word, '=', fault.length);
  if (!equals)
    return strncmp(fault.word, "--no-", 5) == 0 && !memchr(fault.word, ',', fault.length);
  size_t length = fault.length - (size_t)(++equals - fault.word);
  for (size_t i = 0; i < COUNT_OF(denials); i++) {
    if (length == strlen(denials[i]) && memcmp(equals, denials[i], length) == 0) return true;
  }
  return false;
}

static void note_fault(OptionFaults *faults, Options *options, OptionFault fault) {
  char letters[LONGEST_LETTERS] = "";
  if (!asks_for_none(fault)) find_letters(fault, letters);
  bool is_sandbox = resembles(letters, "sandbox");
  bool is_limit = strstr(letters, "limit") || resembles(letters, "timelimit") ||
                  resembles(letters, "cpulimit") || resembles(letters, "memorylimit");
  options->sandbox |= is_sandbox;
  // The first word that stops all loads must be named, however many came before it.
  if (is_limit && !faults->refuses_loads && strlen(faults->message) > sizeof faults->message / 3) {
    faults->message[0] = 0;
  }
  faults->refuses_loads |= is_limit;
  size_t used = strlen(faults->message);
  snprintf(faults->message + used, sizeof faults->message - used, "%s%s '%.*s'%s",
           used ? "; " : "APOLUNE_OPTIONS: ",
           fault.status == OPTION_UNKNOWN ? "unknown option" : "bad value in",
           (int)MINIMUM(fault.length, LONGEST_QUOTATION), fault.word,
           is_limit     ? " (no chunk loads until this limit is corrected)"
           : is_sandbox ? " (taken for --sandbox)"
                        : "");
}

OptionFaults option_faults_apply_environment(Options *options) {
  OptionFaults faults = {"", false};
  for (const char *rest = options_environment();;) {
    OptionFault fault = options_apply_until_fault(options, rest);
    if (fault.status == OPTION_ACCEPTED) return faults;
    note_fault(&faults, options, fault);
    rest = fault.word + fault.length;
  }
}
