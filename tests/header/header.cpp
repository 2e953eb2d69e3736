#include "header.c" // NOLINT(bugprone-suspicious-include): the same checks, as C++
