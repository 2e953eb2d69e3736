// The numbers that set the kernels' speed and not their results.
#pragma once

enum {
  // A warp works on a strip of team-shared memory at a time, and a team on a tile of its warps'
  // strips. Large tiles keep look-backs few, and many resident teams hide the wait for them.
  WARP = 32,
  TEAM_WARPS = 8,
  TEAM_THREADS = WARP * TEAM_WARPS,
  STRIP_BYTES = 4096,
  TILE_BYTES = STRIP_BYTES * TEAM_WARPS,
  TEAMS_PER_SM = 6, // what sm_90's shared memory holds; on smaller GPUs the rest wait their turn
  ROOMY_TEAMS_PER_SM = 5, // for chained kernels that would spill registers, which costs far more
  STREAMING_TEAMS_PER_SM = 4, // for kernels that wait on nothing but memory, and get more registers
  HEAVY_TEAMS_PER_SM = 3,     // for those that would spill even then
  LIGHT_TEAMS_PER_SM = 6,     // for kernels with few registers and no strips; all that sm_86 holds
  FILL_TEAMS_PER_SM = 16, // more than are resident, so that none is left with a last round alone
  MOST_TEAMS = 2048,

  SHUNNING_CALLS = 1000, // for which a guess that has stalled a call is not made again

  POLLING_NS = 100000, // how long the host polls for a call's end before it lets the driver wait

  PREFETCH_TILES = 128, // 256 already costs a scan more in the L2 cache than it gains

  LOOK_BACK_REACH = 6 * WARP, // how many tiles a float scan will fold

  SPARSE_STRIP = 48, // with no more kept than this, compact reads only those items

  LOADS_IN_FLIGHT = 8,    // by each thread of a kernel that reads straight into registers
  SHORT_GATHER = 1 << 18, // up to so many items, plain columns have a kernel of their own

  PASS_ITEMS = 32,                 // for each thread of a radix pass, if they have up to 4 bytes
  PASS_TEAMS_PER_SM = 2,           // 3 spill, and are 10% slower
  RADIX_LOOK_BACK = 4,             // how many tiles' links a digit's thread reads at once
  RANKED_SORT_ITEMS = 8192,        // up to here, counting each key's betters beats radix passes
  UNSAMPLED_SORT_BYTES = 28 << 10, // and up to here, a sample sort

  SORT_ROWS = 12,      // of a sample sort's tile, which is what team-shared memory holds
  SORT_WINDOW = 2816,  // items and padding; the rest of a tile is for the last segment's end
  SHORT_SEGMENT = 128, // up to here, counting each item's betters beats spreading the items
  SMALL_GROUP = 64,    // and up to here, exchanges between neighbours beat spreading them again
  OVERSAMPLING = 16,   // samples for each bucket, as far as a tile holds them
  BUCKET_ITEMS = 2000, // on average in a long array, if a further level can take any overflow
  LONG_SORT_ITEMS = 1 << 23,  // from which that level's time is little beside what they save
  LAST_BUCKET_ITEMS = 900,    // and in any other
  SHORT_SORT_ITEMS = 150000,  // up to which many teams would idle, so that it pays to have
  SHORT_BUCKET_ITEMS = 700,   // smaller buckets, and half the samples for each
  LEVEL_REACH = 100,          // a level divides a segment by at least so much, all but surely
  NARROW_SORT_ITEMS = 400000, // of 4 bytes and with no payload, above which radix passes are faster
  FEW_DIGITS = 2,             // that vary among the keys, with which they are too,
  STALLING_SORT_ITEMS = 1 << 20, // by enough to pay for a stall from this many on

  TOP_K_UNSAMPLED = 2048,  // so few items are all candidates
  TOP_K_SAMPLES = 1 << 17, // about as many as cost no time
  TOP_K_STRIDE = 256,      // items to a sample when there are more

  TABLE_WORDS = 11 << 10, // of a team's exact sums: 1,024 bins of the whole range of float
  TABLE_SLICE = 8192,     // the fewest updates for which a team shares a table's work
  TABLE_ROUNDS = 3,       // of tasks for each team at most; fewer end unevenly, and more merge more
  ROUND_UPDATES = 40000,  // for each team, that pay for another round
  BATCH_UPDATES_PER_BIN = 1024, // the most that are partitioned at once, unless they are few
  HOT_LANES = 6,                // of a row, that make a bin worth keeping in registers
  PARTITION_ITEMS = 24,         // for each thread of a partition, if the values have up to 4 bytes
  PARTITION_BITS = 10,          // into how many parts at most; the runs of more would be too short
  SPARSE_BINS = 8,              // bins an update above which the bins are renumbered first
  DIRECT_ATOMICS = 3 << 20,     // the most spread-out updates that are added one by one
  PAGED_UPDATES_PER_BIN = 256,  // above which tables are as fast on ordered indices
  ROUNDED_ATOMICS = 1 << 19, // the most floats that are added one by one, where pages would do too
  HOT_ATOMICS = 12000,       // on one bin, that take as long as the launches that they save

  SEGMENT_TEAMS_PER_SM = 12, // more than are resident, so that the hardware evens out their loads

  SEARCH_TREE_BYTES = 32 << 10, // for the first probes of a search
  SEARCH_WINDOW = 7 * WARP,     // the most items that a warp holds for queries that lie together
  QUERIES_IN_FLIGHT = 4,        // by each thread

  REPEAT_GROUP = 256,    // counts that share one stored offset
  REPEAT_SHARE = 2048,   // the most work that a warp takes at once; more scatters the writes
  REPEAT_LONG_RUN = 512, // a run this long is filled, with no list
  REPEAT_PIECE = 1536,   // the most outputs whose sources it lists at once
};
