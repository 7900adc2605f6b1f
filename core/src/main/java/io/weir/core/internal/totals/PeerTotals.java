package io.weir.core.internal.totals;

import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.Fault;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The totals of one peer. Each lane whose producer has met it has a {@link TotalsRow} of completed
 * transfers, and once one has not completed, another of those. Producers that shared atomic words
 * would take three times as long just when they are busiest.
 */
public final class PeerTotals {
  private static final VarHandle ROWS = VarHandles.field(MethodHandles.lookup(), "rows");

  // A writer's two rows.
  private static final int COMPLETED = 0;
  private static final int INCOMPLETE = 1;

  // The words of the first. The two directions take turns, cell by cell.
  private static final int BYTES = TotalsRow.START;
  private static final int MICROS = BYTES + 2;
  private static final int CELLS = MICROS + 2;

  // The words of the second. Its counts go by cause and then by fault, which may be unstated.
  private static final int FAILED_BYTES = BYTES;
  private static final int ANSWERED_BYTES = BYTES + 1;
  private static final int FAULTS = 1 + Fault.values().length;
  private static final int INCOMPLETE_WORDS = CELLS + FAULTS * Cause.values().length;

  private final HistogramCells times;
  private final Labels identity;

  // Two for each writer, and replaced whole.
  private volatile @Nullable TotalsRow[] rows = {};

  PeerTotals(HistogramCells times, Labels identity) {
    this.times = times;
    this.identity = identity;
  }

  /** Returns its backend and peer labels. */
  public Labels identity() {
    return identity;
  }

  /** Adds any record but one of NIXL's events. Only the shared writer may be several threads. */
  public void add(int writer, int kind, long bytes, long postNanos, long nanos) {
    int direction = Records.directionOf(kind);
    if (Records.isTransfer(kind)) {
      TotalsRow row = rowOf(writer, COMPLETED);
      long micros = Records.micros(nanos);
      row.count(CELLS + 2 * times.of(micros) + direction);
      row.add(MICROS + direction, micros);
      row.add(BYTES + direction, bytes);
    } else if (Records.isExchange(kind)) {
      rowOf(writer, COMPLETED).add(BYTES + direction, bytes);
    } else {
      TotalsRow row = rowOf(writer, INCOMPLETE);
      row.count(wordOf(Records.causeOf(kind), (int) postNanos));
      row.add(Records.isAnswer(kind, postNanos) ? ANSWERED_BYTES : FAILED_BYTES, bytes);
    }
  }

  private static int wordOf(Cause cause, int fault) {
    return CELLS + FAULTS * cause.ordinal() + fault;
  }

  /** Returns the bytes of all that has ended, in any way. */
  public long endedBytes() {
    long bytes = 0;
    for (TotalsRow row : rows) {
      if (row != null) {
        bytes = Records.saturatedSum(bytes, row.sum(BYTES, MICROS));
      }
    }
    return bytes;
  }

  private TotalsRow rowOf(int writer, int which) {
    @Nullable TotalsRow[] rows = this.rows;
    int index = 2 * writer + which;
    TotalsRow row = index < rows.length ? rows[index] : null;
    return row != null ? row : install(writer, index);
  }

  private TotalsRow install(int writer, int index) {
    TotalsRow fresh =
        writer == Aggregation.SHARED_WRITER
            ? TotalsRow.shared(CELLS + 2 * times.count())
            : TotalsRow.owned(CELLS);
    while (true) {
      @Nullable TotalsRow[] seen = rows;
      @Nullable TotalsRow[] next = Arrays.copyOf(seen, Math.max(seen.length, index + 1));
      TotalsRow installed = next[index];
      if (installed != null) {
        return installed;
      }
      next[index] = fresh;
      // Pairs with the volatile reads of rows: a row is made before it is seen.
      if (ROWS.compareAndSet(this, seen, next)) {
        return fresh;
      }
    }
  }

  private TotalsRow sumOf(int which, int length) {
    TotalsRow sum = TotalsRow.owned(length);
    @Nullable TotalsRow[] rows = this.rows;
    for (int index = which; index < rows.length; index += 2) {
      TotalsRow row = rows[index];
      if (row != null) {
        sum.addAll(row);
      }
    }
    return sum;
  }

  /** Returns what has ended with the peer. */
  public Figures.Builder figures(long startEpochNanos) {
    TotalsRow sum = sumOf(COMPLETED, CELLS);
    Figures.Builder figures = Figures.builder(startEpochNanos);
    for (Direction direction : Direction.values()) {
      int way = direction.ordinal();
      long[] cells = sum.counts(CELLS + way, 2, times.count());
      figures.addCompleted(
          direction, sum.sum(BYTES + way), times.gather(cells, sum.sum(MICROS + way)));
    }
    TotalsRow rest = sumOf(INCOMPLETE, INCOMPLETE_WORDS);
    for (Fault fault : Fault.values()) {
      for (Cause cause : Cause.values()) {
        long count = rest.sum(wordOf(cause, Records.fault(fault)));
        if (count > 0) {
          figures.add(
              Metrics.PEER_OUTCOMES, fault.labels().with(Labels.CAUSE, cause.label()), count);
        }
      }
    }
    // Answers come last among the faults, and are no failures.
    return figures
        .addFailures(cause -> rest.sum(wordOf(cause, 0), wordOf(cause, Records.fault(Fault.NONE))))
        .add(Metrics.PEER_FAILED_BYTES, rest.sum(FAILED_BYTES));
  }
}
