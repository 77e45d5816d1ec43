// Runs a load job and reports how it ended. It also has two small things that the parser and the
// readers of serialised code share: listing a function's children, and shortening a chunk's name.
#include "front/load_job.h"

#include <stdarg.h>

#include "base/bytes.h"
#include "base/memory.h"

enum { JOB_REFUSED = ARENA_EXHAUSTED + 1, FIRST_BLOCK_BYTES = 3 << 10 };

// This is a function of its own because a longjmp may undo changes to the locals of the function
// that called _setjmp(), and the job must keep them.
static NOINLINE LoadStatus attempt(LoadJob *job, void (*work)(LoadJob *, void *), void *context) {
  switch (_setjmp(job->on_failure)) {
    case 0: work(job, context); return LOAD_OK;
    case JOB_REFUSED: return LOAD_INVALID;
    default: return LOAD_OUT_OF_MEMORY;
  }
}

LoadResult load_job_run(const LoadInput *input, void (*work)(LoadJob *job, void *context),
                        void *context) {
  // A small job takes no scratch memory from malloc().
  _Alignas(ARENA_ALIGNMENT) char first_blocks[2][FIRST_BLOCK_BYTES];
  LoadJob job = {
      .input = input,
      .arena = {.cursor = first_blocks[0], .limit = first_blocks[0] + FIRST_BLOCK_BYTES},
      .tree_arena = {.cursor = first_blocks[1], .limit = first_blocks[1] + FIRST_BLOCK_BYTES}};
  job.arena.on_exhausted = job.tree_arena.on_exhausted = &job.on_failure;
  Allowance *allowance = input ? input->allowance : NULL;
  if (allowance) allowance->used_bytes = 0;
  job.arena.allowance = job.tree_arena.allowance = allowance;
  job.result.status = attempt(&job, work, context);
  arena_release(&job.arena);
  arena_release(&job.tree_arena);
  if (job.result.status != LOAD_OK && job.result.script) {
    owner_release(&job.result.script->owner);
    job.result.script = NULL;
  }
  return job.result;
}

static const char *format_list(LoadJob *job, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int length = vsnprintf(NULL, 0, format, again);
  va_end(again);
  if (length < 0) longjmp(job->on_failure, ARENA_EXHAUSTED);
  char *text = arena_allocate(&job->arena, (size_t)length + 1);
  (void)vsnprintf(text, (size_t)length + 1, format, arguments);
  return text;
}

const char *load_job_format(LoadJob *job, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = format_list(job, format, arguments);
  va_end(arguments);
  return text;
}

void load_job_fail(LoadJob *job, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *text = format_list(job, format, arguments);
  va_end(arguments);
  size_t length = strlen(text);
  job->result.message = load_job_require(job, memory_allocate(MEMORY_SCRATCH, length + 1));
  job->result.message_length = length;
  memcpy(job->result.message, text, length + 1);
  longjmp(job->on_failure, JOB_REFUSED);
}

void load_job_check_size(LoadJob *job, size_t size_bytes) {
  if (size_bytes > CHUNK_LIMIT_BYTES) {
    load_job_fail(job, "chunk is too large (limit is %d bytes)", CHUNK_LIMIT_BYTES);
  }
}

Bytecode *load_job_create_bytecode(LoadJob *job, const Bytecode *draft, BytecodeCopier *copy) {
  load_job_charge(job, bytecode_size_bytes(draft));
  return load_job_require(job, bytecode_create(draft, copy));
}

void draft_children(Arena *arena, const FunctionInfo *info, Bytecode *draft) {
  VECTOR(FunctionInfo *) children = {0};
  for (uint32_t i = info->index + 1; i <= info->index + info->descendant_count;) {
    FunctionInfo *child = info->script->functions[i];
    VECTOR_PUSH(arena, children, child);
    i += 1 + child->descendant_count;
  }
  draft->children = children.items;
  draft->child_count = (uint32_t)children.count;
}

void load_result_free_message(LoadResult *result) {
  memory_free(MEMORY_SCRATCH, result->message, result->message_length + 1);
  result->message = NULL;
}

// Like "%.*s", which snprintf() takes ten times as long over. Every line of a traceback and every
// error message has a name.
static char *append_text(char *to, const char *text, size_t most_bytes) {
  char *end = append_bytes(to, text, strnlen(text, most_bytes));
  *end = '\0';
  return end;
}

void chunk_short_name(const char *name, size_t length, char out[static LUA_IDSIZE]) {
  enum { ROOM = LUA_IDSIZE - 1, TEXT_ROOM = LUA_IDSIZE - sizeof "[string \"...\"]" };
  if (name[0] == '=' || (name[0] == '@' && length - 1 <= ROOM)) {
    append_text(out, name + 1, ROOM);
  } else if (name[0] == '@') {
    // The end of a path says more than its start.
    append_text(stpcpy(out, "..."), name + length - (ROOM - 3), ROOM - 3);
  } else {
    size_t shown = 0;
    while (shown < length && shown < TEXT_ROOM && name[shown] != '\n') shown++;
    bool is_cut = shown < length || shown == TEXT_ROOM;
    stpcpy(append_text(stpcpy(out, "[string \""), name, shown), is_cut ? "...\"]" : "\"]");
  }
}

const char *load_job_describe_limit(LoadJob *job, const FunctionInfo *info, const char *what,
                                    int limit) {
  int32_t line = info->first_line;
  const char *place = line ? load_job_format(job, "function at line %d", line) : "main function";
  return load_job_format(job, "too many %s (limit is %d) in %s", what, limit, place);
}
