package io.weir.core.internal.stream;

import io.weir.spi.ListedTransfer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The ended transfers of one source, in two rings: a room for those that failed or were stuck, and
 * one for the rest, which so cannot push them out. The rooms exist only while there is a reader.
 * Any thread may add, and none waits.
 */
public sealed class TransferStream permits CallStream {
  // A slot's references. The first is the whole transfer, or else the labels of its link.
  static final int SUBJECT = 0;
  static final int ID = 1;
  static final int TRACE_ID = 2;
  static final int SPAN_ID = 3;
  static final int REFERENCES = 4;

  // The code of a whole transfer, which is never looked at.
  private static final int WHOLE = 0;

  // A room is smaller than the ring of calls, since a slot keeps its text until it is reused.
  private static final int SHARE_OF_CALLS = 8;
  private static final int LEAST_CAPACITY = 256;

  /**
   * What the settings say of a stream.
   *
   * @param calls how many recording calls may wait, a power of two
   */
  public record Limits(int calls, long stuckNanos, boolean hidesIds) {}

  private record Rooms(RecordRing notable, RecordRing good) {}

  final Limits limits;

  // Written under the monitor.
  private volatile @Nullable Rooms rooms;

  public TransferStream(Limits limits) {
    this.limits = limits;
  }

  public boolean isRead() {
    return rooms != null;
  }

  /** Returns the room of a transfer, or null while nobody reads. */
  final @Nullable RecordRing room(boolean failed, long nanos) {
    Rooms open = rooms;
    if (open == null) {
      return null;
    }
    return failed || nanos >= limits.stuckNanos() ? open.notable() : open.good();
  }

  public void add(ListedTransfer ended) {
    long nanos = TimeUnit.MICROSECONDS.toNanos(ended.micros());
    RecordRing room = room(ended.cause().isPresent(), nanos);
    if (room != null) {
      room.add(WHOLE, 0, 0, nanos, 0, limits.hidesIds() ? ended.withoutId() : ended);
    }
  }

  /** Counts transfers that their source has lost. */
  public void miss(long transfers, boolean failed) {
    RecordRing room = room(failed, 0);
    if (room != null) {
      room.miss(WHOLE, transfers);
    }
  }

  /** Any thread. Brings all that the stream was given before this call within reach of cursors. */
  public void forward() {}

  /** Returns what reads the transfer at a cursor, for the length of one batch. */
  Function<RingCursor, ListedTransfer> describer() {
    return cursor -> (ListedTransfer) Objects.requireNonNull(cursor.reference(SUBJECT));
  }

  /** Returns cursors that between them get each transfer from now on, the notable ones' first. */
  synchronized List<RingCursor> openTransfers() {
    int capacity = Math.max(limits.calls() / SHARE_OF_CALLS, LEAST_CAPACITY);
    Rooms open = rooms;
    if (open == null) {
      open = new Rooms(new RecordRing(capacity, REFERENCES), new RecordRing(capacity, REFERENCES));
    }
    byte[] weights = new byte[RecordRing.CODES];
    Arrays.fill(weights, (byte) 1);
    List<RingCursor> cursors = List.of(open.notable().open(weights), open.good().open(weights));
    rooms = open; // Last, since only a cursor keeps writers apart.
    return cursors;
  }

  /** Counts what these cursors have left unread as missed, and frees what nobody reads any more. */
  synchronized void close(List<RingCursor> cursors) {
    cursors.forEach(cursor -> cursor.ring.close(cursor));
    Rooms open = rooms;
    if (open != null && !open.good().isRead()) {
      rooms = null;
    }
  }
}
