#include "archiver/listing.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "archive/module_file.h"
#include "archive/use.h"
#include "base/utf16.h"
#include "platform/commands/files.h"

Module *listing_add(Build *build, const char *name, const char *path) {
  size_t count = build_count(build);
  Module module = {.position = count};
  buffer_add_text(&module.parts[PART_NAME], name);
  if (path) buffer_add_text(&module.parts[PART_PATH], path);
  buffer_add(&build->modules, &module, sizeof module);
  return &build_modules(build)[count];
}

void listing_add_init(Build *build, const char *name) {
  listing_add(build, name, NULL)->is_init = true;
  buffer_add_text(&build->init_list, name);
}

// ---- Lists ----

static char *trim(char *text) {
  while (isspace((unsigned char)*text)) text++;
  for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);) *--end = 0;
  return text;
}

// A comment starts a line or follows a space, so that a recorded path may have '#' in it.
static void add_line(Build *build, char *line, const char *list, size_t number) {
  size_t mark_length = strlen(RECORDED_LIBRARY_MARK);
  if (build->is_bundle && strncmp(line, RECORDED_LIBRARY_MARK, mark_length) == 0)
    line += mark_length;
  char *name = trim(line), *path = strchr(name, '\t');
  if (path) *path++ = 0;
  char *comment = *name == '#' ? name : strstr(name, " #");
  if (comment) *comment = 0;
  path = path && !comment ? trim(path) : NULL;
  if (!*trim(name)) return;
  Module *module = listing_add(build, name, path && *path != '#' ? path : NULL);
  module->list = list;
  module->line = number;
}

// Whether text follows a carriage return. Such a file would be read as one name or one comment.
static bool has_lone_return(const char *line) {
  const char *rest = line + strcspn(line, "\r");
  return rest[strspn(rest, "\r\n")] != 0;
}

bool listing_add_list(Build *build, const char *path, const char *list) {
  FILE *file = fopen(path, "re");
  if (!file) return complain("cannot open %s: %s", path, strerror(errno));
  char *line = NULL;
  size_t capacity = 0;
  bool is_read = true;
  for (size_t number = 1; getline(&line, &capacity, file) >= 0; number++) {
    if (number == 1 && starts_like_utf16(line)) {
      is_read = complain("cannot read %s: " UTF16_ADVICE, path);
      break;
    }
    if (has_lone_return(line)) {
      is_read = complain("cannot read %s: line %zu ends in a lone CR; save it with LF or CRLF",
                         path, number);
      break;
    }
    bool has_mark = number == 1 && strncmp(line, "\xEF\xBB\xBF", 3) == 0;
    add_line(build, has_mark ? line + 3 : line, list, number);
  }
  if (ferror(file)) is_read = complain("cannot read %s: %s", path, strerror(errno));
  free(line);
  fclose(file);
  return is_read;
}

// ---- Folders ----

typedef struct FolderListing {
  Build *build;
  size_t folder_length;
  bool is_read;
} FolderListing;

static bool remove_suffix(char *text, const char *suffix) {
  size_t length = strlen(text), suffix_length = strlen(suffix);
  if (length <= suffix_length || strcmp(text + length - suffix_length, suffix) != 0) return false;
  text[length - suffix_length] = 0;
  return true;
}

// The name is the one that the templates ?.lua and ?/init.lua would find the file by. No name leads
// to a file with another dot in its path.
static void add_file(void *context, const char *path) {
  const FolderListing *listing = context;
  char *stem = strdup(path);
  if (!stem) out_of_memory();
  char *name = stem + listing->folder_length;
  name += strspn(name, "/");
  bool is_source = remove_suffix(name, ".lua");
  bool is_library = !is_source && listing->build->is_bundle && remove_suffix(name, ".so");
  if ((is_source || is_library) && !strchr(name, '.')) {
    if (is_source && remove_suffix(name, "/init")) {
      char *rival = text_format("%s.lua", stem);
      if (access(rival, F_OK) == 0) name[strlen(name)] = '/';
      free(rival);
    }
    for (char *slash; (slash = strchr(name, '/'));) *slash = '.';
    listing_add(listing->build, name, path);
  }
  free(stem);
}

static void note_unreadable(void *context, const char *path, int error) {
  FolderListing *listing = context;
  listing->is_read = complain("cannot read %s: %s", path, strerror(error));
}

// This runs on one thread, so it leaves it to the parallel phase to look at what is named *.lua.
bool listing_add_folder(Build *build, const char *folder) {
  FolderListing listing = {build, strlen(folder), .is_read = true};
  folder_walk(folder, &(FolderVisitor){".lua", add_file, note_unreadable, &listing});
  return listing.is_read;
}

// ---- Prefixes ----

// The files that one template finds for names with the prefix.
typedef struct PrefixSearch {
  const char *prefix;
  size_t folder_length;
  const char *suffix;  // what follows the name in the template
  ByteBuffer *names;
} PrefixSearch;

static void add_name(void *context, const char *path) {
  const PrefixSearch *search = context;
  char *name = text_format("%s%s", search->prefix, path + search->folder_length);
  char *rest = name + strlen(search->prefix);
  if (remove_suffix(rest, search->suffix) && !strchr(rest, '.')) {
    for (char *slash; (slash = strchr(rest, '/'));) *slash = '.';
    buffer_add_text(search->names, name);
  }
  free(name);
}

// Most templates lead to no such folder.
static void ignore_error(void *context, const char *path, int error) {
  (void)context, (void)path, (void)error;
}

void listing_expand_prefix(const char *templates, const char *prefix, ByteBuffer *names) {
  char *pattern = text_format("%s" LUA_PATH_MARK, prefix);
  for (char folder[PATH_MAX]; module_next_candidate(&templates, pattern, folder);) {
    char *mark = strchr(folder, LUA_PATH_MARK[0]);
    if (!mark) continue;
    *mark = 0;
    PrefixSearch search = {prefix, strlen(folder), mark + 1, names};
    folder_walk(folder, &(FolderVisitor){".lua", add_name, ignore_error, &search});
  }
  free(pattern);
}

// ---- Order ----

static int compare_modules(const void *first, const void *second) {
  const Module *a = first, *b = second;
  int order = strcmp(module_name(a), module_name(b));
  return order ? order : (a->position > b->position) - (a->position < b->position);
}

static bool names_rise(const Module *modules, size_t count) {
  for (size_t i = 1; i < count; i++) {
    if (strcmp(module_name(&modules[i - 1]), module_name(&modules[i])) >= 0) return false;
  }
  return true;
}

// This runs on one thread, and the modules of a folder are usually in order already.
void listing_sort(Build *build) {
  Module *modules = build_modules(build);
  size_t count = build_count(build), kept_count = 0;
  if (names_rise(modules, count)) return;
  qsort(modules, count, sizeof *modules, compare_modules);
  for (size_t i = 0; i < count; i++) {
    if (kept_count &&
        strcmp(module_name(&modules[kept_count - 1]), module_name(&modules[i])) == 0) {
      modules[kept_count - 1].is_init |= modules[i].is_init;
      module_free(&modules[i]);
    } else {
      modules[kept_count++] = modules[i];
    }
  }
  build->modules.size_bytes = kept_count * sizeof *modules;
}

static int compare_with_name(const void *name, const void *module) {
  return strcmp(name, module_name(module));
}

Module *listing_find(const Build *build, size_t sorted_count, const char *name) {
  Module *modules = build_modules(build);
  Module *found = sorted_count
                      ? bsearch(name, modules, sorted_count, sizeof *modules, compare_with_name)
                      : NULL;
  for (size_t i = sorted_count; !found && i < build_count(build); i++) {
    if (strcmp(module_name(&modules[i]), name) == 0) found = &modules[i];
  }
  return found;
}
