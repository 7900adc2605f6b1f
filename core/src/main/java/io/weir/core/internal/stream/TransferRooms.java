package io.weir.core.internal.stream;

import io.weir.core.internal.totals.LabelValues;
import io.weir.core.internal.totals.Records;
import io.weir.core.internal.transfer.OpenTransfer;
import io.weir.spi.Direction;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Two rings of transfers with their ids: one for those that failed or were stuck, and one for the
 * rest, which so cannot push them out. They are smaller than the ring of calls, since a slot keeps
 * its text in memory until it is reused. They exist only while there is a reader.
 *
 * <p>Any thread may add, and none waits. A Java agent's transfer is written field by field, so that
 * it allocates nothing. Another source's is one reference.
 */
public final class TransferRooms {
  // This word holds the ordinal of the direction, a bit for an answer and one for a served call.
  private static final int DIRECTION = Records.POST_NANOS;
  private static final int ANSWER = 2;
  private static final int SERVED = 4;

  // A slot's references. The first is a link's labels, or else the whole transfer.
  private static final int SUBJECT = 0;
  private static final int ID = 1;
  private static final int TRACE_ID = 2;
  private static final int SPAN_ID = 3;
  private static final int REFERENCES = 4;

  // The code of a whole transfer, which is never looked at.
  private static final int WHOLE = 0;

  private static final int SHARE_OF_CALLS = 8;
  private static final int LEAST_CAPACITY = 256;

  /** One of a thing for each room. */
  record Both<T>(T good, T notable) {
    T of(boolean isNotable) {
      return isNotable ? notable : good;
    }
  }

  final long stuckNanos;

  private final int capacity;
  private final boolean hidesIds;

  // Written under the monitor.
  private volatile @Nullable Both<RecordRing> rings;

  /** The capacity of calls is a power of two. */
  public TransferRooms(int capacityOfCalls, long stuckNanos, boolean hidesIds) {
    this.capacity = Math.max(capacityOfCalls / SHARE_OF_CALLS, LEAST_CAPACITY);
    this.stuckNanos = stuckNanos;
    this.hidesIds = hidesIds;
  }

  public boolean isRead() {
    return rings != null;
  }

  private boolean wasStuck(long nanos) {
    return nanos >= stuckNanos;
  }

  /**
   * Takes a Java agent's transfer or failure. The end is on that agent's clock.
   *
   * @param isAnswer whether the kind's cause is nobody's fault
   */
  public void put(
      int kind,
      boolean isAnswer,
      long bytes,
      long nanos,
      long end,
      @Nullable Labels link,
      @Nullable OpenTransfer followed) {
    Both<RecordRing> open = rings;
    if (open == null) {
      return;
    }
    boolean failed = Records.isFailure(kind) && !isAnswer;
    RecordRing ring = open.of(failed || wasStuck(nanos));
    // A bare error does not say which way it was going.
    int direction =
        followed != null ? followed.direction().ordinal() : failed ? 0 : Records.directionOf(kind);
    int marks = (isAnswer ? ANSWER : 0) | (followed != null && followed.isServing() ? SERVED : 0);
    long position = ring.begin(kind, bytes, direction | marks, nanos, end);
    if (position != RecordRing.FULL) {
      int at = REFERENCES * ring.slot(position);
      ring.references[at + SUBJECT] = link;
      ring.references[at + ID] = followed == null || hidesIds ? null : followed.id();
      ring.references[at + TRACE_ID] = followed == null ? null : followed.traceId();
      ring.references[at + SPAN_ID] = followed == null ? null : followed.spanId();
      ring.publish(position, 1);
    }
  }

  /** Takes a transfer of any other source. */
  public void add(ListedTransfer ended) {
    Both<RecordRing> open = rings;
    if (open == null) {
      return;
    }
    ListedTransfer shown = hidesIds ? ended.withoutId() : ended;
    long nanos = TimeUnit.MICROSECONDS.toNanos(ended.micros());
    RecordRing ring = open.of(ended.cause().isPresent() || wasStuck(nanos));
    long position = ring.begin(WHOLE, 0, 0, nanos, 0);
    if (position != RecordRing.FULL) {
      ring.references[REFERENCES * ring.slot(position) + SUBJECT] = shown;
      ring.publish(position, 1);
    }
  }

  /** Counts transfers that their source has lost. */
  public void miss(long transfers, boolean notable) {
    Both<RecordRing> open = rings;
    if (open != null) {
      open.of(notable).miss(WHOLE, transfers);
    }
  }

  /** Returns the transfer at a cursor of a room, if it was added whole. */
  static @Nullable ListedTransfer whole(RingCursor cursor) {
    return cursor.reference(SUBJECT) instanceof ListedTransfer whole ? whole : null;
  }

  /**
   * Describes a Java agent's transfer.
   *
   * @param inRoom false for a cursor of the ring of calls, whose slots have a link and no more
   */
  static ListedTransfer.Builder describe(
      RingCursor cursor, boolean inRoom, Labels agent, long clockToEpoch) {
    int kind = cursor.code();
    long way = inRoom ? cursor.word(DIRECTION) : Records.directionOf(kind);
    Labels link = cursor.reference(SUBJECT) instanceof Labels known ? known : Labels.EMPTY;
    ListedTransfer.Builder transfer =
        ListedTransfer.builder(
                agent,
                link.get(Labels.BACKEND).orElse(LabelValues.UNKNOWN),
                link.get(Labels.PEER).orElse(LabelValues.UNKNOWN),
                (way & ~(ANSWER | SERVED)) == 0 ? Direction.TX : Direction.RX)
            .served((way & SERVED) != 0)
            .bytes(cursor.word(Records.VALUE));
    if (inRoom) {
      transfer.id((String) cursor.reference(ID));
      transfer.trace((String) cursor.reference(TRACE_ID), (String) cursor.reference(SPAN_ID));
    }
    long micros = Records.micros(cursor.word(Records.NANOS));
    long end = cursor.word(RecordRing.END) + clockToEpoch;
    if ((way & ANSWER) != 0) {
      return transfer.answered(micros, end, Records.causeOf(kind));
    }
    return Records.isFailure(kind)
        ? transfer.failed(micros, end, Records.causeOf(kind))
        : transfer.done(micros, end);
  }

  synchronized Both<RingCursor> open(byte[] weights) {
    Both<RecordRing> open = rings;
    if (open == null) {
      open = new Both<>(new RecordRing(capacity, REFERENCES), new RecordRing(capacity, REFERENCES));
    }
    var cursors = new Both<>(open.good().open(weights), open.notable().open(weights));
    rings = open; // Last, since only a cursor keeps writers apart.
    return cursors;
  }

  synchronized void close(Both<RingCursor> cursors) {
    cursors.good().close();
    cursors.notable().close();
    Both<RecordRing> open = rings;
    if (open != null && !open.good().isRead()) {
      rings = null;
    }
  }
}
