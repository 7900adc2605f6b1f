package io.weir.core.internal.queue;

import io.weir.core.internal.aggregate.Accumulator;
import io.weir.core.internal.aggregate.Aggregation;
import io.weir.core.internal.aggregate.Fields;
import io.weir.core.internal.aggregate.PeerTotals;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * A ring that cannot lose a count. When it is full, the producer folds the record into the lane's
 * own overflow totals, so the sums stay exact and only the raw stream has a gap.
 */
public final class Lane extends Ring {
  private static final VarHandle CLAIMED =
      Fields.handle(MethodHandles.lookup(), RingPositions.Producer.class, "claimed");

  // Room is given back after this many records, so that a producer need not wait out a whole lane.
  private static final int BATCH = 512;

  private final int[] peers;
  private final Accumulator overflow;

  /** The capacity is a power of two. */
  public Lane(int capacity, Aggregation aggregation) {
    super(capacity);
    peers = new int[capacity];
    overflow = aggregation.forWriter();
  }

  /** Producer only. */
  public void put(long first, long second, long third, @Nullable PeerTotals peer) {
    int slot = nextSlot();
    if (slot == FULL) {
      Records.fold(first, second, third, peer, overflow);
    } else {
      peers[slot] = peer == null ? PeerDirectory.NONE : peer.number();
      publish(slot, first, second, third);
    }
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

  /** Consumer only. Folds and forwards the records published so far, and returns how many. */
  int drainTo(Accumulator totals, Mailbox[] mailboxes, PeerDirectory directory) {
    long start = head;
    long end = published();
    for (long position = start; position < end; position = head) {
      int from = slot(position);
      int to = from + (int) Math.min(end - position, Math.min(BATCH, capacity() - from));
      for (Mailbox mailbox : mailboxes) {
        for (int slot = from; slot < to; slot++) {
          mailbox.put(first(slot), second(slot), third(slot), directory.find(peers[slot]));
        }
      }
      fold(from, to, totals, directory);
      consumed(position + to - from);
    }
    return (int) (end - start);
  }

  private void fold(int from, int to, Accumulator totals, PeerDirectory directory) {
    for (int slot = from; slot < to; slot++) {
      Records.fold(first(slot), second(slot), third(slot), directory.find(peers[slot]), totals);
    }
  }

  Accumulator overflow() {
    return overflow;
  }
}
