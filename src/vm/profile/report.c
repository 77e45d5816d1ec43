#include "vm/profile/report.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/dialect.h"

// ---- Stacks ----

static void print_function(const ProfileFunction *function, FILE *out) {
  const char *name = profile_function_name(function);
  fprintf(out, "%s%s%s", name, *name ? " " : "", function->position.text);
}

static void print_frames(const ProfileStack *stack, FILE *out) {
  if (stack->caller) {
    print_frames(stack->caller, out);
    fputc(';', out);
  }
  print_function(stack->function, out);
}

void profile_print_stacks(const Profile *profile, FILE *out) {
  for (int i = 0; i < profile->stacks.count; i++) {
    const ProfileStack *stack = profile->stacks.items[i];
    if (!stack->weight) continue;
    print_frames(stack, out);
    fprintf(out, " %" PRIu64 "\n", stack->weight);
  }
}

// ---- Top lists ----

enum { TOP_COUNT = 20 };

typedef struct Rank {
  Weight weight;
  Weight tie_breaker;
  const void *item;
} Rank;

// The highest ranks so far, in order. The profile itself is not sorted, since other threads may go
// on adding to it after a report at exit.
typedef struct Top {
  Rank ranks[TOP_COUNT + 1];
  int count;
} Top;

static bool outranks(Rank a, Rank b) {
  return a.weight != b.weight ? a.weight > b.weight : a.tie_breaker > b.tie_breaker;
}

static void offer(Top *top, Rank rank) {
  int place = top->count;
  for (; place > 0 && outranks(rank, top->ranks[place - 1]); place--) {
    top->ranks[place] = top->ranks[place - 1];
  }
  top->ranks[place] = rank;
  top->count = MINIMUM(top->count + 1, TOP_COUNT);
}

static double share(Weight part, const Profile *profile) {
  return 100.0 * (double)part / (double)profile->weight;
}

static void print_top_functions(const Profile *profile, FILE *out) {
  Top top = {0};
  for (int i = 0; i < profile->functions.count; i++) {
    const ProfileFunction *function = profile->functions.items[i];
    offer(&top, (Rank){function->self, function->total, function});
  }
  fputs("    self  compiled     total  function\n", out);
  for (int i = 0; i < top.count; i++) {
    const ProfileFunction *function = top.ranks[i].item;
    fprintf(out, "  %5.1f%%    %5.1f%%    %5.1f%%  ", share(function->self, profile),
            share(function->compiled, profile), share(function->total, profile));
    print_function(function, out);
    fputc('\n', out);
  }
}

static void print_top_lines(const Profile *profile, FILE *out) {
  Top top = {0};
  for (int i = 0; i < profile->lines.count; i++) {
    const ProfileLine *line = profile->lines.items[i];
    if (line->self) offer(&top, (Rank){line->self, 0, line});
  }
  if (top.count) fputs("\n    self      in C  line\n", out);
  for (int i = 0; i < top.count; i++) {
    const ProfileLine *line = top.ranks[i].item;
    const char *name = profile_function_name(line->function);
    fprintf(out, "  %5.1f%%    %5.1f%%  %s%s%s\n", share(line->self, profile),
            share(line->in_c, profile), line->position.text, *name ? " in " : "", name);
  }
}

// ---- Reports ----

// The line is left open.
static void print_heading(const Profile *profile, FILE *out) {
  if (!profile->weight) return (void)fputs("profile: no samples", out);
  const char *unit = profile->kind == PROFILE_ALLOCATIONS ? "bytes allocated"
                     : profile->kind == PROFILE_CPU       ? "samples of CPU time"
                                                          : "samples";
  fprintf(out, "profile: %" PRIu64 " %s", profile->weight, unit);
}

static void print_lists(const Profile *profile, FILE *out) {
  if (!profile->weight) return;
  print_top_functions(profile, out);
  print_top_lines(profile, out);
}

void profile_print_summary(const Profile *profile, FILE *out) {
  print_heading(profile, out);
  fputc('\n', out);
  print_lists(profile, out);
}

// False, with errno set, if the file is not complete.
static bool write_stacks(const Profile *profile, const char *path) {
  int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (file < 0) return false;
  FILE *out = fdopen(file, "w");
  if (!out) {
    close(file);
    return false;
  }
  profile_print_stacks(profile, out);
  bool has_failed = ferror(out);
  return fclose(out) == 0 && !has_failed;
}

void profile_report(const Profile *profile) {
  if (!profile->weight) return profile_print_summary(profile, stderr);
  char path[32];
  snprintf(path, sizeof path, "apolune" DIALECT_SUFFIX "-%d.folded", (int)getpid());
  const char *failure = write_stacks(profile, path) ? NULL : strerror(errno);
  print_heading(profile, stderr);
  if (failure) {
    fprintf(stderr, "; cannot write %s: %s\n", path, failure);
  } else {
    fprintf(stderr, "; stacks in %s\n", path);
  }
  print_lists(profile, stderr);
}
