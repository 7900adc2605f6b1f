/*
 * A batch is one transfer, and ends as its caller sees it end.
 *
 * The size of an entry, its stride, is in no symbol. A caller nearly always fills the batch that it
 * allocated, so the vector's bytes over the batch's capacity are tried, and are believed once every
 * entry has made sense and Mooncake has taken the batch. A batch that is only partly filled gives
 * too small a stride, so the largest is kept. Nothing outside the vector is ever read, and nothing
 * in it is followed.
 */
#include "engines.h"

enum { LEAST_STRIDE = 48, MOST_STRIDE = 256 };

/*
 * A caller that waits for several batches frees them all once one has failed, which is no timeout
 * of the others' peers. So what a thread frees before this clock, in microseconds, is excused.
 */
static PER_THREAD uint64_t excused_until;

void batch_allocated(struct meter *meter, const void *id, size_t capacity) {
  transfer_made(meter, id, &(struct request){.link = OTHER});
  int slot = transfer_slot(meter, id);
  if (RARELY(slot == NO_SLOT)) return;
  struct batch *batch = batch_at(meter, slot);
  put(&batch->capacity, capacity);
  word *counts[] = {&batch->entries, &batch->bytes,    &batch->completed, &batch->awaited,
                    &batch->arrived, &batch->answered, &batch->failed};
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) put(counts[i], 0);
  count_handles(meter, 1);
}

/* What some entries come to. Those that make no sense have a count of 0. */
struct contents {
  uint64_t count, bytes;
  bool one_peer;
};

static bool makes_sense(const struct batch_entry *entry, uint64_t last_segment) {
  return entry->opcode <= OPCODE_WRITE && entry->segment <= last_segment;
}

static struct contents contents_of(const char *first, size_t size, size_t stride,
                                   uint64_t last_segment) {
  if (stride < LEAST_STRIDE || stride > MOST_STRIDE || stride % 8 != 0 || size % stride != 0) {
    return (struct contents){0};
  }
  uint64_t segment = ((const struct batch_entry *)first)->segment;
  struct contents contents = {.count = size / stride, .one_peer = true};
  for (const char *at = first; at < first + size; at += stride) {
    const struct batch_entry *entry = (const struct batch_entry *)at;
    if (RARELY(!makes_sense(entry, last_segment)) || RARELY(entry->length >= LONGEST_REGION)) {
      return (struct contents){0};
    }
    contents.bytes += entry->length;
    if (RARELY(entry->segment != segment)) contents.one_peer = false;
  }
  return contents;
}

size_t likely_count(struct meter *meter, const struct vector *entries) {
  size_t size = (uintptr_t)entries->end - (uintptr_t)entries->begin;
  uint64_t last_segment = get(&engine_state_of(meter)->last_segment);
  const char *first = entries->begin;
  for (size_t stride = LEAST_STRIDE; stride <= MOST_STRIDE && stride <= size; stride += 8) {
    size_t count = contents_of(first, size, stride, last_segment).count;
    /* The zeros at the end of a long entry can pass for a second, empty one. */
    if (count == 1 || (count > 1 && ((const struct batch_entry *)(first + stride))->length > 0)) {
      return count;
    }
  }
  return 0;
}

/* The first entry needs no stride. A batch for several peers is no one peer's. */
static struct request request_of(struct meter *meter, const struct vector *entries,
                                 uint64_t capacity, struct submission *submission) {
  struct engine_state *state = engine_state_of(meter);
  const struct batch_entry *first = entries->begin;
  size_t size = (uintptr_t)entries->end - (uintptr_t)first;
  uint64_t last_segment = get(&state->last_segment);
  if (RARELY(size < sizeof *first || !makes_sense(first, last_segment))) {
    submission->misread = size > 0;
    return (struct request){.link = OTHER};
  }
  uint64_t known = get(&state->stride);
  uint64_t stride = capacity > 0 && size > known * capacity ? size / capacity : known;
  struct contents contents = contents_of(entries->begin, size, stride, last_segment);
  submission->misread = contents.count == 0;
  submission->stride = submission->misread ? 0 : stride;
  submission->entries = contents.count;
  enum direction direction = first->opcode == OPCODE_WRITE ? TX : RX;
  bool mixed = contents.count > 0 && !contents.one_peer;
  return (struct request){.link = mixed ? OTHER : link_of_segment(meter, first->segment, direction),
                          .bytes = contents.bytes,
                          .direction = direction};
}

/* Entries that are added to an open batch become a part of its transfer. */
struct submission batch_submitting(struct meter *meter, const void *id,
                                   const struct vector *entries) {
  struct submission submission = {0};
  int slot = transfer_slot(meter, id);
  uint64_t capacity = USUALLY(slot != NO_SLOT) ? get(&batch_at(meter, slot)->capacity) : 0;
  struct request request = request_of(meter, entries, capacity, &submission);
  if (USUALLY(slot != NO_SLOT)) {
    add(&batch_at(meter, slot)->bytes, request.bytes, false);
    submission.extends = transfer_fill(meter, slot, &request);
    /* Answers about the batch's last transfer say nothing of its next. */
    if (USUALLY(!submission.extends)) put(&batch_at(meter, slot)->answered, false);
  }
  submission.post =
      RARELY(submission.extends)
          ? (struct post){.mark = call_enter(meter, OP_POST, request.link, 0), .slot = slot}
          : transfer_posting(meter, id, NULL);
  return submission;
}

static int status_of_submit(const struct result *result) {
  switch (result->code) {
    case CODE_OK:
      return IN_PROGRESS;
    case CODE_INVALID_ARGUMENT:
    case CODE_TOO_MANY_REQUESTS:
    case CODE_NOT_REGISTERED:
      return INVALID_PARAM;
    case CODE_NO_TRANSPORT:
      return NOT_SUPPORTED;
    default:
      return BACKEND_FAILED;
  }
}

void batch_submitted(struct meter *meter, const void *id, struct submission submission,
                     const struct result *result) {
  int status = status_of_submit(result);
  int slot = submission.post.slot;
  if (USUALLY(!submission.extends)) {
    transfer_posted(meter, submission.post, NULL, status);
  } else {
    call_leave(submission.post.mark);
    if (status != IN_PROGRESS) transfer_ended(meter, slot, id, status);
  }
  if (RARELY(status != IN_PROGRESS || slot == NO_SLOT)) return;
  add(&batch_at(meter, slot)->entries, submission.entries, false);
  word *stride = &engine_state_of(meter)->stride;
  if (RARELY(submission.stride > get(stride))) put(stride, submission.stride);
  /* Not leave_out, which would write to standard error. */
  if (RARELY(submission.misread)) mark_off(meter, TRANSFER_SIZES);
}

/* Mooncake gives no cause, so a dead peer and an address that it has not registered look alike. */
static int status_of_state(uint32_t state) {
  switch (state) {
    case STATE_WAITING:
    case STATE_PENDING:
      return IN_PROGRESS;
    case STATE_COMPLETED:
      return SUCCESS;
    case STATE_TIMEOUT:
      return TIMED_OUT;
    case STATE_INVALID:
    case STATE_CANCELED:
    case STATE_FAILED:
      return BACKEND_FAILED;
    default:
      return IN_DOUBT;
  }
}

/* Returns whether more has arrived. Only the first unfinished entry's bytes are followed. */
static bool follow(struct batch *batch, size_t index, int status, uint64_t bytes) {
  if (index != WHOLE_BATCH && index != get(&batch->completed)) return false;
  if (index != WHOLE_BATCH && status == SUCCESS) {
    put(&batch->completed, index + 1);
    put(&batch->arrived, 0);
    return true;
  }
  if (bytes <= get(&batch->arrived)) return false;
  put(&batch->arrived, bytes);
  return true;
}

/* Returns the status of the whole batch, given that of one entry. */
static int status_of_batch(struct batch *batch, size_t index, int status) {
  if (status == IN_PROGRESS) put(&batch->awaited, index + 1);
  if (status != SUCCESS) return status;
  put(&batch->answered, true);
  if (get(&batch->awaited) == index + 1) put(&batch->awaited, 0);
  uint64_t entries = get(&batch->entries);
  return entries > 0 && get(&batch->completed) == entries ? SUCCESS : IN_PROGRESS;
}

/* A poll that Mooncake refuses, as for an index past the end, says nothing of the batch. */
void batch_polled(struct meter *meter, struct visit poll, size_t index, const struct result *result,
                  const struct progress *progress) {
  if (RARELY(poll.slot == NO_SLOT || result->code != CODE_OK)) {
    call_leave(poll.mark);
    return;
  }
  struct batch *batch = batch_at(meter, poll.slot);
  int status = status_of_state(progress->state);
  if (RARELY(status == BACKEND_FAILED)) excused_until = now_nanos() / 1000 + SECOND;
  /* Mooncake's count may lag behind its state, so only a larger one refutes the tap's. */
  if (status == SUCCESS && RARELY(progress->bytes > get(&batch->bytes))) {
    transfer_misread(meter, poll.slot);
    mark_off(meter, TRANSFER_SIZES);
  }
  bool moved = follow(batch, index, status, progress->bytes);
  if (index != WHOLE_BATCH) {
    status = status_of_batch(batch, index, status);
  } else if (status == IN_PROGRESS) {
    put(&batch->awaited, WHOLE_BATCH);
  }
  transfer_polled(meter, poll, status);
  if (moved && status == IN_PROGRESS) transfer_moved(meter, poll.slot);
}

/*
 * This is the end, whatever Mooncake answers: it refuses to free an open batch, and its callers do
 * not ask again. One that had every answer it asked for takes the batch for done, as Python's
 * transfer_check_status does after the first entry.
 */
void batch_freeing(struct meter *meter, const void *id) {
  int slot = transfer_slot(meter, id);
  if (RARELY(slot == NO_SLOT)) return;
  const struct batch *batch = batch_at(meter, slot);
  if (get(&batch->answered) && get(&batch->awaited) == 0) {
    transfer_ended(meter, slot, id, SUCCESS);
  } else if (RARELY(transfer_waited(meter, slot) >= LEAST_TIMEOUT) &&
             now_nanos() / 1000 > excused_until) {
    transfer_ended(meter, slot, id, TIMED_OUT);
  }
  transfer_released(meter, transfer_releasing(meter, id), SUCCESS);
  count_handles(meter, -1);
}
