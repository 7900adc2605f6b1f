package io.weir.core.internal.stream;

import io.weir.core.internal.totals.Records;
import io.weir.spi.EventCursor;
import io.weir.spi.EventType;
import io.weir.spi.Exporter;
import io.weir.spi.Labels;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Shows the stream of a Java agent as NIXL's events. */
public final class EventReader extends StreamReader implements EventCursor {
  private final EventType[][] eventsByCode;
  private final RingCursor cursor;
  private long missed;

  private EventReader(CallStream stream, RingCursor cursor, EventType[][] eventsByCode) {
    super(stream, List.of(cursor));
    this.cursor = cursor;
    this.eventsByCode = eventsByCode;
  }

  /** Opens one that is given every record from now on. */
  public static EventReader open(CallStream stream) {
    var eventsByCode = new EventType[RecordRing.CODES][];
    byte[] weights = new byte[RecordRing.CODES];
    for (int code = 0; code < RecordRing.CODES; code++) {
      int kind = code & CallStream.KIND_MASK;
      boolean posted = (code & CallStream.UNPOSTED) == 0;
      if (kind < Records.KINDS) {
        eventsByCode[code] =
            Records.eventsOf(kind, stream.enabled).stream()
                .filter(event -> posted || event != EventType.XFER_POST_TIME)
                .toArray(EventType[]::new);
        weights[code] = (byte) eventsByCode[code].length;
      }
    }
    return new EventReader(stream, stream.openCalls(weights), eventsByCode);
  }

  @Override
  public @Nullable Batch take(boolean flushing) {
    boolean hasRecords = cursor.isBehind();
    if (hasRecords) {
      cursor.take();
    }
    missed = newlySkipped();
    return hasRecords || missed > 0 ? this::giveTo : null;
  }

  private void giveTo(Exporter exporter) throws Exception {
    try {
      exporter.events(this);
    } finally {
      cursor.skipBatch();
    }
  }

  @Override
  public boolean next() {
    return cursor.next();
  }

  @Override
  public int size() {
    return cursor.weight();
  }

  @Override
  public EventType type(int index) {
    return eventsByCode[cursor.code()][index];
  }

  @Override
  public long value(int index) {
    boolean isFailure = Records.isFailure(cursor.code() & CallStream.KIND_MASK);
    return switch (type(index)) {
      case XFER_POST_TIME -> Records.micros(cursor.word(Records.POST_NANOS));
      case XFER_TIME -> Records.micros(cursor.word(Records.NANOS));
      case TX_REQUESTS, RX_REQUESTS -> 1;
      default -> isFailure ? 1 : cursor.word(Records.VALUE);
    };
  }

  @Override
  public Labels peer() {
    return cursor.reference(CallStream.SUBJECT) instanceof Labels link ? link : Labels.EMPTY;
  }

  @Override
  public long missed() {
    return missed;
  }
}
