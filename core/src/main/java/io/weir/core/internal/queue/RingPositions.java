package io.weir.core.internal.queue;

/**
 * A ring's mutable fields, with 128 bytes (a prefetched pair of cache lines) around each side's, so
 * that neither side's writes evict what the other reads. The JVM reorders fields within a class but
 * keeps a superclass's first, hence the chain.
 */
@SuppressWarnings("MultiVariableDeclaration")
final class RingPositions {
  private RingPositions() {}

  abstract static class Before {
    long a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15;
  }

  abstract static class Producer extends Before {
    /** The position of the next record. */
    long tail;

    /** The position at which the ring was full when the producer last read the head. */
    long limit;

    /** 1 while a thread has claimed a shared lane. */
    long claimed;
  }

  abstract static class Between extends Producer {
    long b0, b1, b2, b3, b4, b5, b6, b7, b8, b9, b10, b11, b12, b13, b14, b15;
  }

  abstract static class Consumer extends Between {
    /** The position of the oldest unread record. */
    long head;
  }

  abstract static class Padded extends Consumer {
    long c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10, c11, c12, c13, c14, c15;
  }
}
