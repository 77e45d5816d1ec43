#include "base/options.h"

#include <string.h>
#include "base/bytes.h"
#include "base/dialect.h"
#include "platform/process.h"

typedef enum {
  FORM_FLAG,     // takes no value and sets a bool
  FORM_CHOICE,   // takes one of its words and stores that word's position
  FORM_MODE,     // takes one of its words, or none for the first, and stores its position plus one
  FORM_SET,      // takes any of its words, with commas between, and stores a bit for each position
  FORM_TEXT,     // takes any text that fits in an OptionText
  FORM_SECONDS,  // takes a positive decimal number and stores a double
  FORM_SIZE,     // takes the same and then perhaps K, M or G, and stores a size_t
} OptionForm;

typedef struct OptionInfo {
  const char *name;
  OptionForm form;
  size_t offset;      // in Options
  const char *words;  // as --help shows them, in the order of their constants
  const char *help;
} OptionInfo;

static_assert(sizeof(JitMode) == sizeof(unsigned) && sizeof(ProcessorChoice) == sizeof(unsigned) &&
                  sizeof(ProfileKind) == sizeof(unsigned),
              "choices and sets are stored alike");

// clang-format off
static const OptionInfo option_table[] = {
  {"--jit",    FORM_CHOICE, offsetof(Options, jit),    "on|off|eager",
   "compile hot code, nothing, or all that has run once"},
  {"--keep-feedback", FORM_FLAG, offsetof(Options, keeps_feedback), "",
   "never warm up again code that mixed data has made general"},
  {"--no-threads", FORM_FLAG, offsetof(Options, no_threads), "",
   "start no thread: compile, keep time and load on the calling one"},
  {"--processor", FORM_CHOICE, offsetof(Options, processor), "native|baseline",
   "use all that this processor has, or only what every one of its kind has"},
  {"--jit-server", FORM_TEXT, offsetof(Options, jit_server.address), "ADDRESS",
   "compile on the server at unix:PATH or HOST:PORT, and here when it is away"},
  {"--jit-server-required", FORM_FLAG, offsetof(Options, jit_server.is_required), "",
   "exit with an error rather than compile here"},
  {"--jit-server-timeout", FORM_SECONDS, offsetof(Options, jit_server.timeout_seconds), "SECONDS",
   "how long the server may take over a job"},
  {"--jit-server-user", FORM_TEXT, offsetof(Options, jit_server.user), "USER",
   "trust a Unix socket served by this user, not by our own and root"},
  {"--jit-server-ca", FORM_TEXT, offsetof(Options, jit_server.ca), "FILE",
   "for TLS: the authorities that sign servers"},
  {"--jit-server-certificate", FORM_TEXT, offsetof(Options, jit_server.certificate), "FILE",
   "for TLS: this client's chain"},
  {"--jit-server-key", FORM_TEXT, offsetof(Options, jit_server.key), "FILE",
   "for TLS: its private key"},
  {"--time-limit", FORM_SECONDS, offsetof(Options, time_limit_seconds), "SECONDS",
   "stop any call into a state that runs for longer"},
  {"--cpu-limit", FORM_SECONDS, offsetof(Options, cpu_limit_seconds), "SECONDS",
   "stop any call into a state that uses more processor time"},
  {"--memory-limit", FORM_SIZE, offsetof(Options, memory_limit_bytes), "SIZE",
   "the bytes that each state may hold; K, M and G multiply by 1024"},
  {"--process-memory-limit", FORM_SIZE, offsetof(Options, process_memory_limit_bytes), "SIZE",
   "the same for what all states share: scripts, machine code, shared tables"},
  {"--atom-limit", FORM_SIZE, offsetof(Options, atom_limit), "COUNT",
   "how many names and short constants the process may share at once"},
  {"--shape-limit", FORM_SIZE, offsetof(Options, shape_limit), "COUNT",
   "the same for the layouts of tables"},
  {"--pattern-limit", FORM_SIZE, offsetof(Options, pattern_limit_bytes), "SIZE",
   "the bytes of compiled patterns that it may keep at once"},
  {"--luajit-modules", FORM_FLAG, offsetof(Options, luajit_modules), "",
   "offer ffi, bit, string.buffer, table.new and table.clear under those names"},
  {"--sandbox", FORM_FLAG, offsetof(Options, sandbox), "",
   "no files, processes, C modules, debug library or binary chunks"},
  {"--sandbox-modules", FORM_TEXT, offsetof(Options, sandbox_modules), "NAMES",
   "the same, but it may require these, such as dkjson,pl.*"},
  {"--stats",  FORM_FLAG,   offsetof(Options, stats),  "",
   "print every counter to standard error at exit"},
  {"--profile", FORM_MODE,  offsetof(Options, profile), "wall|cpu|allocations",
   "sample Lua stacks; at exit, print the top lists and write apolune" DIALECT_SUFFIX "-PID.folded"},
  {"--coverage", FORM_TEXT, offsetof(Options, coverage), "FILE",
   "at exit, write an lcov tracefile; %p is the process id, %v Lua's version"},
  {"--perf-map", FORM_FLAG, offsetof(Options, perf_map), "",
   "name machine code for perf, in /tmp/perf-PID.map"},
  {"--jitdump", FORM_TEXT,  offsetof(Options, jitdump), "FOLDER",
   "write machine code with its lines under this folder, for perf inject --jit"},
  {"--gdb",    FORM_FLAG,   offsetof(Options, gdb),    "",
   "give gdb the names, lines and inlined functions of machine code"},
  {"--debug-socket", FORM_TEXT, offsetof(Options, debug_socket), "PATH",
   "let apolune-dap attach at this Unix socket; %p is the process id, %v Lua's version"},
  {"--debug-wait", FORM_FLAG, offsetof(Options, debug_waits), "",
   "run no Lua code until it has"},
  {"--dump",   FORM_SET,    offsetof(Options, dump),   "bytecode,ir,lowered,code,exits",
   "print these to standard error as they occur"},
  {"--stress", FORM_SET,    offsetof(Options, stress), "gc,flush,deopt,allocation,l2,lifetime,forget",
   "force these rare paths, often"},
  {"--archive", FORM_TEXT,  offsetof(Options, archive), "FILE",
   "take modules and the initial state from a startup archive"},
  {"--archive-sealed", FORM_FLAG, offsetof(Options, archive_is_sealed), "",
   "use the archive's modules without looking at their files"},
  {"--archive-strict", FORM_FLAG, offsetof(Options, archive_is_strict), "",
   "fail if the archive is missing or damaged"},
  {"--archive-record", FORM_TEXT, offsetof(Options, archive_record), "FILE",
   "append each module that is required to a list for apolune-archive"},
  {"--archive-record-code", FORM_TEXT, offsetof(Options, archive_record_code), "FILE",
   "at exit, append those modules' machine code and feedback, likewise"},
};
// clang-format on

typedef struct TextSpan {
  const char *start;
  size_t length;
} TextSpan;

// Removes and returns what comes before `separator`. After the last piece, `rest->start` is NULL.
static TextSpan span_split(TextSpan *rest, char separator) {
  const char *end = memchr(rest->start, separator, rest->length);
  TextSpan piece = {rest->start, end ? (size_t)(end - rest->start) : rest->length};
  *rest = end ? (TextSpan){end + 1, rest->length - piece.length - 1} : (TextSpan){NULL, 0};
  return piece;
}

static TextSpan span_of(const char *text) { return (TextSpan){text, strlen(text)}; }

static bool span_equal(TextSpan a, TextSpan b) {
  return a.length == b.length && memcmp(a.start, b.start, a.length) == 0;
}

// -1 if the option has no such word.
static int word_position(const OptionInfo *info, TextSpan word) {
  TextSpan words = span_of(info->words);
  for (int position = 0; words.start; position++) {
    if (span_equal(span_split(&words, info->form == FORM_SET ? ',' : '|'), word)) return position;
  }
  return -1;
}

// Not strtod(), whose decimal point is the host's locale's.
static bool store_positive(double *field, TextSpan value) {
  double digits = 0, divisor = 0;
  for (const char *at = value.start; at < value.start + value.length; at++) {
    if (*at == '.' && !divisor) {
      divisor = 1;
    } else if (*at >= '0' && *at <= '9') {
      digits = digits * 10 + (*at - '0');
      divisor *= 10;
    } else {
      return false;
    }
  }
  double number = divisor ? digits / divisor : digits;
  if (number > 0) *field = number;
  return number > 0;
}

static bool store_size(size_t *field, TextSpan value) {
  static const char units[] = "kKmMgG";
  const char *unit = value.length ? strchr(units, value.start[value.length - 1]) : NULL;
  value.length -= unit != NULL;
  double bytes = 0;
  if (!store_positive(&bytes, value)) return false;
  if (unit) bytes *= 1 << (10 * ((unit - units) / 2 + 1));
  bool is_size = bytes >= 1 && bytes < (double)PTRDIFF_MAX;
  if (is_size) *field = (size_t)bytes;
  return is_size;
}

// Changes nothing unless the whole value is good.
static bool store_value(Options *options, const OptionInfo *info, TextSpan value) {
  void *field = (char *)options + info->offset;
  if (info->form == FORM_FLAG) {
    if (value.start) return false;
    *(bool *)field = true;
    return true;
  }
  if (info->form == FORM_MODE && !value.start) {
    *(unsigned *)field = 1;
    return true;
  }
  if (!value.start) return false;
  if (info->form == FORM_TEXT) {
    if (value.length == 0 || value.length >= sizeof(OptionText)) return false;
    *(char *)append_bytes(field, value.start, value.length) = 0;
    return true;
  }
  if (info->form == FORM_SECONDS) return store_positive(field, value);
  if (info->form == FORM_SIZE) return store_size(field, value);
  if (info->form == FORM_CHOICE || info->form == FORM_MODE) {
    int position = word_position(info, value);
    if (position < 0) return false;
    *(unsigned *)field = (unsigned)position + (info->form == FORM_MODE);
    return true;
  }
  unsigned bits = 0;
  while (value.start) {
    int position = word_position(info, span_split(&value, ','));
    if (position < 0) return false;
    bits |= 1U << position;
  }
  *(unsigned *)field |= bits;
  return true;
}

OptionStatus options_apply(Options *options, const char *word, size_t length) {
  TextSpan value = {word, length};
  TextSpan name = span_split(&value, '=');
  for (const OptionInfo *info = option_table; info < option_table + COUNT_OF(option_table);
       info++) {
    if (!span_equal(name, span_of(info->name))) continue;
    return store_value(options, info, value) ? OPTION_ACCEPTED : OPTION_BAD_VALUE;
  }
  return OPTION_UNKNOWN;
}

OptionFault options_apply_until_fault(Options *options, const char *words) {
  static const char spaces[] = " \t\n";
  for (size_t length; *(words += strspn(words, spaces)); words += length) {
    length = strcspn(words, spaces);
    OptionStatus status = options_apply(options, words, length);
    if (status != OPTION_ACCEPTED) return (OptionFault){status, words, length};
  }
  return (OptionFault){.status = OPTION_ACCEPTED};
}

const char *options_environment(void) {
  const char *words = process_trusted_variable("APOLUNE_OPTIONS");
  return words ? words : "";
}

OptionFault options_apply_environment(Options *options) {
  OptionFault first = options_apply_until_fault(options, options_environment());
  for (OptionFault fault = first; fault.status != OPTION_ACCEPTED;) {
    fault = options_apply_until_fault(options, fault.word + fault.length);
  }
  return first;
}

void options_print_help(FILE *out) {
  for (const OptionInfo *info = option_table; info < option_table + COUNT_OF(option_table);
       info++) {
    if (info->form == FORM_MODE) {
      fprintf(out, "  %s[=%s]\n", info->name, info->words);
    } else {
      fprintf(out, "  %s%s%s\n", info->name, info->form == FORM_FLAG ? "" : "=", info->words);
    }
    fprintf(out, "            %s\n", info->help);
  }
}
