// For unloading_test.sh: loads a plug-in, runs it and unloads it, many times, and says what is
// left. Usage: plugin_host PLUGIN SCRIPT ENDING
#include <dirent.h>
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// The C library keeps threads' stacks and small blocks for reuse, and needs a while to settle.
enum { SETTLING_ROUNDS = 4, ROUNDS = 12 };
enum { TOLERATED_MAPPED_BYTES = 1 << 20, TOLERATED_MALLOC_BYTES = 16 << 10 };

typedef struct Holdings {
  long mapped_bytes;
  long malloc_bytes;
  int mapped_file_count;
  int descriptor_count;
  pthread_key_t free_key;
} Holdings;

static int entry_count(const char *path) {
  DIR *folder = opendir(path);
  int count = 0;
  for (const struct dirent *entry; folder && (entry = readdir(folder));) {
    count += entry->d_name[0] != '.';
  }
  if (folder) closedir(folder);
  return count;
}

static int mapped_file_count(void) {
  FILE *maps = fopen("/proc/self/maps", "re");
  int count = 0;
  for (char line[1024]; maps && fgets(line, sizeof line, maps);) count += strchr(line, '/') != NULL;
  if (maps) fclose(maps);
  return count;
}

static Holdings measure(void) {
  char line[128];
  FILE *file = fopen("/proc/self/statm", "re");
  if (!file || !fgets(line, sizeof line, file)) abort();
  fclose(file);
  Holdings now = {strtol(line, NULL, 10) * getpagesize(), (long)mallinfo2().uordblks,
                  mapped_file_count(), entry_count("/proc/self/fd")};
  pthread_key_create(&now.free_key, NULL);
  pthread_key_delete(now.free_key);
  return now;
}

static bool has_grown(Holdings before, Holdings after) {
  return after.mapped_bytes > before.mapped_bytes + TOLERATED_MAPPED_BYTES ||
         after.malloc_bytes > before.malloc_bytes + TOLERATED_MALLOC_BYTES ||
         after.mapped_file_count != before.mapped_file_count ||
         after.descriptor_count != before.descriptor_count || after.free_key != before.free_key;
}

static const char *outcome(char **words) {
  Holdings settled = {0};
  for (int round = 0; round < ROUNDS; round++) {
    if (round == SETTLING_ROUNDS) settled = measure();
    void *plugin = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
    if (!plugin) return dlerror();
    ((void (*)(const char *, const char *))dlsym(plugin, "plugin_run"))(words[2], words[3]);
    dlclose(plugin);
    if (dlopen(words[1], RTLD_NOW | RTLD_NOLOAD)) return "still loaded";
    if (entry_count("/proc/self/task") != 1) return "a thread is left";
  }
  // A handler that was left behind would crash this, or the exit.
  if (fork() == 0) _exit(0);
  int status;
  if (wait(&status) < 0 || status) return "fork failed";
  return has_grown(settled, measure()) ? "unloaded, with memory left" : "unloaded";
}

int main(int count, char **words) { return count != 4 || puts(outcome(words)) < 0; }
