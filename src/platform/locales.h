// What the VM needs to know of locales beyond POSIX. The *current* locale is the calling thread's,
// which a host or a script may change at any time. c_library.h has the questions about it.
#pragma once

#include <locale.h>

#include "platform/c_library.h"

// The "C" locale.
locale_t locale_plain(void);

// Whether the locale's encoding is that of the "C" locale.
bool locale_is_ascii(locale_t locale);

// Like strtod() in the "C" locale, whatever the current one is.
double locale_independent_strtod(const char *text, char **stop);
