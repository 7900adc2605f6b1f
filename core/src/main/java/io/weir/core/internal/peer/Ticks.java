package io.weir.core.internal.peer;

import java.util.concurrent.TimeUnit;

/**
 * Spares a transfer that moves often most of its clock reads. One thread ticks, and a time taken
 * since the last tick passes for now. A wait may therefore read long by the time between two ticks.
 */
public final class Ticks {
  private static final long NONE = Long.MAX_VALUE;

  // Each tick takes a cache line from every producer.
  private static final long SHORTEST = TimeUnit.MILLISECONDS.toNanos(1);

  // The writes in tick and suspend pair with the read in passesForNow.
  private volatile long latest = NONE;

  /** Ticks, by {@link System#nanoTime}. The caller must soon tick again, or suspend. */
  public void tick() {
    long now = System.nanoTime();
    if (latest == NONE || now - latest >= SHORTEST) {
      latest = now;
    }
  }

  /** Lets no time pass for now, until the next tick. */
  public void suspend() {
    latest = NONE;
  }

  boolean passesForNow(long nanos) {
    return nanos > latest;
  }
}
