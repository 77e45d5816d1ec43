// For unloading_test.sh: one thread unloads a plug-in while another is in the middle of fork().
// Usage: forking_plugin_host PLUGIN SCRIPT
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 30, UNLOADING_MICROSECONDS = 200 * 1000 };

static void *plugin;
static pthread_t unloader;

static void *unload(void *unused) {
  dlclose(plugin);
  return unused;
}

// This is older than the plug-in's handler, and so runs just after it.
static void start_unloading(void) {
  pthread_create(&unloader, NULL, unload, NULL);
  usleep(UNLOADING_MICROSECONDS);
}

static void *do_nothing(void *unused) { return unused; }

int main(int count, char **words) {
  alarm(PATIENCE_SECONDS);
  // The C library guards its list of handlers only in a process that has had threads.
  pthread_create(&unloader, NULL, do_nothing, NULL);
  pthread_join(unloader, NULL);
  pthread_atfork(start_unloading, NULL, NULL);
  if (count != 3 || !(plugin = dlopen(words[1], RTLD_NOW))) return 1;
  ((void (*)(const char *, const char *))dlsym(plugin, "plugin_run"))(words[2], "closed");
  if (fork() == 0) _exit(0);
  int status;
  if (wait(&status) < 0 || status) return 1;
  pthread_join(unloader, NULL);
  return puts(dlopen(words[1], RTLD_NOW | RTLD_NOLOAD) ? "still loaded" : "unloaded") < 0;
}
