/* The tap file, version 2. docs/tap-file.md has the diagram and the meaning of each field. */
#pragma once

#include <assert.h>
#include <stdalign.h>

#include "../base/base.h"

#define MAGIC "WEIR-TAP"

enum {
  VERSION = 2,
  FILE_MODE = 0440, /* Truncating the file would kill the engine, so not even its owner may. */
  LANES = 5,
  SHARED_LANE = LANES - 1,
  LINKS = 256,
  HOME_TALLIES = LINKS + 1, /* Only link 0 has both directions. */
  LANE_TALLIES = 16,
  TALLIES = HOME_TALLIES + SHARED_LANE * LANE_TALLIES,
  OPEN_RECORDS = 2048,
  RESERVED_RECORDS = 64,
  QUEUE_RECORDS = 192,
  FAILED_QUEUE = LANES,
  SLOWEST_RECORDS = 32,
  BOUNDS = 32,
  CELLS = 304,
  SIZE_BUCKETS = 13,
  STATUSES = 12,
  MARKS = 32,
  SETTINGS = 24,
  DESCRIPTION_BYTES = 6144,
  ID_BYTES = 128,
  BACKEND_BYTES = 32,
  TRANSPORTS_BYTES = 96,
  PEER_BYTES = 256,
  TITLE_BYTES = 256,
};

enum direction { TX, RX, UNDECIDED };

enum part {
  TRANSFER_SIZES = 1,
  STRIDED_SIZES = 2,
  REGISTERED_SIZES = 4,
  IDS = 8,
  NOTIFICATIONS = 16,
  CALLS = 32,
};

/* Those that a link has totals for come first. */
enum operation {
  OP_CONNECT,
  OP_DISCONNECT,
  OP_NOTIFY,
  OP_PREPARE,
  OP_REQUEST,
  OP_POST,
  OP_POLL,
  OP_RELEASE,
  OP_RECEIVE,
  OP_REGISTER,
  OP_DEREGISTER,
};

enum { PEER_OPERATIONS = OP_POLL + 1, OPERATIONS = OP_DEREGISTER + 1, OPERATION_BITS = 8 };

enum ticket { EMPTY, WRITING, FIRST_TICKET };

struct header {
  char magic[8];
  uint64_t version, pid, pid_namespace, instance, start_unix, start_clock;
  uint64_t bound_count, cell_count;
  word ended, parts_off, link_changes, links_used, open_used, last_call;
  word missing, unlisted, other_lookups;
  word memory[2], last_memory[2];
  word errors[STATUSES];
  word failures_queued, exited, exit_status;
  int64_t clock_offset;
  uint64_t parent;
  word settings_used, engine_signal;
  char gap1[184], agent[256], host[128], rank[64], gap2[64], title[TITLE_BYTES];
  double bounds[BOUNDS];
  uint64_t cell_tops[CELLS];
  char gap3[128];
};

/* The totals of one operation. */
struct calls {
  word count, time, failures[STATUSES];
};

/* A thread that is inside a call. */
struct mark {
  alignas(64) word call;
  word since, serial;
};

struct setting {
  char name[32], value[224];
};

/* In a record's flags. */
enum { STATUS_SHIFT = 8, STATUS_MASK = 0xff << STATUS_SHIFT, ID_LENGTH_SHIFT = 16 };

struct record {
  word ticket, link, bytes, posted, answered, post_time, flags, moved;
  alignas(64) char id[ID_BYTES];
};

struct lane {
  word queued, last_clock, time_sum, post_time_sum, bytes[2];
  word last_bytes[2], last_time, last_post_time, handles, receives;
  alignas(128) word sizes[2][16];
  word times[CELLS], post_times[CELLS];
  struct record slowest[SLOWEST_RECORDS];
};

struct link {
  alignas(64) word key;
  word made, touched, abandoned, failures[STATUSES];
  char backend[BACKEND_BYTES], transports[TRANSPORTS_BYTES], peer[PEER_BYTES];
  word connected, disconnected, broken, given_up, given_up_time, heartbeats, messages;
  struct calls calls[PEER_OPERATIONS];
};

struct tally {
  alignas(64) word key;
  word transfers, bytes, time_sum, gap_sum, last_clock, groups, direction;
  word post_time_sum, polls, notified;
};

struct file {
  struct header header;
  char description[DESCRIPTION_BYTES];
  struct calls calls[OPERATIONS];
  struct mark marks[MARKS];
  struct setting settings[SETTINGS];
  struct lane lanes[LANES];
  struct link links[LINKS];
  struct tally tallies[TALLIES];
  word cells[TALLIES][CELLS];
  struct record open[OPEN_RECORDS + RESERVED_RECORDS];
  struct record queues[LANES + 1][QUEUE_RECORDS];
};

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(void *) == 8,
              "The tap needs a 64-bit, little-endian machine.");
static_assert(offsetof(struct file, description) == 4096, "A reader finds the description there.");
static_assert(sizeof(struct file) <= 1900 << 10,
              "Eight live files, and some that have ended, must fit in a quarter of 64 MiB.");
