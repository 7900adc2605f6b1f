package io.weir.core.internal.totals;

import static io.weir.core.internal.totals.Records.saturatedSum;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;

/**
 * One writer's share of some totals: sums, counts and last values, at offsets that its user
 * chooses. The cells of histograms come last, so that a row need only reach its largest value.
 *
 * <p>A row is never reset or handed over. It only rises, and a reader adds up all writers' rows, so
 * there is no moment at which a value could be counted twice or not at all. Any thread may read
 * while it rises. A word is never seen torn, or older than it was seen before, but words are not
 * ordered with each other, so a reader may see part of a concurrent call. A seqlock would hide
 * that, but a busy writer would starve the reader.
 *
 * <p>A last value is stored inverted. That makes 0 mean none, and tells it from a sum.
 */
final class TotalsRow {
  /** The first word in use. Those before it keep two writers off each other's cache lines. */
  static final int START = 8;

  private static final VarHandle WORD = MethodHandles.arrayElementVarHandle(long[].class);
  private static final VarHandle WORDS = VarHandles.field(MethodHandles.lookup(), "words");

  // A 64-bit JVM stores a long whole. There an opaque store would only keep the JIT from holding
  // anything in a register across it.
  private static final boolean STORES_WHOLE =
      "64".equals(System.getProperty("sun.arch.data.model"));

  private static final int GROWTH = 16;

  private final boolean shared;
  private long[] words;

  private TotalsRow(int length, boolean shared) {
    this.words = new long[length + START];
    this.shared = shared;
  }

  /** Returns a row for one writer at a time. It grows to reach a cell beyond this length. */
  static TotalsRow owned(int length) {
    return new TotalsRow(length, /* shared= */ false);
  }

  /** Returns a row for any number of writers. It is slower, and must reach every cell. */
  static TotalsRow shared(int length) {
    return new TotalsRow(length, /* shared= */ true);
  }

  /** Adds to a sum, which stops at the largest long. */
  void add(int at, long value) {
    long[] words = this.words;
    if (shared) {
      addAtomically(words, at, value);
    } else {
      store(words, at, saturatedSum(words[at], value));
    }
  }

  /** Adds 1 to a count, which takes centuries to wrap and so is not capped. */
  void count(int at) {
    long[] words = this.words;
    if (at < 0 || at >= words.length) { // Never negative, but so the JIT needs no check of its own.
      words = grow(at + GROWTH);
    }
    if (shared) {
      addAtomically(words, at, 1);
    } else {
      store(words, at, words[at] + 1);
    }
  }

  void setLast(int at, long value) {
    store(words, at, ~value);
  }

  /** Returns the words, for an owner that adds a whole batch with {@link #store}. */
  long[] words() {
    return words;
  }

  static void store(long[] words, int at, long value) {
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

  /** Adds another writer's row to this one. Where it has a last value, that wins. */
  void addAll(TotalsRow other) {
    long[] theirs = other.published();
    long[] ours = theirs.length > words.length ? grow(theirs.length) : words;
    for (int at = 0; at < theirs.length; at++) {
      long word = load(theirs, at);
      if (word != 0) {
        ours[at] = word < 0 ? word : saturatedSum(ours[at], word);
      }
    }
  }

  /** Moves here a last value, if another row, which never grows, has set it since the last call. */
  void takeLast(int at, TotalsRow other) {
    if (load(other.words, at) != 0) {
      // A racing store is either returned or kept for the next call.
      store(words, at, (long) WORD.getAndSet(other.words, at, 0L));
    }
  }

  long sum(int at) {
    return load(published(), at);
  }

  /** Adds up the words from the first index to just before the second. */
  long sum(int from, int to) {
    long sum = 0;
    for (int at = from; at < to; at++) {
      sum = saturatedSum(sum, sum(at));
    }
    return sum;
  }

  /** Owner only. Returns 0 if there is none. */
  long last(int at) {
    return ~Math.min(-1, words[at]);
  }

  /** Owner only. Returns the counts of a histogram's cells, up to the highest that is not empty. */
  long[] counts(int first, int stride, int cells) {
    int used = Math.min(cells, (words.length - first + stride - 1) / stride);
    while (used > 0 && words[first + stride * (used - 1)] == 0) {
      used--;
    }
    long[] counts = new long[used];
    Arrays.setAll(counts, cell -> words[first + stride * cell]);
    return counts;
  }
}
