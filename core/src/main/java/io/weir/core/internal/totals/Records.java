package io.weir.core.internal.totals;

import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.EventType;
import io.weir.spi.Fault;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The layout of a record, which is one recording call in four words.
 *
 * <pre>
 *   kind                                      value         post ns          total ns
 *   a completed transfer, by direction        bytes         or NOT_POSTED    total ns
 *   the other way of an exchange, likewise    bytes         0                0
 *   one of NIXL's events                      its value     0                0
 *   an incomplete transfer, by cause          bytes moved   its fault, or 0  total ns, or 0
 * </pre>
 */
public final class Records {
  public static final int KIND = 0;
  public static final int VALUE = 1;
  public static final int POST_NANOS = 2;
  public static final int NANOS = 3;
  public static final int WORDS = 4;

  /** The post time of a transfer that has none. */
  public static final long NOT_POSTED = -1;

  private static final Cause[] CAUSES = Cause.values();

  // The first kind of each group. A transfer's kind is the ordinal of its direction.
  private static final int EXCHANGES = 2;
  private static final int EVENTS = 4;
  private static final int FAILURES = EVENTS + EventType.COUNT;

  /** The number of kinds. */
  public static final int KINDS = FAILURES + CAUSES.length;

  private Records() {}

  /** Fills the four words from this offset. */
  public static void write(
      long[] words, int at, long kind, long value, long postNanos, long nanos) {
    words[at + KIND] = kind;
    words[at + VALUE] = value;
    words[at + POST_NANOS] = postNanos;
    words[at + NANOS] = nanos;
  }

  public static int transfer(Direction direction) {
    return direction.ordinal();
  }

  /** Returns the kind of the bytes that went in this direction, against that of their transfer. */
  public static int exchange(Direction direction) {
    return EXCHANGES + direction.ordinal();
  }

  public static int event(EventType event) {
    return EVENTS + event.id();
  }

  public static int failure(Cause cause) {
    return FAILURES + cause.ordinal();
  }

  /** Returns the third word of an incomplete transfer, whose fault is null if it was not stated. */
  public static int fault(@Nullable Fault fault) {
    return fault == null ? 0 : 1 + fault.ordinal();
  }

  /** An answer is an incomplete transfer that is nobody's fault, and is none of NIXL's events. */
  public static boolean isAnswer(int kind, long postNanos) {
    return isFailure(kind) && postNanos == fault(Fault.NONE);
  }

  public static boolean isTransfer(int kind) {
    return kind < EXCHANGES;
  }

  static boolean isExchange(int kind) {
    return kind >= EXCHANGES && kind < EVENTS;
  }

  public static boolean isFailure(int kind) {
    return kind >= FAILURES;
  }

  /** Returns the ordinal of the direction of a transfer or an exchange. */
  public static int directionOf(int kind) {
    return kind & 1;
  }

  public static Cause causeOf(int failure) {
    return CAUSES[failure - FAILURES];
  }

  /** Returns the one event of a record that is no transfer. */
  static EventType eventOf(int kind) {
    if (isExchange(kind)) {
      return directionOf(kind) == 0 ? EventType.TX_BYTES : EventType.RX_BYTES;
    }
    return isFailure(kind) ? causeOf(kind).status().event() : EventType.ofId(kind - EVENTS);
  }

  /** Returns those of a record's events that are enabled, in NIXL's order. */
  public static List<EventType> eventsOf(int kind, Set<EventType> enabled) {
    Direction way = Direction.values()[directionOf(kind)];
    Stream<EventType> all =
        isTransfer(kind)
            ? Stream.of(EventType.XFER_POST_TIME, EventType.XFER_TIME, way.bytes(), way.requests())
            : Stream.of(eventOf(kind));
    return all.filter(enabled::contains).toList();
  }

  /** Returns a bit for each kind of record that holds any of these events. */
  public static long kindsWith(Set<EventType> events) {
    long kinds = 0;
    for (int kind = 0; kind < KINDS; kind++) {
      kinds |= eventsOf(kind, events).isEmpty() ? 0 : 1L << kind;
    }
    return kinds;
  }

  /**
   * Rounds half up. The unsigned shift keeps the largest values right when the sum wraps, and the
   * rest is a division by 125 without the JIT's correction for negative numbers.
   */
  public static long micros(long nanos) {
    return Math.multiplyHigh((nanos + 500) >>> 3, 0x20c49ba5e353f7cfL) >> 4;
  }

  /** Adds two counts that are not negative, and stops at the largest long. */
  public static long saturatedSum(long a, long b) {
    long sum = a + b;
    return sum < 0 ? Long.MAX_VALUE : sum;
  }

  /** As {@link #micros}, but quicker, for a time below 2^32 ns. */
  static long shortMicros(long nanos) {
    return ((nanos + 500) * 274_877_907) >>> 38;
  }
}
