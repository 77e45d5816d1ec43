// Scanning text that is still arriving. The lexer is shown whole lines only, so the one kind of
// token that can be cut short is one that spans lines. That is scanned again once there is twice as
// much of it, which keeps the work linear.
#include "front/lexer.h"

enum { FIRST_CAPACITY_BYTES = 16 << 10 };

typedef struct Arrival {
  SourceStream *stream;
  // The text so far. When it grows, the old buffer stays in the arena, because Words point into it.
  char *bytes;
  size_t capacity_bytes;
  size_t size_bytes;
  size_t shown_bytes;  // how much of it the lexer may see
  char hidden_byte;    // the byte after that, whose place the lexer's final zero has taken
  jmp_buf on_cut;
} Arrival;

void lexer_read_from(Lexer *lexer, SourceStream *stream) {
  Arrival *arrival = lexer->arrival = ARENA_NEW(&lexer->job->arena, Arrival, 1);
  arrival->stream = stream;
  arrival->capacity_bytes = FIRST_CAPACITY_BYTES;
  arrival->bytes = arena_allocate(&lexer->job->arena, FIRST_CAPACITY_BYTES);
}

// False at the end of the stream.
static bool receive(LoadJob *job, Arrival *arrival) {
  if (arrival->size_bytes == arrival->capacity_bytes) {
    arrival->capacity_bytes *= 2;
    char *grown = arena_allocate(&job->arena, arrival->capacity_bytes);
    arrival->bytes = memcpy(grown, arrival->bytes, arrival->size_bytes);
  }
  size_t count = arrival->stream->read(arrival->stream, arrival->bytes + arrival->size_bytes,
                                       arrival->capacity_bytes - arrival->size_bytes);
  arrival->size_bytes += count;
  load_job_check_size(job, arrival->size_bytes);
  return count > 0;
}

// The last offset that is above `floor` and where a line has begun, or 0. A line break can be two
// bytes, so it is known to be over only when something else follows.
static size_t last_line_start(const Arrival *arrival, size_t floor) {
  for (size_t end = arrival->size_bytes; end > floor + 1; end--) {
    const char *last = &arrival->bytes[end - 1];
    if (is_line_break(last[-1]) && !is_line_break(*last)) return end - 1;
  }
  return 0;
}

static void show_more(Lexer *lexer, size_t token_start) {
  Arrival *arrival = lexer->arrival;
  arrival->bytes[arrival->shown_bytes] = arrival->hidden_byte;
  size_t floor = arrival->shown_bytes + (arrival->shown_bytes - token_start);
  while (!(arrival->shown_bytes = last_line_start(arrival, floor))) {
    if (arrival->size_bytes > floor) floor = arrival->size_bytes - 1;
    if (receive(lexer->job, arrival)) continue;
    lexer->source = load_job_require(
        lexer->job, script_set_source(lexer->words.script, arrival->bytes, arrival->size_bytes));
    lexer->end = lexer->source + arrival->size_bytes;
    lexer->arrival = NULL;
    return;
  }
  arrival->hidden_byte = arrival->bytes[arrival->shown_bytes];
  arrival->bytes[arrival->shown_bytes] = '\0';
  lexer->source = arrival->bytes;
  lexer->end = arrival->bytes + arrival->shown_bytes;
}

void lexer_scan_again(Lexer *lexer) { longjmp(lexer->arrival->on_cut, 1); }

static NOINLINE bool try_scan(Lexer *lexer, Token *token) {
  if (_setjmp(lexer->arrival->on_cut)) return false;
  lexer_scan(lexer, token);
  return token->kind != TOKEN_END_OF_TEXT;
}

void lexer_scan_arriving(Lexer *lexer, Token *token) {
  size_t start = (size_t)(lexer->cursor - lexer->source);
  int32_t line = lexer->line;
  while (lexer->arrival) {
    if (try_scan(lexer, token)) return;
    show_more(lexer, start);
    lexer->cursor = lexer->source + start;
    lexer->line = line;
  }
  lexer_scan(lexer, token);
}
