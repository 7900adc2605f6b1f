package io.weir.core.internal.totals;

import io.weir.spi.Histogram;
import io.weir.spi.Unit;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One series of a histogram, for any number of threads. A thread claims a {@link Stripe} with one
 * compare-and-set, however many words a value changes. The stripes double when a thread finds them
 * all claimed, up to about the number of cores, and beyond that it adds to an atomic row.
 */
public final class StripedHistogram {
  private static final VarHandle STRIPES = VarHandles.field(MethodHandles.lookup(), "stripes");

  private static final int MAX_STRIPES =
      Math.min(64, Integer.highestOneBit(2 * Runtime.getRuntime().availableProcessors()));

  private static final HistogramCells SIZES =
      HistogramCells.classicAndFine(Aggregation.SIZE_BOUNDS);
  private static final HistogramCells COUNTS =
      HistogramCells.classicAndFine(DoubleStream.iterate(1, n -> n * 2).limit(21).boxed().toList());

  // The words of a row.
  private static final int SUM = TotalsRow.START;
  private static final int CELLS = SUM + 1;

  @SuppressWarnings({"MultiVariableDeclaration", "unused"})
  private static final class Share extends Stripe {
    final TotalsRow row = TotalsRow.owned(CELLS);
    long b0, b1, b2, b3, b4, b5, b6, b7;
  }

  private final HistogramCells cells;

  // It is replaced whole, by a compare-and-set that pairs with its volatile reads.
  private volatile Share[] stripes = {new Share()};
  private final AtomicReference<@Nullable TotalsRow> contended = new AtomicReference<>();

  /** Makes one whose classic buckets suit this unit. */
  public StripedHistogram(Aggregation aggregation, Unit unit) {
    cells =
        switch (unit) {
          case MICROSECONDS -> aggregation.times;
          case BYTES -> SIZES;
          case NONE, SECONDS -> COUNTS;
        };
  }

  /** Adds a value that is not negative. */
  public void add(long value) {
    Share[] seen = stripes;
    Share share = Stripe.claimAny(seen);
    if (share == null) {
      addElsewhere(seen, value);
      return;
    }
    try {
      add(share.row, value);
    } finally {
      share.unclaim();
    }
  }

  private void add(TotalsRow row, long value) {
    row.count(CELLS + cells.of(value));
    row.add(SUM, value);
  }

  private void addElsewhere(Share[] seen, long value) {
    if (seen.length < MAX_STRIPES) {
      Share[] more = new Share[2 * seen.length];
      Arrays.setAll(more, i -> i < seen.length ? seen[i] : new Share());
      STRIPES.compareAndSet(this, seen, more);
      add(value);
      return;
    }
    if (contended.get() == null) {
      contended.compareAndSet(null, TotalsRow.shared(CELLS + cells.count()));
    }
    add(Objects.requireNonNull(contended.get()), value);
  }

  public Histogram read() {
    TotalsRow sum = TotalsRow.owned(CELLS);
    Stream.of(stripes).forEach(share -> sum.addAll(share.row));
    Optional.ofNullable(contended.get()).ifPresent(sum::addAll);
    return cells.gather(sum.counts(CELLS, 1, cells.count()), sum.sum(SUM));
  }
}
