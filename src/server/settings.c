#include "server/settings.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "apolune.h"
#include "base/build_identity.h"
#include "platform/commands/command_line.h"
#include "remote/protocol.h"

typedef enum { LISTEN, METRICS, USER, FILE_NAME, SIZE, COUNT, HELP, VERSION } Form;

typedef struct SettingInfo {
  const char *name;
  const char *value;  // as --help shows it; NULL if it takes none
  Form form;
  size_t offset;        // in Settings, for a FILE_NAME, SIZE or COUNT
  const char *initial;  // or NULL
  const char *help;
} SettingInfo;

#define AT(field) offsetof(Settings, field)

// clang-format off
static const SettingInfo setting_table[] = {
  {"listen", "ADDRESS", LISTEN, 0, NULL, "unix:PATH, or HOST:PORT for TLS; may be repeated"},
  {"metrics", "HOST:PORT", METRICS, 0, NULL, "serve /metrics and /health there, over HTTP"},
  {"allow-user", "USER", USER, 0, NULL,
   "admit only these users to Unix sockets, not the server's own and root; may be repeated"},
  {"tls-ca", "FILE", FILE_NAME, AT(tls_ca), NULL, "the authorities that sign clients"},
  {"tls-certificate", "FILE", FILE_NAME, AT(tls_certificate), NULL, "the server's chain"},
  {"tls-key", "FILE", FILE_NAME, AT(tls_key), NULL, "its private key"},
  {"cache-file", "FILE", FILE_NAME, AT(cache_file), NULL,
   "load the code cache at the start, and save it at a clean stop"},
  {"cache-limit", "SIZE", SIZE, AT(cache_limit_bytes), "256M", "of the code cache"},
  {"memory-limit", "SIZE", SIZE, AT(memory_limit_bytes), "1G", "of all sessions together"},
  {"session-memory-limit", "SIZE", SIZE, AT(session_memory_limit_bytes), "32M", "of each session"},
  {"scratch-limit", "SIZE", SIZE, AT(scratch_limit_bytes), "256M", "of each compilation"},
  {"compile-timeout", "MILLISECONDS", COUNT, AT(compile_limit_milliseconds), "10000",
   "end a session whose job takes this much processor time"},
  {"session-limit", "COUNT", COUNT, AT(session_limit), "1000", "sessions at once"},
  {"threads", "COUNT", COUNT, AT(thread_count), NULL, "compile threads (one for each processor)"},
  {"idle-timeout", "SECONDS", COUNT, AT(idle_seconds), "300", "end a session this long unused"},
  {"help", NULL, HELP, 0, NULL, "print this"},
  {"version", NULL, VERSION, 0, NULL, "print the version, the protocol and the build"},
};
// clang-format on

static NORETURN void print_help(void) {
  puts("usage: apolune-jitserver --listen ADDRESS [OPTION]...");
  for (const SettingInfo *info = setting_table; info < setting_table + COUNT_OF(setting_table);
       info++) {
    printf("  --%s %s\n            %s", info->name, info->value ? info->value : "", info->help);
    if (info->initial) printf(" (%s)", info->initial);
    putchar('\n');
  }
  exit(0);
}

static bool read_number(const char *text, const char *units, size_t *number) {
  char *end;
  *number = strtoull(text, &end, 10);
  const char *unit = *end ? strchr(units, *end) : NULL;
  int shift = unit ? 10 * (int)(unit - units + 1) : 0;
  if (!isdigit((unsigned char)*text) || end[unit != NULL]) return false;
  if (*number > (*units ? (size_t)1 << (48 - shift) : INT32_MAX)) return false;
  *number <<= shift;
  return *number > 0;
}

static bool apply(Settings *settings, const SettingInfo *info, const char *value) {
  void *field = (char *)settings + info->offset;
  switch (info->form) {
    case LISTEN:
      if (settings->listen_count == LISTENER_LIMIT) return false;
      return address_parse(value, &settings->listen[settings->listen_count++]);
    case METRICS: return address_parse(value, &settings->metrics) && !settings->metrics.is_unix;
    case USER: {
      uid_t user = address_find_user(value);
      if (user == (uid_t)-1 || settings->allowed_user_count == ALLOWED_USER_LIMIT) return false;
      settings->allowed_users[settings->allowed_user_count++] = user;
      return true;
    }
    case FILE_NAME: *(const char **)field = value; return true;
    case SIZE: return read_number(value, "KMG", field);
    case COUNT: return read_number(value, "", field);
    case HELP: print_help();
    case VERSION:
      printf("apolune-jitserver %s, protocol %d, build %016" PRIx64 "\n", APOLUNE_VERSION,
             PROTOCOL_VERSION, build_identity);
      exit(0);
  }
  return false;
}

void settings_read(Settings *settings, int count, char **arguments) {
  *settings = (Settings){.thread_count = (size_t)sysconf(_SC_NPROCESSORS_ONLN)};
  struct option options[COUNT_OF(setting_table) + 1] = {0};
  for (size_t i = 0; i < COUNT_OF(setting_table); i++) {
    const SettingInfo *info = &setting_table[i];
    options[i] =
        (struct option){info->name, info->value ? required_argument : no_argument, NULL, (int)i};
    if (info->initial) apply(settings, info, info->initial);
  }
  for (int index; (index = getopt_long(count, arguments, "", options, NULL)) != -1;) {
    if (index == '?') exit(1);
    if (!apply(settings, &setting_table[index], optarg)) {
      errx(1, "bad value '%s' for --%s", optarg, setting_table[index].name);
    }
  }
  if (optind < count) errx(1, "unexpected argument '%s'", arguments[optind]);
  if (!settings->listen_count) errx(1, "--listen is required; see --help");
  for (size_t i = 0; i < settings->listen_count; i++) {
    if (settings->listen[i].is_unix) continue;
    if (settings->tls_ca && settings->tls_certificate && settings->tls_key) continue;
    errx(1, "a TCP address needs --tls-ca, --tls-certificate and --tls-key");
  }
  if (!settings->allowed_user_count) {
    settings->allowed_users[settings->allowed_user_count++] = geteuid();
    settings->allowed_users[settings->allowed_user_count++] = 0;
  }
}
