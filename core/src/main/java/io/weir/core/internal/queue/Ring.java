package io.weir.core.internal.queue;

import io.weir.core.internal.aggregate.Fields;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * A bounded queue of {@linkplain Records records} from one producer to one consumer. The producer
 * takes a slot and then publishes it, and between the two may fill a parallel array of its own.
 */
class Ring extends RingPositions.Padded {
  static final int FULL = -1;

  private static final VarHandle TAIL =
      Fields.handle(MethodHandles.lookup(), RingPositions.Producer.class, "tail");
  private static final VarHandle HEAD =
      Fields.handle(MethodHandles.lookup(), RingPositions.Consumer.class, "head");

  private final long[] words;
  private final int mask;

  /** The capacity is a power of two. */
  Ring(int capacity) {
    words = new long[3 * capacity];
    mask = capacity - 1;
    limit = capacity;
  }

  final int capacity() {
    return mask + 1;
  }

  /** Producer only. Returns the slot of the next record, or {@link #FULL}. */
  final int nextSlot() {
    long position = tail;
    if (position >= limit) {
      // Acquire pairs with the release in consumed: a slot is read before we reuse it.
      long limit = (long) HEAD.getAcquire(this) + capacity();
      if (position >= limit) {
        return FULL;
      }
      this.limit = limit;
    }
    return slot(position);
  }

  /** Producer only. */
  final void publish(int slot, long first, long second, long third) {
    long[] words = this.words;
    words[3 * slot] = first;
    words[3 * slot + 1] = second;
    words[3 * slot + 2] = third;
    // Release pairs with the acquire in published: the record is visible before its position.
    TAIL.setRelease(this, tail + 1);
  }

  /** Consumer only. Returns the position after the last record that may be read. */
  final long published() {
    // Acquire pairs with the release in publish.
    return (long) TAIL.getAcquire(this);
  }

  /** Consumer only. Gives the slots before this position back to the producer. */
  final void consumed(long position) {
    // Release pairs with the acquire in nextSlot.
    HEAD.setRelease(this, position);
  }

  final int slot(long position) {
    return (int) position & mask;
  }

  final long first(int slot) {
    return words[3 * slot];
  }

  final long second(int slot) {
    return words[3 * slot + 1];
  }

  final long third(int slot) {
    return words[3 * slot + 2];
  }
}
