package io.weir.core.internal.queue;

import io.weir.core.internal.aggregate.Accumulator;
import io.weir.core.internal.aggregate.PeerTotals;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.EventType;
import org.jspecify.annotations.Nullable;

/**
 * The layout of a record: one recording call in three words. No value is negative, which leaves the
 * sign bits free to tell the kinds apart.
 *
 * <pre>
 *                first    second              third
 *   sent         bytes    total ns            post ns, or NOT_POSTED
 *   received     ~bytes   total ns            post ns, or NOT_POSTED
 *   other event  value    ~event id           0
 *   failure      1        ~(events + cause)   bytes moved
 * </pre>
 */
public final class Records {
  public static final long NOT_POSTED = Accumulator.NOT_POSTED;

  private static final Cause[] CAUSES = Cause.values();

  private Records() {}

  public static long firstOf(Direction direction, long bytes) {
    return bytes ^ -direction.ordinal();
  }

  public static long secondOf(EventType event) {
    return ~event.id();
  }

  public static long secondOf(Cause cause) {
    return ~(EventType.COUNT + cause.ordinal());
  }

  /** Adds a record to some totals. Every record comes here, whether it was queued or not. */
  static void addTo(
      long first, long second, long third, @Nullable PeerTotals peer, Accumulator totals) {
    if (isTransfer(second)) {
      long postMicros = third < 0 ? NOT_POSTED : micros(third);
      totals.transfer(direction(first), value(first), postMicros, micros(second), peer);
    } else if (~second < EventType.COUNT) {
      // Two threads that misuse one recorder can mix their words; no value may then be negative.
      totals.event(event(second), value(first), peer);
    } else {
      totals.failure(cause(second), value(third), peer);
    }
  }

  static boolean isKnownKind(long second) {
    return ~second < EventType.COUNT + CAUSES.length;
  }

  static boolean isTransfer(long second) {
    return second >= 0;
  }

  static int direction(long first) {
    return (int) (first >>> 63);
  }

  static long value(long word) {
    return word ^ (word >> 63);
  }

  /** Returns the event of a record that is no transfer. */
  static EventType event(long second) {
    return ~second < EventType.COUNT
        ? EventType.ofId((int) ~second)
        : cause(second).status().event();
  }

  private static Cause cause(long second) {
    return CAUSES[(int) ~second - EventType.COUNT];
  }

  /**
   * Rounds half up. The unsigned shift keeps the largest values right when the sum wraps, and the
   * rest is a division by 125 without the JIT's correction for negative numbers.
   */
  public static long micros(long nanos) {
    return Math.multiplyHigh((nanos + 500) >>> 3, 0x20c49ba5e353f7cfL) >> 4;
  }
}
