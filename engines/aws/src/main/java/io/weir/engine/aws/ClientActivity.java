package io.weir.engine.aws;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * What could be using the connections of one meter's clients. While no response's body is open and
 * nothing moves or is answered, every connection waits for the store. Then so does a request that
 * is still in the pool, and the SDK's metrics are not needed to tell.
 */
final class ClientActivity {
  private static final long SILENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final AtomicInteger openBodies = new AtomicInteger();
  private volatile long lastNanos = System.nanoTime();

  void progressed() {
    lastNanos = System.nanoTime();
  }

  void bodyOpened() {
    openBodies.incrementAndGet();
  }

  void bodyEnded() {
    progressed();
    openBodies.decrementAndGet();
  }

  /** Returns whether the store has been silent for a while, or since an attempt began. */
  boolean isSilent(long attemptNanos) {
    return openBodies.get() == 0
        && (lastNanos - attemptNanos < 0 || System.nanoTime() - lastNanos > SILENCE_NANOS);
  }
}
