#include "platform/text.h"

#include <string.h>

#include "platform/locales.h"

const char *text_find(const char *bytes, size_t length, const char *wanted, size_t wanted_length) {
  return memmem(bytes, length, wanted, wanted_length);
}

const char *text_of_error(int error) { return strerror_l(error, locale_plain()); }
