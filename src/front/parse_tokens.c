// How the parser demands a token, and the errors that it raises when it finds another. They are
// worded as PUC Lua words them.
#include "front/parser.h"

void parser_fail_expected(Parser *parser, TokenKind kind) {
  Lexer *lexer = &parser->lexer;
  lexer_fail_near(lexer, load_job_format(lexer->job, "%s expected", lexer_describe(lexer, kind)));
}

void parser_fail_limit(Parser *parser, const Function *function, const char *what, int limit) {
  Lexer *lexer = &parser->lexer;
  lexer_fail_near(lexer, load_job_describe_limit(lexer->job, function->tree.info, what, limit));
}

void parser_fail_meaning(Parser *parser, const char *message) {
  if (DIALECT_BLAMES_PREVIOUS_TOKEN) parser->lexer.line = parser->lexer.previous_line;
  lexer_fail(&parser->lexer, message);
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
