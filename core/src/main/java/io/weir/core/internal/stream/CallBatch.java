package io.weir.core.internal.stream;

import static io.weir.core.internal.totals.Records.WORDS;

import io.weir.core.internal.totals.Records;
import io.weir.core.internal.totals.Stripe;
import io.weir.core.internal.totals.VarHandles;
import io.weir.spi.Labels;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Gathers one producer's records for a ring, so that many share one claim and one read of the
 * clock. Either would cost more than all the rest of a recording call.
 *
 * <p>The producer forwards a full batch, and a reader forwards what has gathered so far. Neither
 * waits for the other: both claim slots and copy, and the one that then moves {@code forwarded}
 * publishes the records, while the other publishes voids. The winner's claim came before any that
 * the producer makes next, so its records keep their order. Were the lane's consumer to forward
 * them, any pause of that consumer would leave a gap.
 */
@SuppressWarnings({"MultiVariableDeclaration", "unused"})
final class CallBatch extends Stripe {
  private static final VarHandle TAIL = VarHandles.field(MethodHandles.lookup(), "tail");
  private static final VarHandle FORWARDED = VarHandles.field(MethodHandles.lookup(), "forwarded");

  private static final int MAX_RECORDS = 128;

  private long tail;
  private long forwarded;
  private long b0, b1, b2, b3, b4, b5, b6, b7;

  private final RecordRing ring;
  private final LongSupplier clock;
  private final long[] words; // Each record has its code for a kind.
  private final @Nullable Labels[] links;
  private final @Nullable CallBatch guests;

  /** Makes the batch of a lane's owner, with one more for the threads that find the lane owned. */
  CallBatch(RecordRing ring, LongSupplier clock) {
    this(ring, clock, new CallBatch(ring, clock, null));
  }

  private CallBatch(RecordRing ring, LongSupplier clock, @Nullable CallBatch guests) {
    this.ring = ring;
    this.clock = clock;
    this.links = new Labels[Math.min(ring.capacity, MAX_RECORDS)];
    this.words = new long[WORDS * links.length];
    this.guests = guests;
  }

  /** Producer only. */
  void put(int code, long value, long postNanos, long nanos, @Nullable Labels link) {
    long position = tail;
    int at = (int) position * WORDS & (words.length - 1);
    Records.write(words, at, code, value, postNanos, nanos);
    if (ring.needsReference(link)) {
      links[at / WORDS] = link;
    }
    // Release pairs with the acquire in forward: a slot is visible before its position.
    TAIL.setRelease(this, position + 1);
    if (at == words.length - WORDS) {
      forward(/* isProducer= */ true);
    }
  }

  /** Takes a record from any thread but the producer. */
  void putAsGuest(int code, long value, long postNanos, long nanos, @Nullable Labels link) {
    CallBatch batch = guests;
    if (batch == null || !batch.tryClaim()) {
      forward(); // This thread's earlier records go first.
      ring.add(code, value, postNanos, nanos, clock.getAsLong(), link);
      return;
    }
    try {
      batch.put(code, value, postNanos, nanos, link);
    } finally {
      batch.unclaim();
    }
  }

  /** Any thread. When it returns, each record that was put before has a slot or is missed. */
  void forward() {
    forward(/* isProducer= */ false);
  }

  private void forward(boolean isProducer) {
    long end = (long) TAIL.getAcquire(this); // Pairs with the release in put.
    if (guests != null) {
      guests.forward(); // The producer may have been a guest until the lane's last owner ended.
    }
    for (long from = forwarded(); from < end; from = forwarded()) {
      tryForward(from, (int) (end - from), isProducer);
    }
  }

  private long forwarded() {
    return (long) FORWARDED.getAcquire(this); // Pairs with the compare-and-set in tryAdvance.
  }

  /** The records never wrap here, since the producer forwards them all at the last slot. */
  private void tryForward(long from, int count, boolean isProducer) {
    int first = (int) from & (links.length - 1);
    long now = clock.getAsLong();
    long position = ring.claim(count);
    if (position == RecordRing.FULL) {
      tryDrop(from, first, count, isProducer);
      return;
    }
    int untilWrap = ring.untilWrap(position, count);
    copy(first, ring.slot(position), untilWrap, now);
    copy(first + untilWrap, 0, count - untilWrap, now);
    if (!tryAdvance(from, count)) {
      for (int i = 0; i < count; i++) {
        ring.codes[ring.slot(position + i)] = (byte) RecordRing.VOID;
      }
    }
    ring.publish(position, untilWrap);
    ring.publish(position + untilWrap, count - untilWrap);
  }

  /** Only the producer can still read records once they are gone, and so count all at once. */
  private void tryDrop(long from, int first, int count, boolean isProducer) {
    if (!isProducer) {
      int code = (int) words[WORDS * first + Records.KIND];
      ring.miss(code, tryAdvance(from, 1) ? 1 : 0);
    } else if (tryAdvance(from, count)) {
      ring.miss(words, WORDS * first, WORDS * (first + count));
    }
  }

  private void copy(int from, int to, int count, long now) {
    System.arraycopy(words, WORDS * from, ring.words, WORDS * to, WORDS * count);
    for (int slot = to; slot < to + count; slot++) {
      ring.codes[slot] = (byte) ring.words[WORDS * slot + Records.KIND];
      ring.words[WORDS * slot + RecordRing.END] = now;
    }
    if (ring.needsReference(null)) {
      System.arraycopy(links, from, ring.references, to, count);
    }
  }

  private boolean tryAdvance(long from, int count) {
    // Pairs with the acquire in forwarded: the producer reuses a slot only after it was copied.
    return FORWARDED.compareAndSet(this, from, from + count);
  }
}
