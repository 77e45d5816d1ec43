// How the parser demands a token, and the errors that it raises when it finds another. They are
// worded as PUC Lua words them.
#include "front/parser.h"

void parser_fail_expected(Parser *parser, TokenKind kind) {
  Lexer *lexer = &parser->lexer;
  lexer_fail_near(lexer, load_job_format(lexer->job, "%s expected", lexer_describe(lexer, kind)));
}

void parser_fail_limit(Parser *parser, const Function *function, const char *what, int limit) {
  LoadJob *job = parser->lexer.job;
  int32_t line = function->tree.info->first_line;
  const char *place = line ? load_job_format(job, "function at line %d", line) : "main function";
  lexer_fail_near(&parser->lexer,
                  load_job_format(job, "too many %s (limit is %d) in %s", what, limit, place));
}

void parser_expect_closing(Parser *parser, TokenKind closing, TokenKind opening, int32_t line) {
  if (parser_accept(parser, closing)) return;
  Lexer *lexer = &parser->lexer;
  if (line == lexer->line) parser_fail_expected(parser, closing);
  const char *wanted = lexer_describe(lexer, closing);
  const char *opened = lexer_describe(lexer, opening);
  lexer_fail_near(lexer, load_job_format(lexer->job, "%s expected (to close %s at line %d)", wanted,
                                         opened, line));
}

Word *parser_expect_name(Parser *parser) {
  Word *name = word_of_value(parser->lexer.token.value);
  parser_expect(parser, TOKEN_NAME);
  return name;
}

bool parser_at_block_end(const Parser *parser) {
  TokenKind kind = parser_token(parser);
  return kind == TOKEN_END || kind == TOKEN_ELSE || kind == TOKEN_ELSEIF ||
         kind == TOKEN_END_OF_TEXT;
}
