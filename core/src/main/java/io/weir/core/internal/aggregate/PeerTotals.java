package io.weir.core.internal.aggregate;

import io.weir.core.internal.aggregate.Layout.Column;
import io.weir.core.internal.config.EventFilter;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.EventType;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The totals of one peer: a {@link Row} for each writer that has met it. That is the drain alone
 * until a lane overflows. The lane then gets a row too, once, because producers that shared atomic
 * words would take three times as long just when they are busiest.
 */
public final class PeerTotals {
  private static final VarHandle ROWS = Fields.handle(MethodHandles.lookup(), "rows");

  private static final Layout LAYOUT = new Layout();
  private static final Column FAILURES =
      LAYOUT.allocate(Cause.values().length, List.of(Metrics.PEER_FAILURES));
  private static final Column FAILED_BYTES = LAYOUT.allocate(1, List.of(Metrics.PEER_FAILED_BYTES));
  private static final Column BYTES = LAYOUT.allocate(2, List.of(Metrics.PEER_BYTES));
  private static final Column TIMES = LAYOUT.allocate(2, List.of(Metrics.PEER_XFER_TIME_HISTOGRAM));

  private final Aggregation aggregation;
  private final Labels identity;

  // By writer, and replaced whole.
  private volatile @Nullable Row[] rows = {};

  // Written under the drain's lock. A producer that reads a stale one names no peer, not another.
  private int number;

  PeerTotals(Aggregation aggregation, Labels identity) {
    this.aggregation = aggregation;
    this.identity = identity;
  }

  /** Returns its backend and peer labels. */
  public Labels identity() {
    return identity;
  }

  /** Returns what stands for it in a queued record, or 0 once it has retired. */
  public int number() {
    return number;
  }

  public void number(int number) {
    this.number = number;
  }

  void transfer(int writer, int direction, long bytes, long micros, int cell) {
    try {
      Row row = rowOf(writer);
      row.add(TIMES, direction, micros, cell);
      row.add(BYTES, direction, bytes);
    } catch (OutOfMemoryError e) {
      aggregation.drop();
    }
  }

  void bytes(int writer, int direction, long bytes) {
    try {
      rowOf(writer).add(BYTES, direction, bytes);
    } catch (OutOfMemoryError e) {
      aggregation.drop();
    }
  }

  void failure(int writer, Cause cause, long bytes) {
    try {
      Row row = rowOf(writer);
      row.increment(FAILURES, cause.ordinal());
      row.add(FAILED_BYTES, 0, bytes);
    } catch (OutOfMemoryError e) {
      aggregation.drop();
    }
  }

  private Row rowOf(int writer) {
    @Nullable Row[] rows = this.rows;
    Row row = writer < rows.length ? rows[writer] : null;
    return row != null ? row : install(writer);
  }

  private Row install(int writer) {
    Row fresh =
        writer == Aggregation.SHARED_WRITER
            ? Row.shared(TIMES.cell(0, aggregation.times.count()))
            : Row.owned(LAYOUT.size());
    while (true) {
      @Nullable Row[] seen = rows;
      @Nullable Row[] next = Arrays.copyOf(seen, Math.max(seen.length, writer + 1));
      Row installed = next[writer];
      if (installed != null) {
        return installed;
      }
      next[writer] = fresh;
      // Pairs with the volatile reads of rows: a row is made before it is seen.
      if (ROWS.compareAndSet(this, seen, next)) {
        return fresh;
      }
    }
  }

  /** Adds the peer's counters and histograms. */
  public void appendTo(Points peer) {
    Row sum = Row.owned(LAYOUT.size());
    for (Row row : rows) {
      if (row != null) {
        sum.addAll(row);
      }
    }
    for (Direction direction : Direction.values()) {
      append(peer.with(Labels.DIRECTION, direction.label()), sum, direction);
    }
    long errors = 0;
    for (Cause cause : Cause.values()) {
      long failures = sum.sum(FAILURES, cause.ordinal());
      errors += failures;
      if (failures > 0) {
        peer.with(Labels.CAUSE, cause.label()).add(Metrics.PEER_FAILURES, failures);
      }
    }
    peer.add(Metrics.PEER_ERRORS, errors).add(Metrics.PEER_FAILED_BYTES, sum.sum(FAILED_BYTES, 0));
  }

  private void append(Points link, Row sum, Direction direction) {
    EventFilter filter = aggregation.filter;
    Histogram times = sum.histogram(TIMES, direction.ordinal(), aggregation.times);
    long bytes = sum.sum(BYTES, direction.ordinal());
    link.add(Metrics.PEER_BYTES, filter.enables(direction.bytes()) ? bytes : 0)
        .add(Metrics.PEER_REQUESTS, filter.enables(direction.requests()) ? times.count() : 0)
        .add(
            Metrics.PEER_XFER_TIME_HISTOGRAM,
            filter.enables(EventType.XFER_TIME) ? times : aggregation.times.gather(new long[0], 0));
  }
}
