// Prints a profile: as folded stacks, which flame graph tools read, and as a list of the functions
// that took most time.
#include "vm/profile/report.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { TOP_COUNT = 20 };

static void print_function(const ProfileFunction *function, FILE *out) {
  const char *name = function->name.text;
  fprintf(out, "%s%s%s", name, *name ? " " : "", function->position.text);
}

static void print_frames(const ProfileStack *stack, FILE *out) {
  if (stack->caller) {
    print_frames(stack->caller, out);
    fputc(';', out);
  }
  print_function(stack->function, out);
}

// False, with errno set, if the file is not complete.
static bool write_folded(const Profile *profile, const char *path) {
  int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (file < 0) return false;
  FILE *out = fdopen(file, "w");
  if (!out) {
    close(file);
    return false;
  }
  for (int i = 0; i < profile->stacks.count; i++) {
    const ProfileStack *stack = profile->stacks.items[i];
    if (!stack->ticks) continue;
    print_frames(stack, out);
    fprintf(out, " %" PRIu64 "\n", stack->ticks);
  }
  bool has_failed = ferror(out);
  return fclose(out) == 0 && !has_failed;
}

static bool outranks(const ProfileFunction *a, const ProfileFunction *b) {
  if (a->self_ticks != b->self_ticks) return a->self_ticks > b->self_ticks;
  return a->total_ticks > b->total_ticks;
}

// Finds the functions with the most ticks. It does not sort the profile, to which other threads may
// go on adding by index.
static int choose_top(const Profile *profile, const ProfileFunction *top[static TOP_COUNT + 1]) {
  int count = 0;
  for (int i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = profile->functions.items[i];
    int rank = count;
    for (; rank > 0 && outranks(function, top[rank - 1]); rank--) top[rank] = top[rank - 1];
    top[rank] = function;
    count = MINIMUM(count + 1, TOP_COUNT);
  }
  return count;
}

static double percentage(uint64_t part, uint64_t whole) {
  return 100.0 * (double)part / (double)whole;
}

static void print_top(const Profile *profile, FILE *out) {
  const ProfileFunction *top[TOP_COUNT + 1];
  int count = choose_top(profile, top);
  fputs("    self  compiled     total  function\n", out);
  for (int i = 0; i < count; i++) {
    fprintf(out, "  %5.1f%%    %5.1f%%    %5.1f%%  ",
            percentage(top[i]->self_ticks, profile->ticks),
            percentage(top[i]->compiled_ticks, profile->ticks),
            percentage(top[i]->total_ticks, profile->ticks));
    print_function(top[i], out);
    fputc('\n', out);
  }
}

void profile_report(const Profile *profile) {
  if (!profile->ticks) {
    fputs("profile: no samples\n", stderr);
    return;
  }
  char path[32];
  snprintf(path, sizeof path, "apolune-%d.folded", (int)getpid());
  const char *failure = write_folded(profile, path) ? NULL : strerror(errno);
  fprintf(stderr, "profile: %" PRIu64 " samples; ", profile->ticks);
  if (failure) {
    fprintf(stderr, "cannot write %s: %s\n", path, failure);
  } else {
    fprintf(stderr, "stacks in %s\n", path);
  }
  print_top(profile, stderr);
}
