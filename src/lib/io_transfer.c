#include "lib/io_transfer.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/number_text.h"
#include "lib/string_builder.h"
#include "model/buffer.h"
#include "platform/streams.h"

// ---- Numerals ----

enum { NUMERAL_LIMIT_BYTES = 200 };

// Takes the longest input that could start a numeral. A stream can give back only one byte.
typedef struct NumeralScanner {
  FILE *stream;
  size_t length;  // one more than the limit if it has been passed
  char text[NUMERAL_LIMIT_BYTES + 1];
} NumeralScanner;

// Takes up to `most` bytes that are among `wanted`, and says how many.
static size_t scan(NumeralScanner *scanner, const char *wanted, size_t most) {
  size_t count = 0;
  for (; count < most && scanner->length <= NUMERAL_LIMIT_BYTES; count++) {
    int byte = getc_unlocked(scanner->stream);
    bool is_wanted = byte > 0 && strchr(wanted, byte);
    if (!is_wanted || scanner->length == NUMERAL_LIMIT_BYTES) {
      ungetc(byte, scanner->stream);
      scanner->length += is_wanted;
      break;
    }
    scanner->text[scanner->length++] = (char)byte;
  }
  return count;
}

static void scan_numeral(NumeralScanner *scanner) {
  static const char decimal[] = "0123456789", hexadecimal[] = "0123456789abcdefABCDEF";
  scan(scanner, "+-", 1);
  size_t digit_count = scan(scanner, "0", 1);
  bool is_hexadecimal = digit_count && scan(scanner, "xX", 1);
  const char *digits = is_hexadecimal ? hexadecimal : decimal;
  digit_count += scan(scanner, digits, SIZE_MAX) - is_hexadecimal;
  if (scan(scanner, (char[]){'.', locale_decimal_point(), 0}, 1)) {
    digit_count += scan(scanner, digits, SIZE_MAX);
  }
  if (digit_count && scan(scanner, is_hexadecimal ? "pP" : "eE", 1)) {
    scan(scanner, "+-", 1);
    scan(scanner, decimal, SIZE_MAX);
  }
}

// Each read_ pushes one value, and says whether it found what it was asked for.

static bool read_number(lua_State *L, FILE *stream) {
  NumeralScanner scanner = {.stream = stream};
  flockfile(stream);
  int byte = getc_unlocked(stream);
  while (isspace(byte)) byte = getc_unlocked(stream);
  ungetc(byte, stream);
  if (byte != EOF) scan_numeral(&scanner);
  funlockfile(stream);
  if (scanner.length <= NUMERAL_LIMIT_BYTES && lua_stringtonumber(L, scanner.text)) return true;
  vm_push(L, value_nil());
  return false;
}

// ---- Text ----

static bool read_line(lua_State *L, FILE *stream, bool keeps_newline) {
  StringBuilder builder;
  builder_start(&builder, L);
  bool has_newline = builder_append_line(&builder, stream);
  bool is_found = builder_length(&builder) > 0;
  builder.cursor -= has_newline && !keeps_newline;
  builder_store(&builder);
  return is_found;
}

static bool has_more(FILE *stream) { return ungetc(getc(stream), stream) != EOF; }

// How much is left to read in a regular file, and 0 for any other stream. It is only a guess, since
// the file may change.
static size_t bytes_left_in(FILE *stream) {
  struct stat status;
  if (fstat(fileno(stream), &status) != 0 || !S_ISREG(status.st_mode)) return 0;
  off_t position = ftello(stream);
  return position >= 0 && position < status.st_size ? (size_t)(status.st_size - position) : 0;
}

// When the guess at the length is right, the bytes are read straight into the result.
static bool read_bytes(lua_State *L, FILE *stream, size_t wanted_bytes) {
  StringBuilder builder;
  builder_start(&builder, L);
  bool is_found = has_more(stream);
  for (bool goes_on = is_found; goes_on; limits_check(L)) {
    size_t room = MINIMUM((size_t)(builder.limit - builder.cursor), wanted_bytes);
    size_t got = fread(builder.cursor, 1, room, stream);
    builder.cursor += got;
    wanted_bytes -= got;
    goes_on = got == room && wanted_bytes > 0 && has_more(stream);
    if (!goes_on) break;
    size_t left = bytes_left_in(stream);
    builder.expected_bytes = builder_length(&builder) + MINIMUM(left, wanted_bytes);
    builder_grow(&builder, 1);
  }
  builder_store(&builder);
  return is_found;
}

static bool read_format(lua_State *L, FILE *stream, int number) {
  if (tag_is_number(argument(L, number).tag)) {
    return read_bytes(L, stream, (size_t)check_integer(L, number));
  }
  const char *format = check_string(L, number)->bytes;
  char letter = format[format[0] == '*'];
  if (letter == 'l' || letter == 'L') return read_line(L, stream, letter == 'L');
  if (letter == 'n') return read_number(L, stream);
  check_argument(L, letter == 'a', number, "invalid format");
  read_bytes(L, stream, SIZE_MAX);
  return true;
}

// Nothing polls until the reading is over, because a finalizer might close the stream.
int io_read_values(lua_State *L, FILE *stream, int first, int last) {
  reserve_results(L, (size_t)(last - first + 1 + LUA_MINSTACK), "too many arguments");
  if (stream_has_ended(stream) || stream_has_failed(stream)) clearerr(stream);
  errno = 0;
  int count = 0;
  bool is_found;
  do {
    is_found = first > last ? read_line(L, stream, false) : read_format(L, stream, first + count);
  } while (first + ++count <= last && is_found);
  if (stream_has_failed(stream)) return luaL_fileresult(L, false, NULL);
  if (!is_found) value_store(L->top - 1, value_nil());
  vm_poll(L);
  return count;
}

// ---- Writing ----

static size_t number_to_output(Value number, char text[static NUMBER_TEXT_BYTES]) {
  if (number.tag == TAG_INTEGER) return integer_to_text(number.as.integer, text);
  size_t length = float_to_text(number.as.number, text);
  if (DIALECT_WRITE_MARKS_FLOATS) return length;
  bool is_marked =
      length > 2 && text[length - 1] == '0' && text[length - 2] == locale_decimal_point();
  return is_marked ? length - 2 : length;
}

// After a failure, nothing more is written.
typedef struct Output {
  FILE *stream;
  size_t written_bytes;
  bool has_failed;
} Output;

static ALWAYS_INLINE void put(Output *output, const void *bytes, size_t size_bytes) {
  if (output->has_failed) return;
  size_t written_bytes = stream_write(output->stream, bytes, size_bytes);
  output->written_bytes += written_bytes;
  output->has_failed = written_bytes < size_bytes;
}

// The values before a bad one are written, and its error waits until the stream is unlocked.
int io_write_values(lua_State *L, FILE *stream, int first, int last) {
  Output output = {stream};
  int number = first;
  errno = 0;
  flockfile(stream);
  for (; number <= last && !(DIALECT_WRITE_COUNTS_BYTES && output.has_failed); number++) {
    Value value = argument(L, number);
    if (value.tag == TAG_STRING) {
      put(&output, string_bytes(value.as.string), value.as.string->length);
    } else if (tag_is_number(value.tag)) {
      char numeral[NUMBER_TEXT_BYTES];
      put(&output, numeral, number_to_output(value, numeral));
    } else if (value_is_buffer(value)) {
      const Buffer *buffer = buffer_of(value.as.userdata);
      put(&output, buffer_contents(buffer), buffer_length(buffer));
    } else {
      break;
    }
  }
  funlockfile(stream);
  if (DIALECT_WRITE_COUNTS_BYTES && output.has_failed) {
    int count = luaL_fileresult(L, false, NULL);
    return count + return_integer(L, (int64_t)output.written_bytes);
  }
  if (number <= last) argument_type_error(L, number, "string");
  return output.has_failed ? luaL_fileresult(L, false, NULL) : 1;
}
