// Shows with few system calls that the places where `require` looks first are empty. Most lie in
// folders that do not exist, and one look at such a folder answers for every file in it. What is
// learnt holds only for one check: the program may make the folder before its next `require`.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct Absences {
  bool serves_many_modules;  // so it pays to find the outermost folder that is missing
  size_t size_bytes;
  char folders[PATH_MAX];  // those found missing, each with a zero byte
} Absences;

typedef enum { NOT_ABSENT, NEWLY_ABSENT, KNOWN_ABSENT } Absence;

static inline void absences_start(Absences *absences, bool serves_many_modules) {
  absences->serves_many_modules = serves_many_modules;
  absences->size_bytes = 0;
}

// Whether there is no file at `path`. If the answer is NEWLY_ABSENT, `path` is cut down to what was
// found missing, which may be a folder. `expected` is a file that probably exists, or "", and is
// taken to be there without a look. So is a file that cannot be looked at.
Absence absences_prove(Absences *absences, char *path, const char *expected);
