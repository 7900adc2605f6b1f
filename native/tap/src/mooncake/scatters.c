/*
 * A scatter submits and polls its batch below the class TransferEngine, so it is followed by its
 * own methods, as a batch whose id is its address:
 *
 *   build ──► submit ──► poll ... ──► finish
 *                          └─► the end of each fragment, which is one entry
 *
 * Neither the scatter nor its ranges are read. The entries are a batch's, but nothing gives their
 * number. So that is guessed, and the size is counted only if as many fragments then end.
 *
 * Polls get no mark, since the caller's callbacks run within them and may make transfers too.
 */
#include "engines.h"
#include "results.h"

EXPORT_WITH_RESULT(start_scatter_method, tap_start_scatter, START_SCATTER);
EXPORT build_scatter_method tap_build_scatter __asm__(BUILD_SCATTER);
EXPORT_WITH_RESULT(submit_scatter_method, tap_submit_scatter, SUBMIT_SCATTER);
EXPORT scatter_method tap_poll_scatter __asm__(POLL_SCATTER);
EXPORT end_fragment_method tap_end_fragment __asm__(END_FRAGMENT);
EXPORT scatter_method tap_finish_scatter __asm__(FINISH_SCATTER);

/* The engine of each open scatter, since only build is given it. */
static word scatter_slots[SLOTS];
static struct origin {
  const void *engine;
  const struct meter *meter; /* which tells it from a later engine at the same address */
} origins[SLOTS];

/* Only build submits, so what an exception leaves here is replaced before it is read. */
static PER_THREAD struct building {
  const void *engine, *scatter;
} building;

static struct meter *meter_for_scatters(const void *engine) {
  struct meter *meter = engine != NULL ? meter_of_engine(engine) : NULL;
  return meter != NULL && engine_state_of(meter)->follows_scatters ? meter : NULL;
}

/* The batch is NULL if the scatter is not followed. */
struct followed {
  struct meter *meter;
  struct batch *batch;
  int slot;
};

static struct followed find_scatter(const void *scatter) {
  int place = slot_find(scatter_slots, key_of(scatter), 0);
  struct meter *meter = place != NO_SLOT ? meter_for_scatters(origins[place].engine) : NULL;
  if (meter != NULL && meter != origins[place].meter) meter = NULL;
  int slot = meter != NULL ? transfer_slot(meter, scatter) : NO_SLOT;
  return (struct followed){meter, slot != NO_SLOT ? batch_at(meter, slot) : NULL, slot};
}

static bool list_scatter(struct building made, const struct meter *meter) {
  uint64_t key = key_of(made.scatter);
  int place = slot_claim(scatter_slots, key);
  if (place == NO_SLOT) return false;
  origins[place] = (struct origin){made.engine, meter};
  put_release(&scatter_slots[place], key); /* Pairs with slot_find. */
  return true;
}

static void unlist_scatter(const void *scatter) {
  int place = slot_find(scatter_slots, key_of(scatter), 0);
  if (place != NO_SLOT) put_release(&scatter_slots[place], VACATED); /* Pairs with slot_claim. */
}

void *tap_start_scatter(void *result, void *self, const void *ranges) {
  start_scatter_method *real = original_of(M_START_SCATTER, CALLER);
  struct meter *meter = meter_of_engine(self);
  if (meter != NULL && !engine_state_of(meter)->follows_scatters) leave_out(meter, CALLS);
  return WITH_RESULT(real, result, self, ranges);
}

void tap_build_scatter(void *scatter, void *engine, const void *ranges) {
  build_scatter_method *real = original_of(M_BUILD_SCATTER, CALLER);
  struct building outer = building;
  unlist_scatter(scatter); /* An earlier one at this address never finished, if its build threw. */
  building = (struct building){engine, scatter};
  real(scatter, engine, ranges);
  building = outer;
}

void *tap_submit_scatter(struct result *result, void *transports, const struct vector *entries,
                         void *tasks) {
  submit_scatter_method *real = original_of(M_SUBMIT_SCATTER, CALLER);
  struct meter *meter = meter_for_scatters(building.engine);
  if (meter == NULL) return WITH_RESULT(real, result, transports, entries, tasks);
  const void *scatter = building.scatter;
  if (list_scatter(building, meter)) {
    increment(&engine_state_of(meter)->scatters);
    batch_allocated(meter, scatter, likely_count(meter, entries));
  }
  struct submission submission = batch_submitting(meter, scatter, entries);
  submission.stride = 0; /* A guess must not be taught to later batches. */
  void *returned = MARKED(WITH_RESULT(real, result, transports, entries, tasks));
  batch_submitted(meter, scatter, submission, result);
  binding_submitted(building.engine, scatter, false);
  return returned;
}

void tap_poll_scatter(void *scatter) {
  scatter_method *real = original_of(M_POLL_SCATTER, CALLER);
  real(scatter);
  struct followed open = find_scatter(scatter);
  if (open.batch == NULL) return;
  transfer_polled(open.meter, transfer_polling(open.meter, scatter), IN_PROGRESS);
  uint64_t ended = get(&open.batch->completed);
  if (ended > get(&open.batch->arrived)) transfer_moved(open.meter, open.slot);
  put(&open.batch->arrived, ended);
  /* Python always gets a ticket, and may keep one that timed out without ever asking again. */
  if (transfer_waited(open.meter, open.slot) >= LEAST_TIMEOUT) binding_polled(scatter);
}

/* Fragments that build refuses end before the scatter is listed, and are no part of the transfer.
 */
void tap_end_fragment(void *scatter, size_t range, size_t fragment, const struct result *result) {
  end_fragment_method *real = original_of(M_END_FRAGMENT, CALLER);
  struct batch *batch = find_scatter(scatter).batch;
  if (batch != NULL) {
    add(&batch->completed, 1, false);
    if (result->code != CODE_OK) put(&batch->failed, true);
  }
  real(scatter, range, fragment, result);
}

void tap_finish_scatter(void *scatter) {
  scatter_method *real = original_of(M_FINISH_SCATTER, CALLER);
  struct followed open = find_scatter(scatter);
  unlist_scatter(scatter);
  binding_freed(scatter);
  if (open.batch != NULL) {
    bool failed = get(&open.batch->failed);
    uint64_t entries = get(&open.batch->entries); /* 0 if it was refused, or has no size anyway */
    if (!failed && entries > 0 && entries != get(&open.batch->completed)) {
      transfer_misread(open.meter, open.slot);
      mark_off(open.meter, TRANSFER_SIZES);
    }
    transfer_polled(open.meter, transfer_polling(open.meter, scatter),
                    failed ? BACKEND_FAILED : SUCCESS);
    batch_freeing(open.meter, scatter);
  }
  /* This releases, and pairs with engine_end: the meter is no longer in use. */
  if (open.meter != NULL) atomic_fetch_sub(&engine_state_of(open.meter)->scatters, 1);
  real(scatter);
}
