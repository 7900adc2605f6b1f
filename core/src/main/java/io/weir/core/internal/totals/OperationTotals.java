package io.weir.core.internal.totals;

import io.weir.spi.Cause;
import io.weir.spi.Descriptor;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import io.weir.spi.Problems;
import io.weir.spi.Snapshot;
import io.weir.spi.Unit;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * The times and endings of an agent's calls by operation, whatever their peers. Recording may not
 * lock, so the table is copied for each new operation, which its bound makes affordable.
 */
public final class OperationTotals {
  private static final VarHandle TABLE = VarHandles.field(MethodHandles.lookup(), "table");
  private static final Cause[] CAUSES = Cause.values();

  private record Key(String backend, String operation, boolean serving) {
    Labels labels() {
      return Labels.of(Labels.BACKEND, backend)
          .with(Labels.OPERATION, LabelValues.of(operation))
          .with(Labels.SIDE, serving ? "server" : "client");
    }
  }

  /** The calls of one operation. Any thread may add to them. */
  public static final class OperationSeries {
    private final long startEpochNanos = Snapshot.now();
    private final AtomicLongArray failures = new AtomicLongArray(CAUSES.length);
    private final AtomicLongArray answers = new AtomicLongArray(CAUSES.length);
    private final StripedHistogram times;

    private OperationSeries(Aggregation aggregation) {
      times = new StripedHistogram(aggregation, Unit.MICROSECONDS);
    }

    public void done(long nanos) {
      times.add(Records.micros(nanos));
    }

    public void incomplete(Cause cause, boolean isAnswer, long nanos) {
      times.add(Records.micros(nanos));
      (isAnswer ? answers : failures).incrementAndGet(cause.ordinal());
    }

    private void appendTo(Figures.Builder agent, Labels labels) {
      append(agent, Metrics.CALL_FAILURES, labels, failures);
      append(agent, Metrics.CALL_ANSWERS, labels, answers);
      agent.add(Point.of(Metrics.CALL_TIME_HISTOGRAM, labels, startEpochNanos, times.read()));
    }

    private void append(
        Figures.Builder agent, Descriptor metric, Labels labels, AtomicLongArray counts) {
      for (Cause cause : CAUSES) {
        long count = counts.get(cause.ordinal());
        if (count > 0) {
          agent.add(
              Point.of(metric, labels.with(Labels.CAUSE, cause.label()), startEpochNanos, count));
        }
      }
    }
  }

  // It is replaced whole, by a compare-and-set that pairs with its volatile reads.
  private volatile Map<Key, OperationSeries> table = Map.of();

  private final Aggregation aggregation;
  private final int limit;

  /** There are at most {@code limit} operations, and one more on each side for the rest. */
  public OperationTotals(Aggregation aggregation, int limit) {
    this.aggregation = aggregation;
    this.limit = limit;
  }

  /** Returns the series of an operation, which it makes if there is room. */
  public OperationSeries of(String backend, String operation, boolean serving) {
    var wanted = new Key(backend, LabelValues.bounded(operation), serving);
    while (true) {
      Map<Key, OperationSeries> seen = table;
      Key key =
          seen.size() < limit || seen.containsKey(wanted)
              ? wanted
              : new Key(Labels.OTHER, Labels.OTHER, serving);
      OperationSeries series = seen.get(key);
      if (series != null) {
        return series;
      }
      Map<Key, OperationSeries> more = new HashMap<>(seen);
      more.put(key, new OperationSeries(aggregation));
      TABLE.compareAndSet(this, seen, more);
    }
  }

  public void watch(Problems problems) {
    if (table.size() > limit) {
      problems.warn(
          "There are more operations than metric.limit, so new ones count under"
              + " operation=\"other\". Raise the limit, or name fewer operations.");
    }
  }

  public void appendTo(Figures.Builder agent) {
    table.forEach((key, series) -> series.appendTo(agent, key.labels()));
  }
}
