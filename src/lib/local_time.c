#include "lib/local_time.h"

#include <stdlib.h>

#include "base/counters.h"

enum { DAY_SECONDS = 24 * 60 * 60 };

static int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0); }

// The seconds since 1970 that a date would be in UTC. Its members may be out of their ranges. Years
// are counted from March, which puts the leap day last and gives the months a regular pattern.
static int64_t as_if_universal(const struct tm *date) {
  enum { DAYS_FROM_YEAR_ZERO_TO_1970 = 719468 };
  int64_t months = ((int64_t)date->tm_year + 1900) * 12 + date->tm_mon - 2;
  int64_t year = floor_divide(months, 12), month = months - 12 * year;
  int64_t days = 365 * year + floor_divide(year, 4) - floor_divide(year, 100) +
                 floor_divide(year, 400) + (153 * month + 2) / 5 + date->tm_mday - 1 -
                 DAYS_FROM_YEAR_ZERO_TO_1970;
  return ((days * 24 + date->tm_hour) * 60 + date->tm_min) * 60 + date->tm_sec;
}

// How far local time is ahead at that moment. False if its date cannot be represented.
static bool find_offset(time_t moment, struct tm *local, int64_t *offset) {
  if (!localtime_r(&moment, local)) return false;
  *offset = as_if_universal(local) - moment;
  return true;
}

bool local_time_invert(struct tm *date, time_t *moment) {
  int64_t nominal = as_if_universal(date), before, after, offset;
  struct tm local;
  if (date->tm_sec < 0 || date->tm_sec > 59 ||
      !find_offset(nominal - 2 * DAY_SECONDS, &local, &before) ||
      !find_offset(nominal + 2 * DAY_SECONDS, &local, &after) || before != after ||
      !find_offset(nominal - before, &local, &offset) || offset != before ||
      (date->tm_isdst >= 0 && !date->tm_isdst != !local.tm_isdst)) {
    return false;
  }
  *date = local;
  *moment = nominal - offset;
  return true;
}

time_t local_time_make(struct tm *date, int64_t *zone_read_at) {
  time_t now = getenv("TZ") ? 0 : time(NULL), moment;
  if (now && now == *zone_read_at && local_time_invert(date, &moment)) return moment;
  *zone_read_at = now;
  counter_increment(COUNTER_DATES_BY_MKTIME);
  return mktime(date);
}
