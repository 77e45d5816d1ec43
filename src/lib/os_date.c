#include "lib/os_date.h"

#include <time.h>

#include "lib/local_time.h"
#include "lib/standard_names.h"
#include "lib/string_builder.h"

// ---- Date tables ----

// An integer field of a date table, which holds the `struct tm` member plus `bias`.
typedef struct DateField {
  StandardName name;
  size_t offset;
  int bias;
  enum { FIELD_REQUIRED = -1, FIELD_DERIVED = -2 } otherwise;  // or the member's default
} DateField;

static const DateField date_fields[] = {
    {NAME_year, offsetof(struct tm, tm_year), 1900, FIELD_REQUIRED},
    {NAME_month, offsetof(struct tm, tm_mon), 1, FIELD_REQUIRED},
    {NAME_day, offsetof(struct tm, tm_mday), 0, FIELD_REQUIRED},
    {NAME_hour, offsetof(struct tm, tm_hour), 0, 12},
    {NAME_min, offsetof(struct tm, tm_min), 0, 0},
    {NAME_sec, offsetof(struct tm, tm_sec), 0, 0},
    {NAME_yday, offsetof(struct tm, tm_yday), 1, FIELD_DERIVED},
    {NAME_wday, offsetof(struct tm, tm_wday), 1, FIELD_DERIVED},
};

static int *date_member(struct tm *date, const DateField *field) {
  return (int *)((char *)date + field->offset);
}

static Value date_value(struct tm *date, const DateField *field) {
  return value_integer((int64_t)*date_member(date, field) + field->bias);
}

static void store_field(lua_State *L, Value table, StandardName name, Value value) {
  if (table.as.table->metatable) {
    vm_set_index(L, table, standard_name(L, name), value);
  } else {
    standard_set(L, table.as.table, name, value);
  }
}

static Value load_field(lua_State *L, Value table, StandardName name) {
  Value key = standard_name(L, name), own = table_get_string(table.as.table, key.as.string);
  return own.tag != TAG_NIL ? own : vm_index(L, table, key);
}

// `table` is on the stack.
static void store_date(lua_State *L, Value table, struct tm *date) {
  for (const DateField *field = date_fields; field < date_fields + COUNT_OF(date_fields); field++) {
    store_field(L, table, field->name, date_value(date, field));
  }
  if (date->tm_isdst >= 0) {
    store_field(L, table, NAME_isdst, value_boolean(date->tm_isdst));
  }
}

static int load_date_member(lua_State *L, Value table, const DateField *field) {
  Value value = load_field(L, table, field->name);
  if (value.tag == TAG_NIL) {
    if (field->otherwise != FIELD_REQUIRED) return field->otherwise;
    library_error(L, "field '%s' missing in date table", standard_name_text(field->name));
  }
  Value number = vm_to_number(value);
  int64_t integer;
  if (number.tag == TAG_NIL || !number_to_integer(number, &integer)) {
    library_error(L, "field '%s' is not an integer", standard_name_text(field->name));
  }
  int member;
  if (__builtin_sub_overflow(integer, field->bias, &member)) {
    library_error(L, "field '%s' is out-of-bound", standard_name_text(field->name));
  }
  return member;
}

static NORETURN void unrepresentable(lua_State *L, const char *what) {
  library_error(L, "%s result cannot be represented in this installation", what);
}

int os_time(lua_State *L) {
  if (argument_is_absent_or_nil(L, 1)) return return_integer(L, time(NULL));
  READING(L->isolate);
  Value table = value_table(check_table(L, 1));
  struct tm date = {0};
  for (const DateField *field = date_fields; field->otherwise != FIELD_DERIVED; field++) {
    *date_member(&date, field) = load_date_member(L, table, field);
  }
  Tag is_summer = load_field(L, table, NAME_isdst).tag;
  date.tm_isdst = is_summer == TAG_NIL ? -1 : tag_is_truthy(is_summer);
  time_t seconds = local_time_make(&date, &L->isolate->libraries.zone_read_at);
  store_date(L, table, &date);
  if (seconds == -1) unrepresentable(L, "time");
  return return_integer(L, seconds);
}

// ---- Formatting ----

// The length of the conversion that follows a '%', as C99 defines them, or 0.
static size_t conversion_length(const char *conversion) {
  const char *letters = conversion[0] == 'E'   ? "cCxXyY"
                        : conversion[0] == 'O' ? "deHImMSuUVwWy"
                                               : NULL;
  if (letters) return conversion[1] && strchr(letters, conversion[1]) ? 2 : 0;
  return conversion[0] && strchr("%ABCDFGHIMRSTUVWXYZabcdeghjmnprtuwxyz", conversion[0]);
}

static void append_pair(StringBuilder *builder, int number) {
  builder_append(builder, (char[]){(char)('0' + number / 10), (char)('0' + number % 10)}, 2);
}

// The commonest conversions are digits in every locale, and need no call of strftime(). False for
// any other.
static bool append_digits(StringBuilder *builder, char letter, const struct tm *date) {
  switch (letter) {
    case 'Y':
      if (date->tm_year < 1000 - 1900 || date->tm_year > 9999 - 1900) return false;
      append_pair(builder, (date->tm_year + 1900) / 100);
      append_pair(builder, (date->tm_year + 1900) % 100);
      return true;
    case 'm': append_pair(builder, date->tm_mon + 1); return true;
    case 'd': append_pair(builder, date->tm_mday); return true;
    case 'H': append_pair(builder, date->tm_hour); return true;
    case 'M': append_pair(builder, date->tm_min); return true;
    case 'S': append_pair(builder, date->tm_sec); return true;
    default: return false;
  }
}

static int format_date(lua_State *L, const char *at, const char *end, const struct tm *date) {
  enum { CONVERSION_BYTES = 256 };
  StringBuilder builder;
  builder_start(&builder, L);
  for (const char *mark; (mark = memchr(at, '%', (size_t)(end - at)));) {
    builder_append(&builder, at, (size_t)(mark - at));
    at = mark + 2;
    if (append_digits(&builder, mark[1], date)) continue;
    size_t length = 1 + conversion_length(mark + 1);
    if (length == 1) {
      argument_error(L, 1, lua_pushfstring(L, "invalid conversion specifier '%s'", mark));
    }
    char conversion[4] = {0};
    memcpy(conversion, mark, length);
    char *room = builder_reserve(&builder, CONVERSION_BYTES);
    builder.cursor += strftime(room, CONVERSION_BYTES, conversion, date);
    at = mark + length;
  }
  builder_append(&builder, at, (size_t)(end - at));
  return builder_finish(&builder);
}

int os_date(lua_State *L) {
  const String *given = optional_string(L, 1, NULL);
  const char *format = given ? given->bytes : "%c", *end = format + (given ? given->length : 2);
  time_t seconds = argument_is_absent_or_nil(L, 2) ? time(NULL) : check_integer(L, 2);
  bool is_universal = format[0] == '!';
  format += is_universal;
  struct tm date;
  if (!(is_universal ? gmtime_r : localtime_r)(&seconds, &date)) unrepresentable(L, "date");
  if (strcmp(format, "*t") != 0) return format_date(L, format, end, &date);
  uint8_t names[COUNT_OF(date_fields) + 1];
  for (size_t i = 0; i < COUNT_OF(date_fields); i++) {
    names[i] = date_fields[i].name;
    vm_push(L, date_value(&date, &date_fields[i]));
  }
  names[COUNT_OF(date_fields)] = NAME_isdst;
  vm_push(L, date.tm_isdst < 0 ? value_nil() : value_boolean(date.tm_isdst));
  standard_record(L, RECORD_DATE, names, COUNT_OF(names));
  vm_poll(L);
  return 1;
}
