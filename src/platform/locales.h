// What the VM needs to know of locales beyond POSIX. The *current* locale is the calling thread's,
// which a host or a script may change at any time.
#pragma once

#include <ctype.h>

#include "platform/hints.h"

// What nl_langinfo(CODESET) calls ASCII.
#define LOCALE_ASCII_NAME "ANSI_X3.4-1968"

// An address that stands for the current locale's classes of characters, for as long as that locale
// is loaded. Matching a pattern asks each time, so it must be cheap. It is the address of the table
// that isalpha() reads.
static inline const void *locale_identity(void) { return *__ctype_b_loc(); }

// Whether strcoll() now orders strings by their bytes.
bool locale_collates_by_bytes(void);

// Like strtod() in the "C" locale, whatever the current one is.
double locale_independent_strtod(const char *text, char **stop);
