package io.weir.core.internal.queue;

import io.weir.core.internal.totals.AgentTotals;
import io.weir.core.internal.totals.Aggregation;
import io.weir.core.internal.totals.PeerTotals;
import io.weir.core.internal.totals.Records;
import io.weir.core.internal.totals.Stripe;
import io.weir.core.internal.totals.VarHandles;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A small queue from one producer to an agent's totals, which cannot lose a count.
 *
 * <p>Its consumer is a role, taken by one compare-and-set. A producer that finds the lane full
 * takes the role, and adds up the batch while that is still in its own cache. A thread that only
 * consumed would cost more than it saved, since every slot would cross between two cores. A
 * snapshot takes the role too, and a producer that finds the lane full just then adds its record to
 * the atomic overflow totals. So a producer never waits.
 *
 * <p>A slot names no peer. Storing a reference in an old array costs a fence under G1, which is
 * more than it costs the producer to add the peer's share to a row of its own.
 */
@SuppressWarnings({"MultiVariableDeclaration", "unused"})
public final class Lane extends Stripe {
  private static final VarHandle TAIL = VarHandles.field(MethodHandles.lookup(), "tail");
  private static final VarHandle HEAD = VarHandles.field(MethodHandles.lookup(), "head");
  private static final VarHandle OWNER = VarHandles.field(MethodHandles.lookup(), "owner");
  private static final VarHandle CONSUMING = VarHandles.field(MethodHandles.lookup(), "consuming");

  private static final long PAUSE_NANOS = 10_000;

  // Positions count words: the next record's, the one at which the lane was full when the producer
  // last looked, and the oldest unread record's.
  private long tail;
  private long limit;
  private long head;

  // It is 1 while a thread is the consumer.
  private long consuming;

  private long b0, b1, b2, b3, b4, b5, b6, b7;

  // The producer of a lane that is never claimed. Only the thread named here can find itself here.
  private @Nullable Thread owner;

  private final long[] words;
  private final int writer;
  private final AgentTotals queued;
  private final AgentTotals overflow;

  /** The capacity is a power of two, and at most {@link AgentTotals#MAX_BATCH}. */
  Lane(int capacity, Aggregation aggregation, AgentTotals overflow) {
    words = new long[Records.WORDS * capacity];
    limit = words.length;
    writer = aggregation.newWriter();
    queued = aggregation.forWriter();
    this.overflow = overflow;
  }

  /** Producer only. Takes one of the {@link Records}. */
  public void put(int kind, long value, long postNanos, long nanos, @Nullable PeerTotals peer) {
    if (peer != null) {
      peer.add(writer, kind, value, postNanos, nanos);
    }
    long position = tail;
    if (position == limit && !makeRoom()) {
      overflow.add(kind, value, postNanos, nanos);
      return;
    }
    Records.write(words, (int) position & (words.length - 1), kind, value, postNanos, nanos);
    // Release pairs with the acquire in published: a slot is visible before its position.
    TAIL.setRelease(this, position + Records.WORDS);
    if (position + Records.WORDS == limit) {
      makeRoom(); // Here and not in the next call, whose record would have to be saved across it.
    }
  }

  private boolean makeRoom() {
    tryDrain();
    limit = consumed() + words.length;
    return tail < limit;
  }

  /** Returns once every record that was put before this call is in the totals. */
  void drain() {
    long end = published();
    while (consumed() < end && !tryDrain()) {
      // The producer is adding up a batch, or was paused in one.
      LockSupport.parkNanos(PAUSE_NANOS);
    }
  }

  /** Adds up the records published so far, unless another thread is the consumer. */
  boolean tryDrain() {
    if (!tryBecomeConsumer()) {
      return false;
    }
    try {
      long end = published();
      int from = (int) head & (words.length - 1);
      int to = from + (int) (end - head);
      queued.addBatch(words, from, Math.min(to, words.length));
      if (to > words.length) {
        queued.addBatch(words, 0, to - words.length);
      }
      // Release pairs with the acquire in consumed: a slot is counted before it is seen as free.
      HEAD.setRelease(this, end);
      return true;
    } finally {
      resignAsConsumer();
    }
  }

  private long published() {
    return (long) TAIL.getAcquire(this); // Pairs with the release in put.
  }

  private long consumed() {
    return (long) HEAD.getAcquire(this); // Pairs with the release in tryDrain.
  }

  boolean tryBecomeConsumer() {
    // Pairs with the release in resignAsConsumer: we see the last consumer's head and totals.
    return CONSUMING.compareAndSet(this, 0L, 1L);
  }

  void resignAsConsumer() {
    CONSUMING.setRelease(this, 0L); // Pairs with the compare-and-set in tryBecomeConsumer.
  }

  /** Returns its number among its agent's lanes, which count from 1. */
  public int number() {
    return writer;
  }

  /** Returns whether the caller is the producer, which it becomes if no living thread is. */
  public boolean tryOwn() {
    Thread caller = Thread.currentThread();
    Thread seen = owner;
    // A thread's end orders its writes before isAlive, and the swap pairs with the write in disown.
    return seen == caller
        || ((seen == null || !seen.isAlive()) && OWNER.compareAndSet(this, seen, caller));
  }

  /** Lets any thread own the lane. The owner's calls must have returned. */
  void disown() {
    OWNER.setVolatile(this, (Thread) null); // Pairs with the compare-and-set in tryOwn.
  }

  /** Lets go of an owner that has ended, which would keep its class loader in memory. */
  void forgetEndedOwner() {
    Thread seen = owner;
    if (seen != null && !seen.isAlive()) {
      OWNER.compareAndSet(this, seen, (Thread) null); // Pairs with the one in tryOwn.
    }
  }

  AgentTotals queued() {
    return queued;
  }
}
