package io.weir.core.internal.stream;

import static io.weir.spi.Direction.RX;
import static io.weir.spi.Direction.TX;

import io.weir.core.internal.totals.LabelValues;
import io.weir.core.internal.totals.PeerTotals;
import io.weir.core.internal.totals.Records;
import io.weir.core.internal.transfer.OpenTransfer;
import io.weir.spi.EventType;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Snapshot;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The stream of a Java agent, which also has a ring of all its recording calls. A call that ends a
 * transfer of which more is known, or which is notable, goes to a room too, and readers of
 * transfers take it from there. Both are written field by field, so that nothing is allocated.
 */
public final class CallStream extends TransferStream {
  // A record's code is its kind, with two more bits in the ring of calls and two others in a room.
  static final int KIND_MASK = 63;
  static final int UNPOSTED = 128;
  private static final int IN_ROOM = 64;
  private static final int RECEIVED = 64;
  private static final int SERVED = 128;

  private static final CallBatch[] NONE = {};

  // A transfer has no number until it is read. These are far above those of the agent's list.
  private static final AtomicLong SERIALS = new AtomicLong(1L << 52);

  final Set<EventType> enabled;

  private final Labels agent;
  private final int lanes;
  private final LongSupplier clock;
  private final long stuckNanos;

  // Written under the monitor. With a reader, each lane has a batch, under its number.
  private @Nullable RecordRing ring;
  private volatile CallBatch[] batches = NONE;

  /** Makes one that holds no memory yet, for lanes whose numbers go up to {@code lanes}. */
  public CallStream(
      Limits limits, Labels agent, Set<EventType> enabled, int lanes, LongSupplier clock) {
    super(limits);
    this.agent = agent;
    this.enabled = enabled;
    this.lanes = lanes;
    this.clock = clock;
    this.stuckNanos = limits.stuckNanos();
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
      putInRoom(kind, value, postNanos, nanos, link, followed);
      if (Records.isAnswer(kind, postNanos)) {
        return;
      }
      code |= postNanos == Records.NOT_POSTED ? IN_ROOM | UNPOSTED : IN_ROOM;
    }
    if (owns) {
      open[lane].put(code, value, postNanos, nanos, link);
    } else {
      open[lane].putAsGuest(code, value, postNanos, nanos, link);
    }
  }

  private void putInRoom(
      int kind,
      long bytes,
      long postNanos,
      long nanos,
      @Nullable Labels link,
      @Nullable OpenTransfer followed) {
    RecordRing room = room(Records.isFailure(kind) && !Records.isAnswer(kind, postNanos), nanos);
    if (room == null) {
      return;
    }
    int code = kind; // A bare error does not say which way it was going.
    if (followed != null) {
      code |= (followed.direction() == RX ? RECEIVED : 0) | (followed.isServing() ? SERVED : 0);
    }
    long end = followed == null ? clock.getAsLong() : followed.startNanos() + nanos;
    long position = room.begin(code, bytes, postNanos, nanos, end, link);
    if (position != RecordRing.FULL) {
      int at = REFERENCES * room.slot(position);
      room.references[at + ID] = followed == null || limits.hidesIds() ? null : followed.id();
      room.references[at + TRACE_ID] = followed == null ? null : followed.traceId();
      room.references[at + SPAN_ID] = followed == null ? null : followed.spanId();
      room.publish(position, 1);
    }
  }

  @Override
  public void forward() {
    for (CallBatch batch : batches) {
      batch.forward();
    }
  }

  @Override
  Function<RingCursor, ListedTransfer> describer() {
    long clockToEpoch = Snapshot.now() - clock.getAsLong();
    return cursor -> describe(cursor, cursor.word(RecordRing.END) + clockToEpoch).build();
  }

  private ListedTransfer.Builder describe(RingCursor cursor, long end) {
    int kind = cursor.code() & KIND_MASK;
    boolean received = kind == Records.transfer(RX) || (cursor.code() & RECEIVED) != 0;
    Labels link = cursor.reference(SUBJECT) instanceof Labels known ? known : Labels.EMPTY;
    String backend = link.get(Labels.BACKEND).orElse(LabelValues.UNKNOWN);
    String peer = link.get(Labels.PEER).orElse(LabelValues.UNKNOWN);
    ListedTransfer.Builder transfer =
        ListedTransfer.builder(agent, backend, peer, received ? RX : TX)
            .serial(SERIALS.incrementAndGet())
            .served((cursor.code() & SERVED) != 0)
            .bytes(cursor.word(Records.VALUE))
            .id((String) cursor.reference(ID))
            .trace((String) cursor.reference(TRACE_ID), (String) cursor.reference(SPAN_ID));
    long micros = Records.micros(cursor.word(Records.NANOS));
    if (Records.isTransfer(kind)) {
      return transfer.done(micros, end);
    }
    return Records.isAnswer(kind, cursor.word(Records.POST_NANOS))
        ? transfer.answered(micros, end, Records.causeOf(kind))
        : transfer.failed(micros, end, Records.causeOf(kind));
  }

  @Override
  synchronized List<RingCursor> openTransfers() {
    byte[] weights = new byte[RecordRing.CODES];
    weights[Records.transfer(TX)] = 1;
    weights[Records.transfer(RX)] = 1;
    return Stream.concat(super.openTransfers().stream(), Stream.of(openCalls(weights))).toList();
  }

  synchronized RingCursor openCalls(byte[] weights) {
    forward(); // What came before is not for this reader.
    if (ring != null) {
      return ring.open(weights);
    }
    var made = new RecordRing(limits.calls(), 1);
    var byLane = new CallBatch[lanes + 1];
    Arrays.setAll(byLane, lane -> new CallBatch(made, clock));
    RingCursor cursor = made.open(weights);
    ring = made;
    batches = byLane; // Last, since only a cursor keeps writers apart.
    return cursor;
  }

  @Override
  synchronized void close(List<RingCursor> cursors) {
    forward();
    super.close(cursors);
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
