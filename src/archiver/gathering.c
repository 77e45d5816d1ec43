// A module that cannot be taken stays in the list, with its error, until all have been reported. So
// nothing is searched for twice.
#include "archiver/gathering.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "archive/use.h"
#include "archiver/bundle_format.h"
#include "archiver/bundling.h"
#include "archiver/compiling.h"
#include "archiver/listing.h"
#include "archiver/requirements.h"
#include "archiver/training.h"
#include "archiver/writing.h"
#include "lib/allowed_modules.h"

#define FOR_EACH_REQUIREMENT(requirement, requirements) \
  for (size_t position = 0; requirements_next(requirements, &position, &(requirement));)

#define FOR_EACH_NAME(name, names)                      \
  for (const char *name = bytes_of_buffer(names).start; \
       (name) < bytes_of_buffer(names).start + (names)->size_bytes; (name) += strlen(name) + 1)

// ---- Taking ----

static bool is_excluded(const Build *build, const char *name) {
  return build->bundle.excluded && module_list_has(build->bundle.excluded, name);
}

// The first `sorted_count` modules are in order.
static void take(Build *build, size_t sorted_count, const char *name) {
  if (listing_find(build, sorted_count, name) || bundling_is_built_in(name) ||
      is_excluded(build, name))
    return;
  Module *module = listing_add(build, name, NULL);
  compile_module(build, module);
  if (!module->error) writing_add_module(build, module);
}

// Returns whether any module has the prefix.
static bool take_prefix(Build *build, size_t sorted_count, const char *prefix) {
  ByteBuffer names = {0};
  listing_expand_prefix(build->source_templates, prefix, &names);
  listing_expand_prefix(build->native_templates, prefix, &names);
  FOR_EACH_NAME(name, &names) take(build, sorted_count, name);
  bool has_any = names.size_bytes;
  byte_buffer_free(&names);
  return has_any;
}

static bool take_all(Build *build, const Initialisation *initialisation) {
  size_t sorted_count = build_count(build);
  bool is_good = true;
  FOR_EACH_NAME(prefix, &build->bundle.prefixes) {
    if (!take_prefix(build, sorted_count, prefix))
      is_good = complain("no module matches '%s*'", prefix);
  }
  ByteBuffer libraries = {0};
  initialisation_list_libraries(initialisation, &libraries);
  FOR_EACH_NAME(name, &libraries) take(build, sorted_count, name);
  byte_buffer_free(&libraries);

  for (size_t i = 0; i < build_count(build); i++) {
    // The list grows and moves meanwhile.
    ByteBuffer requirements = build_modules(build)[i].requirements;
    Requirement requirement;
    FOR_EACH_REQUIREMENT(requirement, &requirements) {
      if (requirement.kind == REQUIRED_BY_PREFIX) {
        take_prefix(build, sorted_count, requirement.name);
      } else if (requirement.kind != REQUIRED_NEVER && requirement.kind != REQUIRED_ELSEWHERE) {
        take(build, sorted_count, requirement.name);
      }
    }
  }
  listing_sort(build);
  return is_good;
}

// ---- Saying what is lacking ----

static Module *find(const Build *build, const char *name) {
  return listing_find(build, build_count(build), name);
}

static void mark_certain(const Build *build, Module *module) {
  if (!module || module->is_certain) return;
  module->is_certain = true;
  Requirement requirement;
  FOR_EACH_REQUIREMENT(requirement, &module->requirements) {
    if (requirement.kind == REQUIRED_ALWAYS) mark_certain(build, find(build, requirement.name));
  }
}

// If so, a module that is not found here may yet be found when the bundle runs.
static bool may_supply_modules(const Build *build) {
  for (size_t i = 0; i < build_count(build); i++) {
    Requirement requirement;
    FOR_EACH_REQUIREMENT(requirement, &build_modules(build)[i].requirements) {
      if (requirement.kind == REQUIRED_ELSEWHERE) return true;
    }
  }
  return false;
}

// Reports the module that `requirement` names, if that failed and this is the pass for it. Returns
// false if the bundle would be of no use.
static bool report(const Build *build, const Module *requirer, Requirement requirement,
                   RequirementKind pass) {
  Module *module = requirement.kind == pass ? find(build, requirement.name) : NULL;
  if (!module || !module->error || module->was_reported) return true;
  if (pass == REQUIRED_NEVER) {
    module->was_reported = module->is_absent;
    return true;
  }
  const char *path = requirer->parts[PART_PATH].bytes;
  if (module->is_absent && module->is_certain && !requirer->is_certain) return true;
  module->was_reported = true;
  if (!module->is_absent) return complain("%s", module->error);
  if (module->is_certain) return complain("%s:%d: %s", path, requirement.line, module->error);
  complain("note: %s:%d: module '%s' %s, and was not found", path, requirement.line,
           requirement.name, pass == REQUIRED_IF_THERE ? "is optional" : "may be required");
  return true;
}

// Each module is reported once, at the place that says most about it.
static bool report_all(const Build *build) {
  static const RequirementKind passes[] = {REQUIRED_NEVER, REQUIRED_ALWAYS, REQUIRED_SOMETIMES,
                                           REQUIRED_IF_THERE};
  if (!may_supply_modules(build)) mark_certain(build, find(build, ARCHIVE_MAIN_SCRIPT));
  const Module *modules = build_modules(build), *end = modules + build_count(build);
  bool is_good = true;
  for (size_t pass = 0; pass < COUNT_OF(passes); pass++) {
    for (const Module *module = modules; module < end; module++) {
      Requirement requirement;
      FOR_EACH_REQUIREMENT(requirement, &module->requirements) {
        is_good &= report(build, module, requirement, passes[pass]);
      }
    }
  }
  // The rest have only matched a prefix.
  for (const Module *module = modules; module < end; module++) {
    if (module->error && !module->was_reported) complain("note: left out: %s", module->error);
  }
  return is_good;
}

// ---- Making the list final ----

// A bundle with no sources would be all that was left of the file.
static bool spares_inputs(const Build *build) {
  struct stat output, input;
  if (lstat(build->output, &output) != 0) return true;
  for (size_t i = 0; i < build_count(build); i++) {
    const char *path = build_modules(build)[i].parts[PART_PATH].bytes;
    if (stat(path, &input) == 0 && input.st_dev == output.st_dev && input.st_ino == output.st_ino) {
      return complain("cannot write %s: it is one of the bundle's own files", build->output);
    }
  }
  return true;
}

static void name_as_library(Module *module) {
  module->parts[PART_NAME].size_bytes--;
  buffer_add_text(&module->parts[PART_NAME], BUNDLE_LIBRARY_SUFFIX);
  module_checksum_part(module, PART_NAME);
}

static void drop_failures_and_name_libraries(Build *build) {
  Module *modules = build_modules(build);
  size_t kept_count = 0;
  for (size_t i = 0; i < build_count(build); i++) {
    if (modules[i].is_library) name_as_library(&modules[i]);
    if (modules[i].error) {
      module_free(&modules[i]);
    } else {
      modules[kept_count++] = modules[i];
    }
  }
  build->modules.size_bytes = kept_count * sizeof *modules;
  listing_sort(build);
}

bool gather(Build *build, const Initialisation *initialisation) {
  bool is_good = take_all(build, initialisation);
  is_good &= report_all(build);
  drop_failures_and_name_libraries(build);
  if (build->bundle.omits_sources) training_follow_stand_ins(build);
  return is_good && spares_inputs(build);
}
