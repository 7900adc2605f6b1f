/* The Mooncake engines of this process, and what the hooks remember of each beside its meter. */
#pragma once

#include "../meter/meter.h"
#include "mooncake.h"

enum { SEGMENTS = 4096 };

/* Mooncake's callers time out by freeing the batch. Its shortest timeout is five seconds. */
enum { LEAST_TIMEOUT = 4 * SECOND };

struct segment {
  word id; /* plus 1, so that 0 is none */
  uint64_t hash;
  size_t length;
  char name[PEER_BYTES];
};

/* Only one thread at a time uses a batch, so these words order nothing. */
struct batch {
  alignas(64) word capacity;
  word entries, bytes;
  word completed; /* so many entries from the first on were seen to complete */
  word awaited;   /* the entry last seen under way, plus 1, until it is seen to complete */
  word arrived;   /* the bytes of the last answer that showed progress */
  word answered;  /* whether any entry was seen to complete */
  word failed;    /* whether any entry of a scatter has failed */
};

struct engine_state {
  word stride, last_segment;
  bool follows_scatters;
  word scatters; /* that are open, and so may use the meter even after the engine has ended */
  pthread_mutex_t lock; /* for the names of segments */
  struct segment segments[SEGMENTS];
  struct batch batches[SLOTS];
  word region_slots[SLOTS], region_bytes[SLOTS];
};

static inline struct engine_state *engine_state_of(struct meter *meter) {
  return hooks_room(meter);
}

static inline struct batch *batch_at(struct meter *meter, int slot) {
  return &engine_state_of(meter)->batches[slot];
}

/* engines.c */

/* Returns NULL if the call is only to pass through. */
struct meter *meter_of_engine(const void *self);
/* For an engine that this init has readied. It does nothing if an inner init has done it. */
void engine_start(void *self, const void *init, struct text metadata, struct text name);
/* Returns the destructor beside the engine's init, or NULL. */
destroy_engine_method *destructor_of(const void *self);
void engine_end(const void *self);
/* Leaves out parts that the tap cannot see, and says so. */
COLD void leave_out(struct meter *meter, unsigned parts);

/* segments.c. A segment is Mooncake's number for a peer. */

uint64_t link_of_name(struct meter *meter, struct text name);
/* Returns false if the segment was known. */
bool segment_opened(struct meter *meter, uint64_t id, struct text name);
uint64_t link_of_segment(struct meter *meter, uint64_t id, enum direction direction);

/* batches.c */

/* What a hook holds while the engine submits, in a MARKED call. */
struct submission {
  struct post post;
  uint64_t stride, entries;
  bool extends, misread;
};

/* Returns the most entries that a vector with no empty one can be read as, or 0. */
size_t likely_count(struct meter *meter, const struct vector *entries);
void batch_allocated(struct meter *meter, const void *id, size_t capacity);
struct submission batch_submitting(struct meter *meter, const void *id,
                                   const struct vector *entries);
void batch_submitted(struct meter *meter, const void *id, struct submission submission,
                     const struct result *result);
/* The index of a poll that asks about every entry. */
static const size_t WHOLE_BATCH = SIZE_MAX;
void batch_polled(struct meter *meter, struct visit poll, size_t index, const struct result *result,
                  const struct progress *progress);
void batch_freeing(struct meter *meter, const void *id);

/* python.c. These tell it what this thread does with a batch. */

void binding_submitted(const void *self, const void *id, bool refused);
void binding_polled(const void *id);
void binding_freed(const void *id);

/* regions.c */

void regions_registered(struct meter *meter, struct vector regions);
/* Call it before the engine, since another thread may register the same address at once. */
uint64_t regions_forget(struct meter *meter, struct vector addresses);
