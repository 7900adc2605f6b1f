package io.weir.core.internal.declared;

import io.weir.core.internal.totals.Records;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/**
 * One series of a declared counter, for any number of threads. It stops at the largest long, and
 * pays for that when it is read: small amounts need billions of calls to take their sum from
 * negative back to positive, and the rare large ones have a sum of their own that cannot wrap.
 */
public final class CounterSum {
  private static final long LARGE = 1L << 31;

  private final LongAdder small = new LongAdder();
  private final AtomicLong large = new AtomicLong();

  /** Adds an amount that is not negative. */
  public void add(long amount) {
    if (amount < LARGE) {
      small.add(amount);
    } else {
      large.accumulateAndGet(amount, Records::saturatedSum);
    }
  }

  long sum() {
    long sum = small.sum();
    if (sum < 0) {
      large.set(Long.MAX_VALUE);
    }
    return Records.saturatedSum(Math.max(0, sum), large.get());
  }
}
