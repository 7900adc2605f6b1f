package io.weir.core;

import io.weir.spi.Problems;
import java.util.function.LongSupplier;

/** The host's own clock. Snapshots and transfers read it, so one that threw would stop them all. */
final class GuardedClock implements LongSupplier {
  private final LongSupplier clock;
  private volatile long lastReading;
  private volatile boolean failed;

  GuardedClock(LongSupplier clock) {
    this.clock = clock;
  }

  @Override
  public long getAsLong() {
    try {
      long now = clock.getAsLong();
      lastReading = now;
      return now;
    } catch (RuntimeException e) {
      failed = true;
      return lastReading;
    }
  }

  void watch(Problems problems) {
    if (failed) {
      problems.warn(
          "The builder's clock threw, and while it does, no time passes for peers and transfers.");
    }
  }
}
