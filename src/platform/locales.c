#include "platform/locales.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>

// The C library keeps it as a constant, so asking for it cannot fail, and it need not be freed.
locale_t locale_plain(void) { return newlocale(LC_ALL_MASK, "C", (locale_t)0); }

// The C libraries differ in what they call ASCII.
bool locale_is_ascii(locale_t locale) {
  return strcmp(nl_langinfo_l(CODESET, locale), nl_langinfo_l(CODESET, locale_plain())) == 0;
}

double locale_independent_strtod(const char *text, char **stop) {
  return strtod_l(text, stop, locale_plain());
}
