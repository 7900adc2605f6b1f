package io.weir.core.internal.queue;

import io.weir.core.internal.aggregate.Fields;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * The positions of a bounded queue from one producer to one consumer. Its user holds the slots: the
 * producer makes sure of room, fills them and publishes them.
 */
class Ring extends RingPositions.Padded {
  private static final VarHandle TAIL =
      Fields.handle(MethodHandles.lookup(), RingPositions.Producer.class, "tail");
  private static final VarHandle HEAD =
      Fields.handle(MethodHandles.lookup(), RingPositions.Consumer.class, "head");

  private final int mask;

  /** The capacity is a power of two. */
  Ring(int capacity) {
    mask = capacity - 1;
    limit = capacity;
  }

  final int capacity() {
    return mask + 1;
  }

  /** Producer only. Returns whether this many slots from the tail on are free. */
  final boolean hasRoom(int slots) {
    long end = tail + slots;
    if (end > limit) {
      // Acquire pairs with the release in consumed: a slot is read before we reuse it.
      long limit = (long) HEAD.getAcquire(this) + capacity();
      if (end > limit) {
        return false;
      }
      this.limit = limit;
    }
    return true;
  }

  /** Producer only. */
  final void publish(int slots) {
    // Release pairs with the acquire in published: a slot is visible before its position.
    TAIL.setRelease(this, tail + slots);
  }

  /** Consumer only. Returns the position after the last slot that may be read. */
  final long published() {
    // Acquire pairs with the release in publish.
    return (long) TAIL.getAcquire(this);
  }

  /** Consumer only. Gives the slots before this position back to the producer. */
  final void consumed(long position) {
    // Release pairs with the acquire in hasRoom.
    HEAD.setRelease(this, position);
  }

  final int slot(long position) {
    return (int) position & mask;
  }
}
