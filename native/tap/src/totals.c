/* The totals. Each word is valid alone, so a reader never waits, and a kill spoils nothing. */
#include "meter.h"

/*
 * A thread is known by the address of a variable of its own. Its lane passes to the next thread
 * that gets its stack, so nothing need run when a thread ends.
 */
unsigned lane_of_thread(struct meter *meter) {
  static PER_THREAD char identity;
  uint64_t thread = (uintptr_t)&identity;
  for (unsigned lane = 0; lane < SHARED_LANE; lane++) {
    word *at = &meter->lane_owners[lane];
    uint64_t owner = get(at);
    if (owner == thread || (owner == 0 && replace(at, 0, thread))) return lane;
  }
  return SHARED_LANE;
}

/* A lane's own tally while it has one to spare, and then the link's, which all lanes share. */
COLD static unsigned take_tally(struct file *file, unsigned lane, uint64_t link, unsigned home) {
  unsigned first = HOME_TALLIES + lane * LANE_TALLIES;
  for (unsigned i = first + home % 2; i < first + LANE_TALLIES; i += 2) {
    /* Acquire pairs with the release in links.c's clear_tallies. */
    if (get_acquire(&file->tallies[i].key) == 0) {
      put(&file->tallies[i].key, link);
      return i;
    }
  }
  return home;
}

static unsigned tally_of(struct meter *meter, unsigned lane, uint64_t link, unsigned direction) {
  unsigned home = (unsigned)(link % LINKS) * 2 + direction;
  if (lane == SHARED_LANE) return home;
  uint16_t *chosen = &meter->writers[lane].tallies[home];
  if (*chosen == 0 || get(&meter->file->tallies[*chosen - 1].key) != link) {
    *chosen = (uint16_t)(take_tally(meter->file, lane, link, home) + 1);
  }
  return *chosen - 1U;
}

/* Up to 256 B, and then in steps of four. */
static unsigned size_bucket(uint64_t bytes) {
  if (bytes <= 256) return 0;
  unsigned bucket = (57 - (unsigned)__builtin_clzll(bytes - 1)) / 2;
  return bucket < SIZE_BUCKETS ? bucket : SIZE_BUCKETS - 1;
}

void count_done(struct meter *meter, const struct transfer *transfer, uint64_t now) {
  struct file *file = meter->file;
  unsigned direction = get(&transfer->flags) & RX;
  uint64_t bytes = get(&transfer->bytes);
  uint64_t time = micros_between(get(&transfer->posted), now);
  uint64_t post_time = post_time_within(transfer, time);
  unsigned cell = cell_of(&meter->cells, time);

  unsigned lane_index = lane_of_thread(meter);
  struct lane *lane = &file->lanes[lane_index];
  bool shared = lane_index == SHARED_LANE;
  add(&lane->time_sum, time, shared);
  add(&lane->post_time_sum, post_time, shared);
  add(&lane->bytes[direction], bytes, shared);
  add(&lane->sizes[direction][size_bucket(bytes)], 1, shared);
  add(&lane->times[cell], 1, shared);
  add(&lane->post_times[cell_of(&meter->cells, post_time)], 1, shared);
  put(&lane->last_bytes[direction], bytes);
  put(&lane->last_time, time);
  put(&lane->last_post_time, post_time);
  put(&lane->last_clock, now / 1000);

  unsigned index = tally_of(meter, lane_index, link_now(meter, get(&transfer->link)), direction);
  struct tally *tally = &file->tallies[index];
  shared = index < HOME_TALLIES;
  uint64_t group = (uint64_t)1 << cell / 8;
  if ((get(&tally->groups) & group) == 0) atomic_fetch_or(&tally->groups, group);
  add(&file->cells[index][cell], 1, shared);
  add(&tally->bytes, bytes, shared);
  add(&tally->time_sum, time, shared);
  add(&tally->gap_sum, micros_between(get(&transfer->answered), now), shared);
  put(&tally->last_clock, now / 1000);
  /* Pairs with the acquire of a reader that skips the cells until the count changes. */
  atomic_thread_fence(memory_order_release);
  add(&tally->transfers, 1, shared);

  record_done(meter, lane_index, transfer, time);
}

/* From 1 to 12. A later NIXL may have more. */
static unsigned cause_of(int status) { return (unsigned)-(status >= -STATUSES ? status : UNKNOWN); }

static struct link *troubled_link(struct meter *meter, uint64_t key) {
  struct link *link = &meter->file->links[link_now(meter, key) % LINKS];
  put(&link->troubled, now_nanos() / 1000);
  return link;
}

void count_error(struct meter *meter, uint64_t link, int status) {
  note_call(meter, now_nanos());
  increment(&meter->file->header.errors[cause_of(status) - 1]);
  if (link != 0) increment(&troubled_link(meter, link)->failures[cause_of(status) - 1]);
}

void count_failed(struct meter *meter, const struct transfer *transfer, int status, uint64_t now) {
  count_error(meter, get(&transfer->link), status);
  record_failed(meter, transfer, micros_between(get(&transfer->posted), now), cause_of(status));
}

void count_abandoned(struct meter *meter, const struct transfer *transfer) {
  increment(&troubled_link(meter, get(&transfer->link))->abandoned);
}

void count_memory(struct meter *meter, bool deregistered, uint64_t bytes) {
  add(&meter->file->header.memory[deregistered], bytes, true);
  put(&meter->file->header.last_memory[deregistered], bytes);
}
