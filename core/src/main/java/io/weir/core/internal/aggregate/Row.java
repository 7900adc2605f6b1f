package io.weir.core.internal.aggregate;

import io.weir.core.internal.aggregate.Layout.Column;
import io.weir.spi.Descriptor;
import io.weir.spi.Histogram;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;

/**
 * One writer's share of some totals, in the words of a {@link Layout}. This is the only place where
 * a value is aggregated, whether for an agent, a peer, a collected ring or a declared metric.
 *
 * <p>A row is never reset or handed over. It only rises, and a reader adds up all writers' rows, so
 * there is no moment at which a value could be counted twice or not at all. Any thread may read
 * while it rises. A word is never seen torn, or older than it was seen before, but words are not
 * ordered with each other, so a reader may see part of a concurrent call. A seqlock would hide
 * that, but a busy writer would starve the reader.
 *
 * <p>A last value is stored inverted. That makes 0 mean none, and tells it from a sum.
 */
final class Row {
  private static final VarHandle WORD = MethodHandles.arrayElementVarHandle(long[].class);
  private static final VarHandle WORDS = Fields.handle(MethodHandles.lookup(), "words");

  // A 64-bit JVM stores a long whole. There an opaque store would only keep the JIT from holding
  // anything in a register across it.
  private static final boolean STORES_WHOLE =
      "64".equals(System.getProperty("sun.arch.data.model"));

  private static final int GROWTH = 16;

  private final boolean shared;
  private long[] words;

  private Row(int length, boolean shared) {
    this.words = new long[length + Layout.PADDING];
    this.shared = shared;
  }

  /** Returns a row for one writer at a time. It grows to reach a cell beyond this length. */
  static Row owned(int length) {
    return new Row(length, /* shared= */ false);
  }

  /** Returns a row for any number of writers. It is slower, and must reach every cell. */
  static Row shared(int length) {
    return new Row(length, /* shared= */ true);
  }

  /** Adds a value to a series with no histogram. */
  void add(Column column, int series, long value) {
    add(words, column, series, value);
  }

  /**
   * Adds a value to a series with a histogram.
   *
   * @throws OutOfMemoryError with nothing changed, if the row had to grow and could not
   */
  void add(Column column, int series, long value, int cell) {
    int at = column.cell(series, cell);
    long[] words = this.words;
    if (at < 0 || at >= words.length) { // Never negative, but so the JIT needs no check of its own.
      words = grow(at + GROWTH);
    }
    increment(words, at);
    add(words, column, series, value);
  }

  /** Adds 1 to a series that is only a count. */
  void increment(Column column, int series) {
    increment(words, column.sums() + series);
  }

  private void add(long[] words, Column column, int series, long value) {
    int at = column.sums() + series;
    if (shared) {
      addAtomically(words, at, value);
    } else {
      store(words, at, saturatedSum(words[at], value));
    }
    if (column.lasts() != Layout.NONE) {
      store(words, column.lasts() + series, ~value);
    }
  }

  /** A count takes centuries to wrap, so it is not capped. */
  private void increment(long[] words, int at) {
    if (shared) {
      addAtomically(words, at, 1);
    } else {
      store(words, at, words[at] + 1);
    }
  }

  private long[] grow(int length) {
    long[] longer = Arrays.copyOf(words, length);
    // Release pairs with the acquire in published: the copy is whole before it is seen.
    WORDS.setRelease(this, longer);
    return longer;
  }

  private long[] published() {
    // Acquire pairs with the release in grow.
    return (long[]) WORDS.getAcquire(this);
  }

  private static void store(long[] words, int at, long value) {
    if (STORES_WHOLE) {
      words[at] = value;
    } else {
      WORD.setOpaque(words, at, value); // Pairs with load.
    }
  }

  private static long load(long[] words, int at) {
    return (long) WORD.getOpaque(words, at); // Pairs with store and addAtomically.
  }

  private static void addAtomically(long[] words, int at, long amount) {
    long seen;
    do {
      seen = load(words, at);
    } while (!WORD.weakCompareAndSetPlain(words, at, seen, saturatedSum(seen, amount)));
  }

  private static long saturatedSum(long a, long b) {
    long sum = a + b;
    return sum < 0 ? Long.MAX_VALUE : sum;
  }

  /** Adds another writer's row to this one. Where it has a last value, that wins. */
  void addAll(Row other) {
    long[] theirs = other.published();
    long[] ours = theirs.length > words.length ? grow(theirs.length) : words;
    for (int at = 0; at < theirs.length; at++) {
      long word = load(theirs, at);
      if (word != 0) {
        ours[at] = word < 0 ? word : saturatedSum(ours[at], word);
      }
    }
  }

  /**
   * Moves here the last values that another row, which never grows, has set since the last call.
   */
  void takeLasts(Column column, Row other) {
    for (int at = column.lasts(); at < column.lasts() + column.width(); at++) {
      if (load(other.words, at) != 0) {
        // A racing store is either returned or kept for the next call.
        store(words, at, (long) WORD.getAndSet(other.words, at, 0L));
      }
    }
  }

  long sum(Column column, int series) {
    return load(published(), column.sums() + series);
  }

  /** Owner only. */
  Histogram histogram(Column column, int series, Cells cells) {
    int used =
        Math.min(cells.count(), (words.length - column.cell(series, -1) - 1) / column.width());
    while (used > 0 && words[column.cell(series, used - 1)] == 0) {
      used--;
    }
    long[] counts = new long[used];
    Arrays.setAll(counts, cell -> words[column.cell(series, cell)]);
    return cells.gather(counts, sum(column, series));
  }

  /** Owner only. Shows a series as a point of this family, by the family's kind. */
  void appendTo(Points points, Descriptor family, Column column, int series, Cells cells) {
    switch (family.kind()) {
      case COUNTER -> points.add(family, sum(column, series));
      case GAUGE -> points.add(family, ~Math.min(-1, words[column.lasts() + series]));
      case HISTOGRAM -> points.add(family, histogram(column, series, cells));
    }
  }
}
