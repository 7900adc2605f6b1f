package io.weir.core.internal.totals;

import io.weir.spi.Labels;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/** What all the totals of one source have in common: their buckets and writers. */
public final class Aggregation {
  /** 256 B to 1 GiB, in steps of four. */
  static final List<Double> SIZE_BOUNDS =
      DoubleStream.iterate(256, n -> n * 4).limit(12).boxed().toList();

  /** The number of the writer that is any number of threads. */
  public static final int SHARED_WRITER = 0;

  private record Bounded(List<Double> bounds, HistogramCells cells) {}

  // Agents nearly always have the same bounds, and so can share one table of cells.
  private static volatile @Nullable Bounded latest;

  final HistogramCells times;

  private final AtomicInteger writers = new AtomicInteger(SHARED_WRITER);

  public Aggregation(List<Double> timeBounds) {
    this.times = cellsOf(timeBounds);
  }

  private static HistogramCells cellsOf(List<Double> bounds) {
    Bounded bounded = latest;
    if (bounded == null || !bounded.bounds().equals(bounds)) {
      bounded = new Bounded(bounds, HistogramCells.classicAndFine(bounds));
      latest = bounded;
    }
    return bounded.cells();
  }

  /** Returns the number under which one more writer has its rows among the totals of peers. */
  public int newWriter() {
    return writers.incrementAndGet();
  }

  /** Returns totals for one writer at a time. Adding to them never allocates. */
  public AgentTotals forWriter() {
    return new AgentTotals(times, TotalsRow.owned(AgentTotals.length(times.count())));
  }

  /** As {@link #forWriter}, for all threads that have no totals of their own. */
  public AgentTotals forAnyThread() {
    return new AgentTotals(times, TotalsRow.shared(AgentTotals.length(times.count())));
  }

  /** Returns totals that start small and grow with their times. */
  public AgentTotals compact() {
    return new AgentTotals(times, TotalsRow.owned(AgentTotals.length(0)));
  }

  /** Returns the totals of a peer with these backend and peer labels. */
  public PeerTotals peer(Labels identity) {
    return new PeerTotals(times, identity);
  }
}
