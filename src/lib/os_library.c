// The os library.
#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "lib/string_builder.h"
#include "lualib.h"

// ---- Dates ----

// An integer field of a date table, which holds the `struct tm` member plus `bias`.
typedef struct DateField {
  const char *name;
  size_t offset;
  int bias;
  enum { FIELD_REQUIRED = -1, FIELD_DERIVED = -2 } otherwise;  // or the member's default
} DateField;

static const DateField date_fields[] = {
    {"year", offsetof(struct tm, tm_year), 1900, FIELD_REQUIRED},
    {"month", offsetof(struct tm, tm_mon), 1, FIELD_REQUIRED},
    {"day", offsetof(struct tm, tm_mday), 0, FIELD_REQUIRED},
    {"hour", offsetof(struct tm, tm_hour), 0, 12},
    {"min", offsetof(struct tm, tm_min), 0, 0},
    {"sec", offsetof(struct tm, tm_sec), 0, 0},
    {"yday", offsetof(struct tm, tm_yday), 1, FIELD_DERIVED},
    {"wday", offsetof(struct tm, tm_wday), 1, FIELD_DERIVED},
};

static int *date_member(struct tm *date, const DateField *field) {
  return (int *)((char *)date + field->offset);
}

// `table` is on the stack.
static void store_date(lua_State *L, Value table, struct tm *date) {
  for (const DateField *field = date_fields; field < date_fields + COUNT_OF(date_fields); field++) {
    int64_t number = (int64_t)*date_member(date, field) + field->bias;
    vm_set_index(L, table, library_name(L, field->name), value_integer(number));
  }
  if (date->tm_isdst >= 0) {
    vm_set_index(L, table, library_name(L, "isdst"), value_boolean(date->tm_isdst));
  }
}

static int load_date_member(lua_State *L, Value table, const DateField *field) {
  Value value = vm_index(L, table, library_name(L, field->name));
  if (value.tag == TAG_NIL) {
    if (field->otherwise != FIELD_REQUIRED) return field->otherwise;
    library_error(L, "field '%s' missing in date table", field->name);
  }
  Value number = vm_to_number(value);
  int64_t integer;
  if (number.tag == TAG_NIL || !number_to_integer(number, &integer)) {
    library_error(L, "field '%s' is not an integer", field->name);
  }
  int member;
  if (__builtin_sub_overflow(integer, field->bias, &member)) {
    library_error(L, "field '%s' is out-of-bound", field->name);
  }
  return member;
}

static NORETURN void unrepresentable(lua_State *L, const char *what) {
  library_error(L, "%s result cannot be represented in this installation", what);
}

static int os_time(lua_State *L) {
  if (argument_is_absent_or_nil(L, 1)) return return_integer(L, time(NULL));
  Value table = value_table(check_table(L, 1));
  struct tm date = {0};
  for (const DateField *field = date_fields; field->otherwise != FIELD_DERIVED; field++) {
    *date_member(&date, field) = load_date_member(L, table, field);
  }
  Tag is_summer = vm_index(L, table, library_name(L, "isdst")).tag;
  date.tm_isdst = is_summer == TAG_NIL ? -1 : tag_is_truthy(is_summer);
  time_t seconds = mktime(&date);
  store_date(L, table, &date);
  if (seconds == -1) unrepresentable(L, "time");
  return return_integer(L, seconds);
}

// The length of the conversion that follows a '%', as C99 defines them, or 0.
static size_t conversion_length(const char *conversion) {
  const char *letters = conversion[0] == 'E'   ? "cCxXyY"
                        : conversion[0] == 'O' ? "deHImMSuUVwWy"
                                               : NULL;
  if (letters) return conversion[1] && strchr(letters, conversion[1]) ? 2 : 0;
  return conversion[0] && strchr("%ABCDFGHIMRSTUVWXYZabcdeghjmnprtuwxyz", conversion[0]);
}

static int format_date(lua_State *L, const char *at, const char *end, const struct tm *date) {
  enum { CONVERSION_BYTES = 256 };
  StringBuilder builder;
  builder_start(&builder, L);
  for (const char *mark; (mark = memchr(at, '%', (size_t)(end - at)));) {
    builder_append(&builder, at, (size_t)(mark - at));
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

static int os_date(lua_State *L) {
  size_t length;
  const char *format = luaL_optlstring(L, 1, "%c", &length), *end = format + length;
  time_t seconds = argument_is_absent_or_nil(L, 2) ? time(NULL) : check_integer(L, 2);
  bool is_universal = format[0] == '!';
  format += is_universal;
  struct tm date;
  if (!(is_universal ? gmtime_r : localtime_r)(&seconds, &date)) unrepresentable(L, "date");
  if (strcmp(format, "*t") != 0) return format_date(L, format, end, &date);
  Value table = value_table(vm_new_table(L, COUNT_OF(date_fields) + 1, 0));
  vm_push(L, table);
  store_date(L, table, &date);
  vm_poll(L);
  return 1;
}

static int os_difftime(lua_State *L) {
  time_t later = check_integer(L, 1);
  return return_float(L, difftime(later, check_integer(L, 2)));
}

static int os_clock(lua_State *L) { return return_float(L, (double)clock() / CLOCKS_PER_SEC); }

// ---- Files ----

static int os_remove(lua_State *L) {
  const char *path = check_string(L, 1)->bytes;
  errno = 0;
  return luaL_fileresult(L, remove(path) == 0, path);
}

static int os_rename(lua_State *L) {
  const char *from = check_string(L, 1)->bytes, *to = check_string(L, 2)->bytes;
  errno = 0;
  return luaL_fileresult(L, rename(from, to) == 0, NULL);
}

static int os_tmpname(lua_State *L) {
  char path[] = "/tmp/lua_XXXXXX";
  int descriptor = mkstemp(path);
  if (descriptor < 0) library_error(L, "unable to generate a unique filename");
  close(descriptor);
  return return_text(L, path);
}

// ---- The process ----

static int return_text_or_nil(lua_State *L, const char *text) {
  return text ? return_text(L, text) : return_nil(L);
}

static int os_getenv(lua_State *L) {
  return return_text_or_nil(L, getenv(check_string(L, 1)->bytes));
}

static int os_setlocale(lua_State *L) {
  static const char *const names[] = {"all",     "collate", "ctype", "monetary",
                                      "numeric", "time",    NULL};
  static const int categories[] = {LC_ALL, LC_COLLATE, LC_CTYPE, LC_MONETARY, LC_NUMERIC, LC_TIME};
  const char *locale = optional_text(L, 1, NULL);
  return return_text_or_nil(L, setlocale(categories[luaL_checkoption(L, 2, "all", names)], locale));
}

static int os_execute(lua_State *L) {
  const char *command = optional_text(L, 1, NULL);
  errno = 0;
  int status = system(command);
  return command ? luaL_execresult(L, status) : return_boolean(L, status != 0);
}

static int os_exit(lua_State *L) {
  Tag tag = argument(L, 1).tag;
  int status = tag == TAG_FALSE ? EXIT_FAILURE : EXIT_SUCCESS;
  if (tag_has_payload(tag)) status = (int)check_integer(L, 1);
  if (tag_is_truthy(argument(L, 2).tag)) lua_close(L);
  exit(status);
}

static const luaL_Reg entries[] = {
    {"clock", os_clock},     {"date", os_date},       {"difftime", os_difftime},
    {"execute", os_execute}, {"exit", os_exit},       {"getenv", os_getenv},
    {"remove", os_remove},   {"rename", os_rename},   {"setlocale", os_setlocale},
    {"time", os_time},       {"tmpname", os_tmpname},
};

int luaopen_os(lua_State *L) {
  LIBRARY_OPEN(L, LIBRARY_OS, entries);
  return 1;
}
