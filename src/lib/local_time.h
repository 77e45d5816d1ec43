// mktime() without its system call.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

// Does what mktime() does. Unless the environment names the zone, that asks on every call whether
// the system's zone file has changed. This lets it ask only once a second, and meanwhile inverts
// localtime_r(). `*zone_read_at` is the caller's record of that second, and starts as zero.
time_t local_time_make(struct tm *date, int64_t *zone_read_at);

// That inverse. Near a change of the zone's offset a date may have no moment or two, so there it
// returns false and changes nothing. So it does for a leap second, and for a date that asks for the
// other season's offset.
bool local_time_invert(struct tm *date, time_t *moment);
