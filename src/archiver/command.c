// Reads the words of `apolune-archive`, and runs the phases of a build in order.
#include "archiver/command.h"

#include <stdlib.h>
#include <time.h>

#include "apolune.h"
#include "archive/use.h"
#include "archiver/compiling.h"
#include "archiver/explaining.h"
#include "archiver/gathering.h"
#include "archiver/initialising.h"
#include "archiver/listing.h"
#include "archiver/needs.h"
#include "archiver/training.h"
#include "archiver/writing.h"
#include "model/runtime.h"
#include "platform/commands/command_line.h"
#include "platform/commands/resources.h"

enum { THREAD_LIMIT = 1024 };

static const char usage[] =
    "usage: " PROGRAM
    " create -o FILE [OPTION]... [MODULE]... [--train COMMAND...]\n"
    "       " PROGRAM
    " bundle -o FILE [OPTION]... MAIN.lua [MODULE]... [--train COMMAND...]\n"
    "       " PROGRAM
    " inspect FILE\n"
    "       " PROGRAM
    " verify FILE\n"
    "Modules are found along LUA_PATH. The options of create and bundle:\n"
    "  -o, --output FILE    the file to write\n"
    "  -j, --dump-with-parallelism N\n"
    "                       compile on N threads; one for each core if not given\n"
    "  --init MODULE        run it now, and start every state with what it leaves\n"
    "  --sandbox-modules NAMES\n"
    "                       run those in the sandbox, and only for sandboxes that allow NAMES\n"
    "  --luajit-modules     run those with that option, and only for processes that have it\n"
    "  --list FILE          take the modules named in FILE, one to a line\n"
    "  --folder FOLDER      take every module under FOLDER\n"
    "  --train COMMAND...   run the rest of the line, and take the modules that it requires\n"
    "  --warm               also store that run's machine code and feedback\n"
    "  --code FILE          store those that a run with --archive-record-code left in FILE\n"
    "  -q, --quiet          do not report the phases\n"
    "A bundle is one executable. It also takes C modules, from LUA_CPATH, and what its modules\n"
    "require by constant names. A MODULE such as 'pl.*' means all that start so. Its own options:\n"
    "  --exclude NAMES      leave those to be found when it runs, such as moonscript,pl.*\n"
    "  --no-sources         store only bytecode, with its line numbers and names\n";

typedef struct BuildRequest {
  Build build;
  char *const *training;
  bool wants_code;
  bool is_quiet;
} BuildRequest;

static bool read_thread_count(Build *build, const char *text) {
  char *end;
  long count = strtol(text, &end, 10);
  build->thread_count = (size_t)count;
  return (!*end && count >= 1 && count <= THREAD_LIMIT) ||
         complain("the number of threads must be from 1 to %d, not '%s'", THREAD_LIMIT, text);
}

static void read_operand(Build *build, const char *word) {
  size_t length = strlen(word);
  if (build->is_bundle && !build->bundle.main_script) {
    build->bundle.main_script = word;
    listing_add(build, ARCHIVE_MAIN_SCRIPT, word);
  } else if (build->is_bundle && length > 2 && strcmp(word + length - 2, ".*") == 0) {
    buffer_add(&build->bundle.prefixes, word, length - 1);
    buffer_add_text(&build->bundle.prefixes, "");
  } else {
    listing_add(build, word, NULL);
  }
}

static void exclude(BundlePlan *bundle, const char *names) {
  char *earlier = bundle->excluded;
  bundle->excluded = text_format("%s %s", earlier ? earlier : "", names);
  free(earlier);
}

static bool check_request(const BuildRequest *request) {
  const Build *build = &request->build;
  if (!build->output) return complain("%s needs -o FILE", build->is_bundle ? "bundle" : "create");
  if (build->is_bundle && !build->bundle.main_script) return complain("bundle needs a main script");
  if (!build->is_bundle && (build->bundle.excluded || build->bundle.omits_sources)) {
    return complain("--exclude and --no-sources are only for a bundle");
  }
  if (request->training && !*request->training) return complain("--train needs a command");
  return !request->wants_code || request->training || complain("--warm needs --train");
}

// Modules are listed in the order of the words. A list that cannot be read does not hide the next.
static bool read_request(BuildRequest *request, int word_count, char **words) {
  enum { OPERAND = 1 };
  static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                          {"dump-with-parallelism", required_argument, NULL, 'j'},
                                          {"init", required_argument, NULL, 'i'},
                                          {"sandbox-modules", required_argument, NULL, 's'},
                                          {"luajit-modules", no_argument, NULL, 'm'},
                                          {"list", required_argument, NULL, 'l'},
                                          {"folder", required_argument, NULL, 'f'},
                                          {"train", no_argument, NULL, 't'},
                                          {"warm", no_argument, NULL, 'w'},
                                          {"code", required_argument, NULL, 'c'},
                                          {"quiet", no_argument, NULL, 'q'},
                                          {"exclude", required_argument, NULL, 'x'},
                                          {"no-sources", no_argument, NULL, 'n'},
                                          {0}};
  Build *build = &request->build;
  bool is_good = true;
  optind = 2;
  for (int option; !request->training &&
                   (option = getopt_long(word_count, words, "-o:j:q", options, NULL)) != -1;) {
    switch (option) {
      case OPERAND: read_operand(build, optarg); break;
      case 'o': build->output = optarg; break;
      case 'j': is_good &= read_thread_count(build, optarg); break;
      case 'i': listing_add_init(build, optarg); break;
      case 's': build->sandbox_modules = optarg; break;
      case 'm': runtime.options.luajit_modules = true; break;
      case 'l': is_good &= listing_add_list(build, optarg, optarg); break;
      case 'f': is_good &= listing_add_folder(build, optarg); break;
      case 't': request->training = words + optind; break;
      case 'w': request->wants_code = true; break;
      case 'c': is_good &= training_add_code(build, optarg); break;
      case 'q': request->is_quiet = true; break;
      case 'x': exclude(&build->bundle, optarg); break;
      case 'n': build->bundle.omits_sources = true; break;
      default: fputs(usage, stderr); return false;
    }
  }
  while (!request->training && optind < word_count) read_operand(build, words[optind++]);
  if (!check_request(request)) return false;
  if (is_good && request->training)
    is_good = training_run(build, request->training, request->wants_code);
  return is_good && (build_count(build) || complain("no modules were given"));
}

// It allocates nothing. The last lap ends when the archive is already in place, and a lack of
// memory must not then turn the build into a failure.
typedef struct Stopwatch {
  double lap_start_ms;
  char report[512];
} Stopwatch;

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// Passes on the outcome of the phase that has just ended.
static bool lap(Stopwatch *stopwatch, const char *phase, bool has_succeeded) {
  double now = now_ms();
  size_t length = strlen(stopwatch->report);
  snprintf(stopwatch->report + length, sizeof stopwatch->report - length, "%-10s %9.1f ms\n", phase,
           now - stopwatch->lap_start_ms);
  stopwatch->lap_start_ms = now;
  return has_succeeded;
}

static bool run_phases(BuildRequest *request, Stopwatch *stopwatch) {
  Build *build = &request->build;
  Initialisation state;
  initialisation_open(&state, build);
  listing_sort(build);
  uint64_t size_bytes = 0;
  bool is_built = lap(stopwatch, "list", writing_start(build)) &&
                  lap(stopwatch, "compile", compile_all(build)) &&
                  lap(stopwatch, "initialise", initialisation_run(&state, build)) &&
                  lap(stopwatch, "take in", initialisation_take_modules(&state, build)) &&
                  lap(stopwatch, "copy heap", initialisation_capture(&state, build)) &&
                  (!build->is_bundle || lap(stopwatch, "gather", gather(build, &state))) &&
                  lap(stopwatch, "write", (size_bytes = writing_finish(build)) != 0);
  if (is_built && !request->is_quiet) {
    fputs(stopwatch->report, stdout);
    printf("%s: %zu modules, %llu bytes, %zu thread%s\n", build->output, build_count(build),
           (unsigned long long)size_bytes, build->thread_count,
           build->thread_count == 1 ? "" : "s");
  }
  if (is_built && build->is_bundle)
    needs_report(&build->bundle.needs, build->output, request->is_quiet);
  initialisation_close(&state);
  return is_built;
}

static bool create(bool is_bundle, int word_count, char **words) {
  // The init modules must meet no other archive, and must run alike every time.
  runtime.options = (Options){.jit = JIT_OFF};
  runtime.command.has_set_options = true;
  Stopwatch stopwatch = {.lap_start_ms = now_ms()};
  BuildRequest request = {
      .build = {.is_bundle = is_bundle, .thread_count = resources_core_count()}};
  bool is_built = read_request(&request, word_count, words);
  is_built = is_built && run_phases(&request, &stopwatch);
  build_free(&request.build);
  return is_built;
}

static bool run(int word_count, char **words) {
  const char *verb = word_count > 1 ? words[1] : "";
  if (strcmp(verb, "create") == 0) return create(false, word_count, words);
  if (strcmp(verb, "bundle") == 0) return create(true, word_count, words);
  if (strcmp(verb, "inspect") == 0 && word_count == 3) return explain_contents(words[2]);
  if (strcmp(verb, "verify") == 0 && word_count == 3) return explain_soundness(words[2]);
  if (strcmp(verb, "--version") == 0) return puts(PROGRAM " " APOLUNE_VERSION) >= 0;
  bool wants_help = strcmp(verb, "--help") == 0;
  fputs(usage, wants_help ? stdout : stderr);
  return wants_help;
}

int archiver_main(int word_count, char **words) {
  return run(word_count, words) ? EXIT_SUCCESS : EXIT_FAILURE;
}
