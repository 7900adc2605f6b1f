package io.weir.core.internal.stream;

import static io.weir.core.internal.totals.Records.WORDS;

import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * One reader's place in a {@link RecordRing}. Whoever moves its head past a record has that record:
 * the reader to deliver it, or a writer to count it as missed. So each is given or counted, once.
 *
 * <p>The reader works on a copy, so an exporter that blocks holds no slot.
 */
final class RingCursor {
  private static final int MAX_BATCH = 4096;

  // The head of a cursor that has not started or has stopped, which guards and gives nothing.
  private static final long AWAY = Long.MAX_VALUE;

  // A damaged file can claim any loss, and several of these counts are added up.
  static final long MOST_MISSED = Long.MAX_VALUE / 16;

  final RecordRing ring;
  final byte[] weights;

  private final AtomicLong head = new AtomicLong(AWAY);
  private final AtomicLong missed = new AtomicLong();

  // The reader's copy of a batch, and its place in that.
  private final byte[] codes;
  private final long[] words;
  private final @Nullable Object[] references;
  private int current;
  private int next;
  private int count;
  private long goal;

  RingCursor(RecordRing ring, byte[] weights) {
    this.ring = ring;
    this.weights = weights;
    this.codes = new byte[Math.min(ring.capacity, MAX_BATCH)];
    this.words = new long[WORDS * codes.length];
    this.references = new Object[ring.referencesPerSlot * codes.length];
  }

  /** Returns where it starts. While it was away, writers may have passed the tail that it read. */
  long startAtTail() {
    long start;
    do {
      start = ring.tail();
      head.set(start); // Pairs with the read in evictBefore.
    } while (ring.tail() != start);
    return start;
  }

  void stop() {
    head.set(AWAY); // Pairs with the swap in take, which then trusts none of its copy.
  }

  /** Any thread. Counts what is unread before a position as missed, unless some is unpublished. */
  boolean evictBefore(long limit) {
    // The read pairs with the swap in take: a record is copied before its slot is reused.
    for (long from = head.get(); from < limit; from = head.get()) {
      int count = ring.untilWrap(from, limit - from);
      if (!ring.isPublished(from, count)) {
        return false;
      }
      // A producer does this for every record while a reader lags, so the JIT must unroll it.
      int weight = 0;
      for (int slot = ring.slot(from), end = slot + count; slot < end; slot++) {
        weight += weights[Byte.toUnsignedInt(ring.codes[slot])];
      }
      if (head.compareAndSet(from, from + count)) {
        missed.addAndGet(weight);
      }
    }
    return true;
  }

  /** Any thread. */
  void miss(long weight) {
    missed.accumulateAndGet(weight, (a, b) -> Math.min(a + b, MOST_MISSED));
  }

  /** Any thread. Returns the weight of all that it has missed. */
  long missed() {
    return missed.get();
  }

  /** Makes all that the ring has now its goal. */
  void aim() {
    goal = ring.tail();
  }

  boolean isBehind() {
    return head.get() < goal;
  }

  /** Counts what is left before its goal as missed. */
  void skipToGoal() {
    while (isBehind()) {
      take();
      skipBatch();
    }
  }

  /** Copies the oldest unread records, for {@link #next} to go through. */
  void take() {
    long from = head.get();
    count = ring.untilWrap(from, Math.max(0, Math.min(ring.tail() - from, codes.length)));
    ring.awaitPublished(from, from + count);
    int slot = ring.slot(from);
    int each = ring.referencesPerSlot;
    System.arraycopy(ring.codes, slot, codes, 0, count);
    System.arraycopy(ring.words, WORDS * slot, words, 0, WORDS * count);
    System.arraycopy(ring.references, each * slot, references, 0, each * count);
    // Pairs with the compare-and-set in evictBefore. What was evicted meanwhile may be torn, and
    // is already counted. To start again instead could starve a reader behind a busy writer.
    long evicted = head.getAndAccumulate(from + count, Math::max) - from;
    next = (int) Math.min(evicted, count);
  }

  /** Moves to the batch's next record that counts for this reader; returns false at its end. */
  boolean next() {
    while (next < count) {
      current = next++;
      if (weight() > 0) {
        return true;
      }
    }
    return false;
  }

  /** Counts the rest of the batch as missed. */
  void skipBatch() {
    long unread = 0;
    while (next()) {
      unread += weight();
    }
    missed.addAndGet(unread);
  }

  int weight() {
    return weights[code()];
  }

  int code() {
    return Byte.toUnsignedInt(codes[current]);
  }

  long word(int index) {
    return words[WORDS * current + index];
  }

  /** Returns null for one that this ring's slots do not have. */
  @Nullable Object reference(int index) {
    int each = ring.referencesPerSlot;
    return index < each ? references[each * current + index] : null;
  }
}
