#include "adapter/program.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/options.h"
#include "debugger/utf8.h"
#include "platform/commands/command_line.h"
#include "platform/commands/executables.h"

extern char **environ;

enum { READ_END, WRITE_END };
enum { LONGEST_CHARACTER_BYTES = 4, PIECE_BYTES = 64 << 10, PIECES_AT_ONCE = 16 };

typedef struct Stream {
  const char *category;
  int ends[2];
  char unfinished[LONGEST_CHARACTER_BYTES];  // a character of which only the start has come
  size_t unfinished_bytes;
} Stream;

static Stream streams[] = {{"stdout", {-1, -1}}, {"stderr", {-1, -1}}};
static int child_signals[2] = {-1, -1};  // a pipe, which gets a byte for each SIGCHLD
static const char FOLDER_TEMPLATE[] = "/tmp/apolune-dap-XXXXXX";
static char folder[sizeof FOLDER_TEMPLATE];
static char socket_path[sizeof folder + sizeof "/socket"];
static pid_t process;  // 0 unless it is running
static int exit_code;

const char *program_socket(void) { return socket_path; }
bool program_is_running(void) { return process; }
int program_exit_code(void) { return exit_code; }

static void open_pipe(int ends[static 2], int read_flags) {
  if (pipe(ends) != 0) err(EXIT_FAILURE, "cannot make a pipe");
  fcntl(ends[READ_END], F_SETFD, FD_CLOEXEC);
  fcntl(ends[WRITE_END], F_SETFD, FD_CLOEXEC);
  fcntl(ends[READ_END], F_SETFL, read_flags);
}

static void close_end(int *end) {
  close(*end);
  *end = -1;
}

// ---- Output ----

static size_t unfinished_tail_bytes(const char *bytes, size_t length) {
  for (size_t tail = 1; tail < LONGEST_CHARACTER_BYTES && tail <= length; tail++) {
    if (utf8_sequence_bytes(bytes + length - tail, tail) > tail) return tail;
  }
  return 0;
}

// Returns whether there may be more to read.
static bool forward_piece(Stream *stream) {
  static char piece[PIECE_BYTES + LONGEST_CHARACTER_BYTES];
  if (stream->ends[READ_END] < 0) return false;
  size_t length = stream->unfinished_bytes;
  memcpy(piece, stream->unfinished, length);
  ssize_t count = read(stream->ends[READ_END], piece + length, PIECE_BYTES);
  if (count < 0) return false;
  if (count == 0) close_end(&stream->ends[READ_END]);
  length += (size_t)count;
  stream->unfinished_bytes = count ? unfinished_tail_bytes(piece, length) : 0;
  length -= stream->unfinished_bytes;
  memcpy(stream->unfinished, piece + length, stream->unfinished_bytes);
  if (length) client_show(stream->category, text_of_bytes(piece, length));
  return count;
}

void program_prepare_wait(struct pollfd waits[static PROGRAM_WAIT_COUNT]) {
  waits[0] = (struct pollfd){streams[0].ends[READ_END], POLLIN};
  waits[1] = (struct pollfd){streams[1].ends[READ_END], POLLIN};
  waits[2] = (struct pollfd){child_signals[READ_END], POLLIN};
}

// ---- Ending ----

static void note_child(int signal_number) {
  (void)signal_number;
  int saved_errno = errno;
  ssize_t count = write(child_signals[WRITE_END], "", 1);
  (void)count;
  errno = saved_errno;
}

static void reap(int flags) {
  int status;
  if (!process || waitpid(process, &status, flags) != process) return;
  exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  process = 0;
}

// A program that writes without end must not keep the client's requests waiting.
void program_catch_up(void) {
  if (child_signals[READ_END] < 0) return;
  for (char byte; read(child_signals[READ_END], &byte, 1) > 0;) continue;
  reap(WNOHANG);
  for (size_t i = 0; i < COUNT_OF(streams); i++) {
    for (int count = 0; count < PIECES_AT_ONCE && forward_piece(&streams[i]); count++) continue;
  }
}

// It may have left the group that it started in.
void program_signal(int signal_number) {
  if (process) kill(getpgid(process) == process ? -process : process, signal_number);
}

void program_kill(void) {
  program_signal(SIGKILL);
  reap(0);
}

void program_let_go(void) {
  if (!*socket_path) return;
  unlink(socket_path);
  rmdir(folder);
  *socket_path = 0;
}

// ---- The keeper ----

static NORETURN void keep_pipes(int lifeline) {
  setsid();
  for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++) close(standard);
  char piece[PIPE_BUF];
  while (read(lifeline, piece, 1) < 0 && errno == EINTR) continue;
  program_let_go();
  struct pollfd waits[PROGRAM_WAIT_COUNT];
  program_prepare_wait(waits);
  while ((waits[0].fd >= 0 || waits[1].fd >= 0) && poll(waits, COUNT_OF(streams), -1) >= 0) {
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
      if (waits[i].revents && read(waits[i].fd, piece, sizeof piece) == 0) waits[i].fd = -1;
    }
  }
  _exit(EXIT_SUCCESS);
}

// A program would die of SIGPIPE at its next `print` once the adapter had gone, however that went.
// So a process of ours holds the pipes too. It sleeps for as long as we live, and then drains them.
static void start_keeper(void) {
  int lifeline[2];
  open_pipe(lifeline, 0);
  if (fork() == 0) {
    close(lifeline[WRITE_END]);
    keep_pipes(lifeline[READ_END]);
  }
  close(lifeline[READ_END]);
}

// ---- Launching. Each step that returns false has refused the request. ----

static bool append_words(const Request *request, const char *name, json_t *words) {
  json_t *list = json_object_get(request->arguments, name), *word;
  bool is_valid = !list || json_is_null(list) || json_is_array(list);
  size_t index;
  json_array_foreach(list, index, word) {
    is_valid &= json_is_string(word);
    json_array_append(words, word);
  }
  return is_valid || client_refuse(request, "`%s` must be a list of strings", name);
}

// A bare name means one of our own commands if there is such, and otherwise one on the PATH.
static json_t *find_command(const char *name) {
  char path[2 * PATH_MAX];
  if (strchr(name, '/') || !realpath(executable_own_path, path)) return json_string(name);
  snprintf(strrchr(path, '/') + 1, PATH_MAX, "%s", name);
  return json_string_nocheck(access(path, X_OK) == 0 ? path : name);
}

static bool list_words(const Request *request, json_t *words) {
  const char *command = member_text(request->arguments, "runtimeExecutable");
  const char *program = member_text(request->arguments, "program");
  if (!program && !command) return client_refuse(request, "`program` must name a file");
  if (program && access(program, R_OK) != 0) {
    return client_refuse(request, "cannot read %s: %s", program, strerror(errno));
  }
  json_array_append_new(words, find_command(command ? command : "apolune"));
  if (!append_words(request, "runtimeArgs", words)) return false;
  if (program) json_array_append_new(words, json_sprintf(*program == '-' ? "./%s" : "%s", program));
  return append_words(request, "args", words);
}

// The adapter launches only once, so its own folder and environment can serve as the program's.
static bool set_surroundings(const Request *request) {
  const char *working_folder = member_text(request->arguments, "cwd"), *name;
  if (working_folder && *working_folder && chdir(working_folder) != 0) {
    return client_refuse(request, "cannot go to %s: %s", working_folder, strerror(errno));
  }
  json_t *variables = json_object_get(request->arguments, "env"), *value;
  json_object_foreach(variables, name, value) {
    bool is_set = json_is_string(value) ? setenv(name, json_string_value(value), true) == 0
                                        : json_is_null(value) && unsetenv(name) == 0;
    if (!is_set) return client_refuse(request, "`env` cannot give %s that value", name);
  }
  return true;
}

// Through the environment, the options reach a host or a wrapper too, and `arg` stays as it would
// be.
static bool ask_for_agent(const Request *request, const char *other_options) {
  memcpy(folder, FOLDER_TEMPLATE, sizeof folder);
  if (!mkdtemp(folder)) return client_refuse(request, "%s: %s", folder, strerror(errno));
  snprintf(socket_path, sizeof socket_path, "%s/socket", folder);
  static const char format[] = "%s --debug-socket=%s --debug-wait";
  size_t size_bytes = strlen(other_options) + sizeof socket_path + sizeof format;
  char *options = must_have(malloc(size_bytes));
  snprintf(options, size_bytes, format, other_options, socket_path);
  setenv("APOLUNE_OPTIONS", options, true);
  free(options);
  return true;
}

// Returns 0 or an errno.
static int spawn(const char *command, const json_t *words) {
  char **list = must_have(calloc(json_array_size(words) + 1, sizeof *list));
  for (size_t i = 0; i < json_array_size(words); i++) {
    list[i] = (char *)json_string_value(json_array_get(words, i));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, streams[0].ends[WRITE_END], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, streams[1].ends[WRITE_END], STDERR_FILENO);
  sigset_t ignored_here;
  sigemptyset(&ignored_here);
  sigaddset(&ignored_here, SIGPIPE);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &ignored_here);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  int error = posix_spawnp(&process, command, &actions, &attributes, list, environ);
  if (error) process = 0;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  free(list);
  return error;
}

static bool start(const Request *request, const json_t *words) {
  const char *command = json_string_value(json_array_get(words, 0));
  for (size_t i = 0; i < COUNT_OF(streams); i++) open_pipe(streams[i].ends, O_NONBLOCK);
  int error = spawn(command, words);
  for (size_t i = 0; i < COUNT_OF(streams); i++) {
    close_end(&streams[i].ends[WRITE_END]);
    if (error) close_end(&streams[i].ends[READ_END]);
  }
  if (error) return client_refuse(request, "cannot run %s: %s", command, strerror(error));
  start_keeper();
  open_pipe(child_signals, O_NONBLOCK);
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = note_child, .sa_flags = SA_RESTART}, NULL);
  note_child(SIGCHLD);  // in case it has ended already
  client_send_event(
      "process",
      json_pack("{s:o, s:i, s:b, s:s}", "name", text_of_bytes(command, strlen(command)),
                "systemProcessId", (int)process, "isLocalProcess", true, "startMethod", "launch"));
  return true;
}

static bool start_with_agent(const Request *request, const json_t *words) {
  char *other_options = must_have(strdup(options_environment()));
  bool has_started = ask_for_agent(request, other_options) && start(request, words);
  setenv("APOLUNE_OPTIONS", other_options, true);
  free(other_options);
  if (!has_started) program_let_go();
  return has_started;
}

bool program_launch(const Request *request, bool is_debugged) {
  json_t *words = json_array();
  bool has_started = set_surroundings(request) && list_words(request, words) &&
                     (is_debugged ? start_with_agent : start)(request, words);
  json_decref(words);
  return has_started;
}
