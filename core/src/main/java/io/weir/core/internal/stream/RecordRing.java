package io.weir.core.internal.stream;

import io.weir.core.internal.totals.Records;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A bounded ring from any number of writers to any number of {@link RingCursor}s. A writer claims
 * slots with one compare-and-set, fills them, and publishes each by its stamp.
 *
 * <p>A writer that needs the room of unread records evicts them from the slow cursor, and counts
 * them there, so one reader cannot hold up another. A reader could see for itself that it had been
 * lapped, but not what the lost records were, and they do not all count alike. A slot that is still
 * being filled cannot be evicted, so a writer that was paused for a whole lap spoils no later
 * record. Until it goes on, new records are counted as missed.
 *
 * <p>A slot is spread over four arrays, so that a batch is a few block copies, and an eviction
 * reads only the two small ones.
 *
 * <pre>
 *   stamps       how many laps have been published in the slot
 *   codes        what the record is
 *   words        as in {@link Records}, with the clock of its end in place of its kind
 *   references   as many as the ring's user asks for
 * </pre>
 */
final class RecordRing {
  static final int END = Records.KIND;

  /** A code says what a record is, and so how much it counts for each reader. */
  static final int CODES = 1 << Byte.SIZE;

  /** The code of a slot that was claimed and then not needed. */
  static final int VOID = CODES - 1;

  static final long FULL = -1;

  private static final long PAUSE_NANOS = 10_000;

  final int capacity;
  final int referencesPerSlot;
  final byte[] codes;
  final long[] words;
  final @Nullable Object[] references;

  private final int[] stamps;
  private final AtomicLong tail = new AtomicLong();

  // Replaced whole, under the monitor.
  private volatile RingCursor[] cursors = {};

  // Set once. Whoever reuses a slot has seen the publication that followed this write.
  private boolean hasReferences;

  /** The capacity is a power of two. */
  RecordRing(int capacity, int referencesPerSlot) {
    this.capacity = capacity;
    this.referencesPerSlot = referencesPerSlot;
    this.stamps = new int[capacity];
    this.codes = new byte[capacity];
    this.words = new long[Records.WORDS * capacity];
    this.references = new Object[referencesPerSlot * capacity];
  }

  int slot(long position) {
    return (int) position & (capacity - 1);
  }

  /**
   * Returns whether a writer must store this reference. Under G1 even nulls cost, and they need not
   * be stored until there has been something else to overwrite.
   */
  boolean needsReference(@Nullable Object reference) {
    if (reference != null && !hasReferences) {
      hasReferences = true;
    }
    return hasReferences;
  }

  /** Returns the position after the last slot that was claimed. */
  long tail() {
    return tail.get();
  }

  /** Returns the first of some slots, all of which the caller must publish, or {@link #FULL}. */
  long claim(int count) {
    while (true) {
      long position = tail.get();
      for (RingCursor cursor : cursors) {
        if (!cursor.evictBefore(position + count - capacity)) {
          return FULL;
        }
      }
      // Pairs with the reads in tail: a cursor that was starting meanwhile starts again.
      if (tail.compareAndSet(position, position + count)) {
        return position;
      }
    }
  }

  /**
   * Claims a slot and fills it up to its first reference, or else counts the record and returns
   * {@link #FULL}.
   */
  long begin(int code, long value, long postNanos, long nanos, long end, @Nullable Object subject) {
    long position = claim(1);
    if (position == FULL) {
      miss(code, 1);
    } else {
      int slot = slot(position);
      codes[slot] = (byte) code;
      Records.write(words, Records.WORDS * slot, end, value, postNanos, nanos);
      if (needsReference(subject)) {
        references[referencesPerSlot * slot] = subject;
      }
    }
    return position;
  }

  /** Adds a record that has one reference at most. */
  void add(int code, long value, long postNanos, long nanos, long end, @Nullable Object subject) {
    long position = begin(code, value, postNanos, nanos, end, subject);
    if (position != FULL) {
      publish(position, 1);
    }
  }

  /** Publishes slots that do not wrap. */
  void publish(long position, int count) {
    VarHandle.releaseFence(); // Pairs with the fence in isPublished.
    Arrays.fill(stamps, slot(position), slot(position) + count, lap(position) + 1);
  }

  private int lap(long position) {
    return (int) (position >>> Integer.numberOfTrailingZeros(capacity));
  }

  /** Returns whether records that do not wrap are all published, or later ones in their slots. */
  boolean isPublished(long position, int count) {
    int from = slot(position);
    int published = lap(position) + 1;
    int lags = 0;
    for (int slot = from; slot < from + count; slot++) {
      lags |= stamps[slot] - published;
    }
    VarHandle.acquireFence(); // Pairs with the fence in publish.
    return lags >= 0;
  }

  /** Waits for the writers of the records between two positions, as a flush must. */
  void awaitPublished(long from, long to) {
    for (long position = from; position < to; ) {
      int count = untilWrap(position, to - position);
      if (isPublished(position, count)) {
        position += count;
      } else {
        LockSupport.parkNanos(PAUSE_NANOS);
      }
    }
  }

  /** Returns how many of some slots come before the ring wraps. */
  int untilWrap(long position, long count) {
    return (int) Math.min(count, capacity - slot(position));
  }

  /** Counts, for every cursor, records that never came into the ring. */
  void miss(int code, long records) {
    for (RingCursor cursor : cursors) {
      cursor.miss(cursor.weights[code] * Math.min(records, RingCursor.MOST_MISSED));
    }
  }

  /** The same for the {@link Records} between two offsets, whose kinds are codes. */
  void miss(long[] lost, int from, int to) {
    for (RingCursor cursor : cursors) {
      long weight = 0;
      for (int at = from; at < to; at += Records.WORDS) {
        weight += cursor.weights[(int) lost[at + Records.KIND]];
      }
      cursor.miss(weight);
    }
  }

  /**
   * Returns a cursor that is given every record from now on.
   *
   * @param weights by code, how much a record counts if it is missed
   */
  synchronized RingCursor open(byte[] weights) {
    var cursor = new RingCursor(this, weights);
    cursors = Stream.concat(Stream.of(cursors), Stream.of(cursor)).toArray(RingCursor[]::new);
    long start = cursor.startAtTail();
    // Only the older cursors guard the slots that are being filled, and they could close next.
    awaitPublished(Math.max(0, start - capacity), start);
    return cursor;
  }

  /** Counts what the cursor has left unread as missed. */
  synchronized void close(RingCursor cursor) {
    cursor.evictBefore(tail());
    cursor.stop();
    cursors = Stream.of(cursors).filter(each -> each != cursor).toArray(RingCursor[]::new);
  }

  boolean isRead() {
    return cursors.length > 0;
  }
}
