// What a program would write to move particles between ranks, and to sort them.
#pragma once

#include "ranks.h"

// A key of type double, a 64-bit id, and floats.
enum { FLOATS = 4, COLUMNS = 2 + FLOATS };
typedef struct {
  sluice_array of[COLUMNS];
} table;

table table_of(int64_t count, sluice_place);
table first_of(table, int64_t count);
void give_table_back(table);

typedef struct {
  int columns; // that move
  table in, out;
  sluice_array destinations;
} task;

// For tasks of up to so many items on a rank.
void open_peers(int64_t count);
void close_peers(void);

// Each returns how many items the rank has got. These two are loops, and so need host arrays.
int64_t pack_columns(const task *);
int64_t pack_structs(const task *); // its order depends on the ranks: arrivals go last

// These are made of Sluice's local calls, and take device arrays through the host.
int64_t bin_and_send(const task *);
int64_t split_then_sort(const task *);
int64_t sort_twice(const task *);
