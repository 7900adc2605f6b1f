/*
 * Records of single transfers: the open, the latest and the slowest. Each is a sequence lock whose
 * writer never waits. If a record is taken, the transfer goes unlisted, and is counted all the
 * same.
 */
#include "meter.h"

/* How many open records to try before using a new one, and before giving up. */
enum { PROBES_TO_GROW = 8, PROBES = 64 };

enum { SLOWEST_PERIOD = 10 * SECOND };

/* Acquire pairs with the last writer's release of the ticket. */
static bool claim(struct record *record, uint64_t ticket) {
  return ticket != WRITING && replace(&record->ticket, ticket, WRITING);
}

/* The ticket must be WRITING. A time of 0 and no cause describe an open transfer too. */
static void fill(struct record *record, uint64_t ticket, const struct transfer *transfer,
                 uint64_t time, unsigned cause) {
  uint64_t flags = get(&transfer->flags);
  uint64_t posted = get(&transfer->posted) / 1000;
  /* Pairs with the reader's fence before its second look: new fields come with a new ticket. */
  atomic_thread_fence(memory_order_release);
  put(&record->link, get(&transfer->link));
  put(&record->bytes, get(&transfer->bytes));
  put(&record->posted, posted);
  put(&record->answered, posted + time);
  put(&record->post_time, post_time_within(transfer, time));
  put(&record->flags, flags | cause << STATUS_SHIFT);
  for (uint64_t i = 0; i < ID_WORDS && i * 8 < flags >> ID_LENGTH_SHIFT; i++) {
    put(&record->id[i], get(&transfer->id[i]));
  }
  /* Release pairs with the reader's first look. */
  put_release(&record->ticket, ticket);
}

/* The clock of the post, which no two uses of a record share. */
static uint64_t ticket_of(const struct transfer *transfer) {
  return get(&transfer->posted) + FIRST_TICKET;
}

/* Once the table is full, a leaked transfer gives way to a new one. */
static bool claim_open(struct meter *meter, uint64_t index, bool full, uint64_t now) {
  struct record *record = &meter->file->open[index];
  uint64_t ticket = get(&record->ticket);
  if (ticket == EMPTY) return claim(record, EMPTY);
  if (!full || get(&record->answered) + MINUTE > now || !claim(record, ticket)) return false;
  increment(&meter->file->header.unlisted);
  return true;
}

static void raise_to(word *at, uint64_t value) {
  uint64_t held = get(at);
  while (held < value && !atomic_compare_exchange_weak(at, &held, value)) {
  }
}

/*
 * Returns 1 + the index of a claimed record, or 0. Records are reused before new ones are taken,
 * since a reader reads all that were ever used.
 */
static uint64_t search_open(struct meter *meter, word *next, uint64_t now) {
  uint64_t index = get(next);
  for (uint64_t probe = 0; probe < PROBES; probe++, index++) {
    uint64_t used = get(&meter->open_used);
    if (used < OPEN_RECORDS && (probe >= PROBES_TO_GROW || probe >= used)) {
      index = used;
      raise_to(&meter->open_used, used + 1);
      raise_to(&meter->file->header.open_used, used + 1);
    } else if (index >= used) {
      index = 0;
    }
    if (claim_open(meter, index, used == OPEN_RECORDS, now)) {
      put(next, index);
      return index + 1;
    }
  }
  put(next, index);
  increment(&meter->file->header.unlisted);
  return 0;
}

void record_open(struct meter *meter, struct transfer *transfer) {
  struct writer *writer = &meter->writers[lane_of_thread(meter)];
  uint64_t place = writer->spare_open;
  if (place != 0) {
    writer->spare_open = 0;
  } else {
    place = search_open(meter, &writer->next_open, get(&transfer->posted) / 1000);
  }
  put(&transfer->record, place);
  if (place != 0) fill(&meter->file->open[place - 1], ticket_of(transfer), transfer, 0, 0);
}

static struct record *open_record(struct meter *meter, const struct transfer *transfer) {
  uint64_t place = get(&transfer->record);
  struct record *record = place != 0 ? &meter->file->open[place - 1] : NULL;
  return record != NULL && get(&record->ticket) == ticket_of(transfer) ? record : NULL;
}

void record_answer(struct meter *meter, const struct transfer *transfer, uint64_t now) {
  struct record *record = open_record(meter, transfer);
  if (record != NULL) put(&record->answered, now / 1000);
}

/* Only a leaked record can be taken meanwhile, and that would spoil a listing but no total. */
void record_close(struct meter *meter, const struct transfer *transfer) {
  struct record *record = open_record(meter, transfer);
  if (record == NULL) return;
  unsigned lane = lane_of_thread(meter);
  bool keep = lane != SHARED_LANE && meter->writers[lane].spare_open == 0;
  if (keep) meter->writers[lane].spare_open = (uint16_t)get(&transfer->record);
  /* Release pairs with claim. */
  put_release(&record->ticket, keep ? WRITING : EMPTY);
}

static void enqueue(struct record *queue, word *count, bool shared, const struct transfer *transfer,
                    uint64_t time, unsigned cause) {
  uint64_t position = shared ? add(count, 1, true) : get(count);
  struct record *record = &queue[position % QUEUE_RECORDS];
  if (!shared) {
    put(&record->ticket, WRITING);
  } else if (!claim(record, get(&record->ticket))) {
    return;
  }
  fill(record, position + FIRST_TICKET, transfer, time, cause);
  /* Release pairs with the reader's acquire of the count. */
  if (!shared) put_release(count, position + 1);
}

void record_done(struct meter *meter, unsigned lane, const struct transfer *transfer,
                 uint64_t time) {
  struct lane *totals = &meter->file->lanes[lane];
  enqueue(meter->file->queues[lane], &totals->queued, lane == SHARED_LANE, transfer, time, 0);

  uint64_t period = (get(&transfer->posted) / 1000 + time) / SLOWEST_PERIOD;
  struct record *slowest = &totals->slowest[period % SLOWEST_RECORDS];
  uint64_t ticket = get(&slowest->ticket);
  uint64_t ended = get(&slowest->answered);
  bool outdone =
      ticket == EMPTY || ended / SLOWEST_PERIOD != period || time > ended - get(&slowest->posted);
  if (outdone && claim(slowest, ticket)) {
    fill(slowest, ticket == EMPTY ? FIRST_TICKET : ticket + 1, transfer, time, 0);
  }
}

void record_failed(struct meter *meter, const struct transfer *transfer, uint64_t time,
                   unsigned cause) {
  struct file *file = meter->file;
  enqueue(file->queues[FAILED_QUEUE], &file->header.failures_queued, true, transfer, time, cause);
}
