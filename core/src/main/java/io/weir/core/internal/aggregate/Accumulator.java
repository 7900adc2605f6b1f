package io.weir.core.internal.aggregate;

import io.weir.core.internal.aggregate.Layout.Column;
import io.weir.core.internal.config.EventFilter;
import io.weir.spi.Cause;
import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.EventType;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One writer's share of an agent's totals: a {@link Row} with a series for each event, laid out
 * from the families that {@link Metrics} gives it. The drain has one, each lane has one for its
 * overflow, a snapshot is their sum, and the collector keeps one for each ring.
 *
 * <p>A direction is its ordinal here: 0 for sent, 1 for received.
 */
public final class Accumulator {
  /** The post time of a transfer that has none. */
  public static final long NOT_POSTED = -1;

  /** Where an event is counted. */
  private record Place(Column column, int series) {}

  static final Layout LAYOUT = new Layout();

  private static final Cells SIZES = Cells.classic(Aggregation.SIZE_BOUNDS);
  private static final @Nullable Place[] PLACES = new Place[EventType.COUNT];
  private static final List<EventType> TIME_EVENTS =
      List.of(EventType.XFER_TIME, EventType.XFER_POST_TIME);

  // A transfer's events are in constants, so that adding one is a few stores at fixed offsets.
  private static final Column BYTES =
      allocate(List.of(EventType.TX_BYTES, EventType.RX_BYTES), SIZES.count());
  private static final Column REQUESTS =
      allocate(List.of(EventType.TX_REQUESTS, EventType.RX_REQUESTS), 0);
  private static final Column RECORDS = LAYOUT.allocate(2, List.of());
  private static final Column TIMES = allocateTheRest();
  private static final Column[] WITH_LASTS =
      Arrays.stream(EventType.values())
          .map(event -> placeOf(event).column())
          .filter(column -> column.lasts() != Layout.NONE)
          .distinct()
          .toArray(Column[]::new);

  // The series of TIMES, and those of RECORDS.
  private static final int TIME = 0;
  private static final int POST_TIME = 1;
  private static final int SINGLE_EVENTS = 0;
  private static final int UNPOSTED_TRANSFERS = 1;

  private final Aggregation aggregation;
  private final Cells times;
  private final int writer;
  private final Row row;

  Accumulator(Aggregation aggregation, int writer, Row row) {
    this.aggregation = aggregation;
    this.times = aggregation.times;
    this.writer = writer;
    this.row = row;
  }

  private static Column allocate(List<EventType> events, int cells) {
    Column column = LAYOUT.allocate(events.size(), familiesOf(events.get(0)), cells);
    events.forEach(event -> PLACES[event.id()] = new Place(column, events.indexOf(event)));
    return column;
  }

  private static Column allocateTheRest() {
    for (EventType event : EventType.values()) {
      if (PLACES[event.id()] == null && !TIME_EVENTS.contains(event)) {
        allocate(List.of(event), 0);
      }
    }
    return allocate(TIME_EVENTS, 0);
  }

  private static List<Descriptor> familiesOf(EventType event) {
    List<Descriptor> families = new ArrayList<>(List.of(Metrics.counterOf(event)));
    Metrics.gaugeOf(event).ifPresent(families::add);
    Metrics.histogramOf(event).ifPresent(families::add);
    if (event == EventType.TX_BYTES || event == EventType.RX_BYTES) {
      families.add(Metrics.XFER_SIZE_HISTOGRAM);
    }
    return families;
  }

  private static Place placeOf(EventType event) {
    return Objects.requireNonNull(PLACES[event.id()]);
  }

  /** Returns the length of a row that reaches every cell. */
  static int length(Cells times) {
    return TIMES.cell(0, times.count());
  }

  /** Adds a completed transfer. */
  public void transfer(
      int direction, long bytes, long postMicros, long micros, @Nullable PeerTotals peer) {
    Row row = this.row;
    if (postMicros == NOT_POSTED) {
      row.increment(RECORDS, UNPOSTED_TRANSFERS);
    } else {
      row.add(TIMES, POST_TIME, postMicros, times.of(postMicros));
    }
    row.add(BYTES, direction, bytes, SIZES.of(bytes));
    row.increment(REQUESTS, direction);
    int cell = times.of(micros);
    row.add(TIMES, TIME, micros, cell);
    if (peer != null) {
      peer.transfer(writer, direction, bytes, micros, cell);
    }
  }

  /** Adds an operation that failed after it had moved this many bytes. */
  public void failure(Cause cause, long bytes, @Nullable PeerTotals peer) {
    event(cause.status().event(), 1, null);
    if (peer != null) {
      peer.failure(writer, cause, bytes);
    }
  }

  /** Adds one of NIXL's events. Only bytes can name a peer. */
  @SuppressWarnings("ReferenceEquality") // Naming the constants lets the JIT know their offsets.
  public void event(EventType event, long value, @Nullable PeerTotals peer) {
    Place place = placeOf(event);
    if (place.column() == TIMES) {
      row.add(TIMES, place.series(), value, times.of(value));
    } else if (place.column() == BYTES) {
      row.add(BYTES, place.series(), value, SIZES.of(value));
      if (peer != null) {
        peer.bytes(writer, place.series(), value);
      }
    } else {
      row.add(place.column(), place.series(), value);
    }
    row.increment(RECORDS, SINGLE_EVENTS);
  }

  private Cells cellsOf(Column column) {
    return column.equals(BYTES) ? SIZES : times;
  }

  /** Moves here the gauges that another writer has set since the last call. */
  public void takeGauges(Accumulator other) {
    for (Column column : WITH_LASTS) {
      row.takeLasts(column, other.row);
    }
  }

  /** Adds another writer's share. */
  public void addAll(Accumulator other) {
    row.addAll(other.row);
  }

  /** Returns how many records were added. Any thread may ask. */
  public long records() {
    return row.sum(REQUESTS, 0) + row.sum(REQUESTS, 1) + row.sum(RECORDS, SINGLE_EVENTS);
  }

  /** Returns how many events a raw exporter would have seen in them. Any thread may ask. */
  public long events() {
    EventFilter filter = aggregation.filter;
    boolean postTimes = filter.enables(EventType.XFER_POST_TIME);
    return row.sum(RECORDS, SINGLE_EVENTS)
        + row.sum(REQUESTS, 0) * filter.transferEvents(0, /* posted= */ true).length
        + row.sum(REQUESTS, 1) * filter.transferEvents(1, /* posted= */ true).length
        - (postTimes ? row.sum(RECORDS, UNPOSTED_TRANSFERS) : 0);
  }

  /** Owner only. Adds NIXL's 69 series. Those of an event that is not enabled stay at zero. */
  public void appendTo(Points agent) {
    for (EventType event : EventType.values()) {
      Points points =
          event.status().map(status -> agent.with(Labels.STATUS, status.label())).orElse(agent);
      for (Descriptor family : familiesOf(event)) {
        if (!family.equals(Metrics.XFER_SIZE_HISTOGRAM)) {
          append(points, family, event);
        }
      }
    }
  }

  /** Owner only. Adds the histogram of sizes, in which the snapshot adds up both directions. */
  public void appendSizesTo(Points agent) {
    for (Direction direction : Direction.values()) {
      append(agent, Metrics.XFER_SIZE_HISTOGRAM, direction.bytes());
    }
  }

  private void append(Points points, Descriptor family, EventType event) {
    Place place = placeOf(event);
    Row shown = aggregation.filter.enables(event) ? row : Row.owned(LAYOUT.size());
    shown.appendTo(points, family, place.column(), place.series(), cellsOf(place.column()));
  }
}
