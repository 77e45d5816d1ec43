// What the commands use of the C library's extensions for command lines: getopt_long() to read
// options, and err(), errx(), warn() and warnx() to complain under the program's name.
#pragma once

#include <err.h>
#include <getopt.h>
