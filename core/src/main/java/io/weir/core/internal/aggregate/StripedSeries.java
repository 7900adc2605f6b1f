package io.weir.core.internal.aggregate;

import io.weir.core.internal.aggregate.Layout.Column;
import io.weir.spi.Descriptor;
import io.weir.spi.Metrics;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One series of a declared counter or histogram, for any number of threads. A thread claims a
 * stripe with one compare-and-set, and is then the only writer of its {@link Row}, however many
 * words a value changes. Stripes double when threads collide, up to about the number of cores.
 * Nobody waits: a thread that finds them all claimed adds to an atomic row.
 */
public final class StripedSeries {
  private static final VarHandle STRIPES = Fields.handle(MethodHandles.lookup(), "stripes");
  private static final VarHandle CONTENDED = Fields.handle(MethodHandles.lookup(), "contended");

  private static final int MAX_STRIPES =
      Math.min(64, Integer.highestOneBit(2 * Runtime.getRuntime().availableProcessors()));

  private static final Homes HOMES = new Homes();

  // A counter's words are the start of a histogram's, so one constant serves both.
  private static final Layout LAYOUT = new Layout();
  private static final Column VALUES = LAYOUT.allocate(1, List.of(Metrics.XFER_TIME_HISTOGRAM));

  /** Its longs keep the claims of two stripes off one cache line. */
  @SuppressWarnings({"MultiVariableDeclaration", "unused"})
  private static final class Stripe {
    static final VarHandle CLAIMED = Fields.handle(MethodHandles.lookup(), "claimed");

    final Row row = Row.owned(LAYOUT.size());
    long a0, a1, a2, a3, a4, a5, a6, claimed, b0, b1, b2, b3, b4, b5, b6;
  }

  private final Aggregation aggregation;
  private final @Nullable Cells cells;

  // Each is replaced whole, by a compare-and-set that pairs with its volatile reads.
  private volatile Stripe[] stripes = {new Stripe()};
  private volatile @Nullable Row contended;

  /** A counter has no cells. */
  StripedSeries(Aggregation aggregation, @Nullable Cells cells) {
    this.aggregation = aggregation;
    this.cells = cells;
  }

  /** Adds a value that is not negative. */
  public void add(long value) {
    try {
      Stripe[] stripes = this.stripes;
      if (!tryAdd(stripes[stripes.length == 1 ? 0 : HOMES.among(stripes.length)], value)) {
        addElsewhere(stripes, value);
      }
    } catch (OutOfMemoryError e) {
      aggregation.drop();
    }
  }

  private boolean tryAdd(Stripe stripe, long value) {
    // Pairs with the release below: we see the words as the last writer left them.
    if (!Stripe.CLAIMED.compareAndSet(stripe, 0L, 1L)) {
      return false;
    }
    try {
      add(stripe.row, value);
      return true;
    } finally {
      // Release pairs with the compare-and-set above.
      Stripe.CLAIMED.setRelease(stripe, 0L);
    }
  }

  private void add(Row row, long value) {
    if (cells == null) {
      row.add(VALUES, 0, value);
    } else {
      row.add(VALUES, 0, value, cells.of(value));
    }
  }

  private void addElsewhere(Stripe[] seen, long value) {
    if (seen.length < MAX_STRIPES) {
      Stripe[] more = Arrays.copyOf(seen, 2 * seen.length);
      // No lambda: the first collision would link it, on the host's thread and under the JVM's
      // locks.
      for (int i = seen.length; i < more.length; i++) {
        more[i] = new Stripe();
      }
      STRIPES.compareAndSet(this, seen, more);
    }
    Stripe[] stripes = this.stripes;
    int home = HOMES.among(stripes.length);
    for (int step = 1; step <= stripes.length; step++) {
      int index = (home + step) & (stripes.length - 1);
      if (tryAdd(stripes[index], value)) {
        HOMES.settle(index);
        return;
      }
    }
    add(contended(), value);
  }

  private Row contended() {
    Row row = contended;
    if (row != null) {
      return row;
    }
    Row fresh = Row.shared(VALUES.cell(0, cells == null ? 0 : cells.count()));
    Row winner = (Row) CONTENDED.compareAndExchange(this, (Row) null, fresh);
    return winner == null ? fresh : winner;
  }

  void appendTo(Points points, Descriptor family) {
    Row sum = Row.owned(LAYOUT.size());
    for (Stripe stripe : stripes) {
      sum.addAll(stripe.row);
    }
    Row row = contended;
    if (row != null) {
      sum.addAll(row);
    }
    sum.appendTo(points, family, VALUES, 0, cells == null ? aggregation.times : cells);
  }
}
