#include "platform/locales.h"

#include <langinfo.h>
#include <locale.h>
#include <stdlib.h>

// This item is the number of the locale's rules of collation, returned in place of a pointer.
bool locale_collates_by_bytes(void) {
  return (uint32_t)(uintptr_t)nl_langinfo(_NL_COLLATE_NRULES) == 0;
}

double locale_independent_strtod(const char *text, char **stop) {
  // The C library keeps the "C" locale as a constant, so asking for it cannot fail.
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  double number = strtod_l(text, stop, plain);
  freelocale(plain);
  return number;
}
