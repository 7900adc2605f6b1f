package io.weir.core.internal.queue;

import io.weir.core.internal.aggregate.Accumulator;
import io.weir.core.internal.aggregate.Aggregation;
import io.weir.core.internal.aggregate.Fields;
import io.weir.core.internal.aggregate.PeerTotals;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * A ring that cannot lose a count. When it is full, the producer adds the record to the lane's own
 * overflow totals, so the sums stay exact and only the raw stream has a gap.
 *
 * <p>Most of what queueing costs is moving the slots' cache lines between two cores. So a slot has
 * only two words, into which nearly every transfer fits. Any other record takes two slots.
 *
 * <pre>
 *   packed   first (40 bits) | peer (23) | 0    second (36) | third + 1 (28)
 *   wide                       peer (23) | 1    first                           second    third
 * </pre>
 */
public final class Lane extends Ring {
  private static final VarHandle CLAIMED =
      Fields.handle(MethodHandles.lookup(), RingPositions.Producer.class, "claimed");

  // Room is given back after this many slots, so that a producer need not wait out a whole lane.
  private static final int BATCH = 512;

  private static final int FIRST_SHIFT = 1 + PeerDirectory.NUMBER_BITS;
  private static final int THIRD_BITS = 28;
  private static final long WIDE = 1;

  private final long[] words;
  private final Accumulator overflow;

  /** The capacity is a power of two. */
  public Lane(int capacity, Aggregation aggregation) {
    super(capacity);
    words = new long[2 * capacity];
    overflow = aggregation.forWriter();
  }

  /** Producer only. */
  public void put(long first, long second, long third, @Nullable PeerTotals peer) {
    long excess =
        (first << FIRST_SHIFT >> FIRST_SHIFT ^ first)
            | second >>> (Long.SIZE - THIRD_BITS)
            | (third + 1) >>> THIRD_BITS;
    long tag = peer == null ? PeerDirectory.NONE : peer.number() << 1;
    if (excess == 0 && hasRoom(1)) {
      fill(tail, first << FIRST_SHIFT | tag, second << THIRD_BITS | (third + 1));
      publish(1);
    } else if (excess != 0 && hasRoom(2)) {
      fill(tail, tag | WIDE, first);
      fill(tail + 1, second, third);
      publish(2);
    } else {
      Records.addTo(first, second, third, peer, overflow);
    }
  }

  private void fill(long position, long low, long high) {
    int at = 2 * slot(position);
    words[at] = low;
    words[at + 1] = high;
  }

  /** Makes the caller this lane's producer, unless another thread is. */
  boolean tryClaim() {
    // Pairs with the release in unclaim: we see the last producer's tail, limit and overflow.
    return CLAIMED.compareAndSet(this, 0L, 1L);
  }

  void unclaim() {
    // Release pairs with the compare-and-set in tryClaim.
    CLAIMED.setRelease(this, 0L);
  }

  /** Consumer only. Adds up and forwards the records published so far, and returns their slots. */
  int drainTo(Accumulator totals, Mailbox[] mailboxes, PeerDirectory directory) {
    long start = head;
    long end = published();
    while (head < end) {
      consumed(drain(head, (int) Math.min(end - head, BATCH), totals, mailboxes, directory));
    }
    return (int) (head - start);
  }

  /** Takes the records that begin in these slots, and returns the position after them. */
  private long drain(
      long from, int slots, Accumulator totals, Mailbox[] mailboxes, PeerDirectory directory) {
    int taken = 0;
    while (taken < slots) {
      int at = 2 * slot(from + taken++);
      long low = words[at];
      long high = words[at + 1];
      long first = low >> FIRST_SHIFT;
      long second = high >>> THIRD_BITS;
      long third = (high & ((1 << THIRD_BITS) - 1)) - 1;
      if ((low & WIDE) != 0) {
        at = 2 * slot(from + taken++);
        first = high;
        second = words[at];
        third = words[at + 1];
        if (!Records.isKnownKind(second)) {
          continue; // Two threads have misused one recorder. That must not stop the drain for good.
        }
      }
      PeerTotals peer = directory.find((int) low >> 1 & PeerDirectory.NUMBERS);
      for (Mailbox mailbox : mailboxes) {
        mailbox.put(first, second, third, peer);
      }
      Records.addTo(first, second, third, peer, totals);
    }
    return from + taken;
  }

  Accumulator overflow() {
    return overflow;
  }
}
