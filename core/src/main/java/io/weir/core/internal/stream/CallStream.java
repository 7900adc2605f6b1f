package io.weir.core.internal.stream;

import io.weir.core.internal.config.EventFilter;
import io.weir.core.internal.totals.PeerTotals;
import io.weir.core.internal.totals.Records;
import io.weir.core.internal.transfer.OpenTransfer;
import io.weir.spi.Labels;
import io.weir.spi.Snapshot;
import java.util.Arrays;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The part of the stream that only a Java agent has: a ring of all its recording calls. A call that
 * ends a transfer of which more is known, or which is notable, also goes to the {@link
 * TransferRooms}, and readers of transfers take it from there.
 */
public final class CallStream {
  // A record's code is its kind, with these two bits.
  static final int KIND_MASK = 63;
  static final int IN_ROOMS = 64;
  static final int UNPOSTED = 128;

  private static final CallBatch[] NONE = {};

  final Labels agent;
  final EventFilter filter;

  private final int capacity;
  private final int lanes;
  private final LongSupplier clock;
  private final TransferRooms rooms;
  private final long stuckNanos;

  // Written under the monitor. With a reader, each lane has a batch, under its number.
  private @Nullable RecordRing ring;
  private volatile CallBatch[] batches = NONE;

  /**
   * Makes one that holds no memory yet.
   *
   * @param capacity a power of two
   * @param lanes one more than the highest number that a lane can have
   */
  public CallStream(
      Labels agent,
      EventFilter filter,
      int capacity,
      int lanes,
      LongSupplier clock,
      TransferRooms rooms) {
    this.agent = agent;
    this.filter = filter;
    this.capacity = capacity;
    this.lanes = lanes;
    this.clock = clock;
    this.rooms = rooms;
    this.stuckNanos = rooms.stuckNanos;
  }

  /**
   * Takes one of the {@link Records} from any thread, and never waits.
   *
   * @param lane the number of the lane that the caller owns, or has tried to
   * @param followed the transfer that this record ends, if it was begun
   */
  public void put(
      int lane,
      boolean owns,
      int kind,
      long value,
      long postNanos,
      long nanos,
      @Nullable PeerTotals peer,
      @Nullable OpenTransfer followed) {
    CallBatch[] open = batches;
    if (open == NONE) { // Most agents have no reader, and then need not even load the length.
      return;
    }
    Labels link = peer == null ? null : peer.identity();
    int code = kind;
    if (followed != null || Records.isFailure(kind) || nanos >= stuckNanos) {
      code |= postNanos == Records.NOT_POSTED ? IN_ROOMS | UNPOSTED : IN_ROOMS;
      long end = followed == null ? clock.getAsLong() : followed.startNanos() + nanos;
      rooms.put(kind, /* isAnswer= */ false, value, nanos, end, link, followed);
    }
    if (owns) {
      open[lane].put(code, value, postNanos, nanos, link);
    } else {
      open[lane].putAsGuest(code, value, postNanos, nanos, link);
    }
  }

  /** Brings all that was put before this call into the ring. Any thread may call it. */
  public void forward() {
    for (CallBatch batch : batches) {
      batch.forward();
    }
  }

  /** Returns what to add to the agent's clock to get Unix time. */
  long clockToEpoch() {
    return Snapshot.now() - clock.getAsLong();
  }

  synchronized RingCursor open(byte[] weights) {
    forward(); // What came before is not for this reader.
    if (ring != null) {
      return ring.open(weights);
    }
    var made = new RecordRing(capacity, 1);
    var byLane = new CallBatch[lanes];
    Arrays.setAll(byLane, lane -> new CallBatch(made, clock));
    RingCursor cursor = made.open(weights);
    ring = made;
    batches = byLane; // Last, since only a cursor keeps writers apart.
    return cursor;
  }

  synchronized void close(RingCursor cursor) {
    forward();
    cursor.close();
    if (ring != null && !ring.isRead()) {
      end();
    }
  }

  /** Takes no more records, until another reader comes. Its readers get those that came before. */
  public synchronized void end() {
    forward();
    batches = NONE;
    ring = null;
  }
}
