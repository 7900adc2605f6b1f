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

/* The ticket must be WRITING. */
static void fill(struct record *record, uint64_t ticket, const struct entry *entry) {
  /* Pairs with the reader's fence before its last look: new fields come with a new ticket. */
  atomic_thread_fence(memory_order_release);
  put(&record->link, entry->link);
  put(&record->bytes, entry->bytes);
  put(&record->posted, entry->posted);
  put(&record->answered, entry->posted + entry->time);
  put(&record->post_time, entry->post_time);
  put(&record->flags, entry->flags);
  /* Copies of a fixed length are quickest, and most ids need only the first. */
  enum { HALF = ID_BYTES / 2 };
  uint64_t length = entry->flags >> ID_LENGTH_SHIFT;
  if (USUALLY(length > 0)) memcpy(record->id, entry->id, HALF);
  if (RARELY(length > HALF)) memcpy(record->id + HALF, entry->id + HALF, HALF);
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
 * Returns a claimed record, or NULL. Records are reused before new ones are taken, since a reader
 * reads all that were ever used.
 */
APART static struct record *search_open(struct meter *meter, word *next, uint64_t link,
                                        uint64_t now) {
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
      return &meter->file->open[index];
    }
  }
  put(next, index);
  /* So that one hung peer, which has filled the table, does not hide a second. */
  index = OPEN_RECORDS + link % RESERVED_RECORDS;
  if (claim_open(meter, index, true, now)) {
    raise_to(&meter->file->header.open_used, index + 1);
    return &meter->file->open[index];
  }
  increment(&meter->file->header.unlisted);
  return NULL;
}

void record_open(struct meter *meter, struct transfer *transfer, uint64_t now) {
  struct writer *writer = writer_of_thread(meter);
  struct record *record = writer->spare;
  if (record != NULL) {
    writer->spare = NULL;
  } else {
    record = search_open(meter, &writer->next_open, get(&transfer->link), now / 1000);
  }
  atomic_store_explicit(&transfer->record, record, memory_order_relaxed);
  if (record == NULL) return;
  struct entry open = {.link = get(&transfer->link),
                       .bytes = get(&transfer->bytes),
                       .flags = get(&transfer->flags),
                       .posted = now / 1000,
                       .id = transfer->id};
  fill(record, ticket_of(transfer), &open);
}

static struct record *open_record(const struct transfer *transfer) {
  struct record *record = atomic_load_explicit(&transfer->record, memory_order_relaxed);
  return record != NULL && get(&record->ticket) == ticket_of(transfer) ? record : NULL;
}

void record_answer(const struct transfer *transfer, uint64_t now) {
  struct record *record = open_record(transfer);
  if (record != NULL) put(&record->answered, now / 1000);
}

/* The word is never cleared: what an earlier transfer left in it is older than this one's post. */
void record_move(const struct transfer *transfer) {
  struct record *record = open_record(transfer);
  if (record != NULL) put(&record->moved, get(&transfer->answered) / 1000);
}

/* Only a leaked record can be taken meanwhile, and that would spoil a listing but no total. */
void record_close(struct writer *writer, const struct transfer *transfer) {
  struct record *record = open_record(transfer);
  if (record == NULL) return;
  bool keep = USUALLY(!writer->shared) && USUALLY(writer->spare == NULL) &&
              USUALLY(record < writer->reserved);
  if (keep) writer->spare = record;
  /* Release pairs with claim. */
  put_release(&record->ticket, keep ? WRITING : EMPTY);
}

static void enqueue(struct record *queue, word *count, bool shared, const struct entry *entry) {
  uint64_t position = shared ? add(count, 1, true) : get(count);
  struct record *record = &queue[position % QUEUE_RECORDS];
  if (!shared) {
    put(&record->ticket, WRITING);
  } else if (!claim(record, get(&record->ticket))) {
    return;
  }
  fill(record, position + FIRST_TICKET, entry);
  /* Release pairs with the reader's acquire of the count. */
  if (!shared) put_release(count, position + 1);
}

APART static void record_slowest(struct writer *writer, struct entry done) {
  uint64_t period = (done.posted + done.time) / SLOWEST_PERIOD;
  struct record *slowest = &writer->lane->slowest[period % SLOWEST_RECORDS];
  /* Acquire pairs with fill's release: the times are no older than the ticket. */
  uint64_t ticket = get_acquire(&slowest->ticket);
  uint64_t ended = get(&slowest->answered);
  bool outdone = ticket == EMPTY || ended / SLOWEST_PERIOD != period ||
                 done.time > ended - get(&slowest->posted);
  if (!outdone || !claim(slowest, ticket)) return;
  fill(slowest, ticket == EMPTY ? FIRST_TICKET : ticket + 1, &done);
  if (writer->shared) return;
  writer->longest = done.time;
  writer->period_end = (period + 1) * SLOWEST_PERIOD;
}

void record_done(struct writer *writer, bool shared, const struct entry *done) {
  enqueue(writer->queue, &writer->lane->queued, shared, done);
  if (RARELY(done->time > writer->longest || done->posted + done->time >= writer->period_end)) {
    record_slowest(writer, *done);
  }
}

void record_failed(struct file *file, struct entry failed, unsigned cause) {
  failed.flags = (failed.flags & ~(uint64_t)STATUS_MASK) | cause << STATUS_SHIFT;
  enqueue(file->queues[FAILED_QUEUE], &file->header.failures_queued, true, &failed);
}
