#!/bin/bash
# The REPL, from a pipe and on a terminal, and Ctrl-C.
source ../support/shell.sh

# Everything after the version line.
session() { printf '%s\n' "$@" | "$APOLUNE" -i 2>&1 | tail -n +2; }

prints $'> 1 + 1, nil\n2\tnil\n> x = 3\n> =x\n'"$(by_version 3 "stdin:1: unexpected symbol near '='")"$'\n> ' \
  session '1 + 1, nil' 'x = 3' '=x'
prints $'> if true then\n>> print [[a\n>> b]] end\na\nb\n> ' session 'if true then' 'print [[a' 'b]] end'
prints $'> _PROMPT, _PROMPT2 = 1, 2\n1do\n2end\n1' session '_PROMPT, _PROMPT2 = 1, 2' 'do' 'end'
prints $'> x = = 1\nstdin:1: unexpected symbol near \'=\'\n> 5\n5\n> ' session 'x = = 1' 5
mentions "'end' expected near <eof>" session 'do'
mentions $'stdin:1: boom\nstack traceback:' session 'error "boom"'
mentions "error calling 'print'" session 'print = nil' 1

# Debian has libedit only for glibc.
[[ $APOLUNE_C_LIBRARY == glibc ]] || exit 0
localedef -i de_DE -f ISO-8859-1 ./de_DE.ISO-8859-1
# glibc's newlocale() leaks its copy of LOCPATH.
echo leak:__argz_add_sep >suppressions
export LSAN_OPTIONS=suppressions=$work/suppressions:print_suppressions=0
LOCPATH=$work:/usr/lib/locale python3 "$here/terminal.py" "$APOLUNE"
