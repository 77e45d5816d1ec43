// Two functions on text for which ISO C has only a slow or an unsafe form.
#pragma once

#include "platform/hints.h"

// The first occurrence of `wanted` among the bytes, or NULL. It takes linear time on any input.
const char *text_find(const char *bytes, size_t length, const char *wanted, size_t wanted_length);

// What an errno value means. Unlike strerror(), it is in English in any locale, any thread may ask,
// and the text lasts for good.
const char *text_of_error(int error);
