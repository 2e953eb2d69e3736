// What main.c needs from the other parts of the harness.
#pragma once

#include "harness.h"

void seed_random(uint64_t seed);

const char *why_target_is_missing(void); // null if this machine has what the environment asks for
void print_target(void);
void choose_context(void);
void close_case_contexts(void);
void close_contexts(void);
void close_ledger(void);

void print_operands(void);
void free_arenas(void);
