package io.weir.spi;

import java.math.BigInteger;
import java.util.Arrays;
import java.util.StringJoiner;
import java.util.function.LongBinaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * An immutable distribution of whole numbers in buckets that are each 9% wider than the last. They
 * are OpenTelemetry's base-2 exponential buckets at {@link #SCALE}: index {@code i} holds the
 * values above 2<sup>i/8</sup> and up to 2<sup>(i+1)/8</sup>, and zeros are counted apart. The
 * index of a Prometheus native histogram is one higher.
 *
 * <p>Only buckets that hold a value are kept, at positions 0 to {@link #size} by rising index.
 */
public final class FineBuckets {
  /** Each power of two is split into 2<sup>3</sup> buckets. Prometheus calls this the schema. */
  public static final int SCALE = 3;

  /** The index of the value 1. */
  public static final int MIN_INDEX = -1;

  /** The index of the largest {@code long}. */
  public static final int MAX_INDEX = (63 << SCALE) - 1;

  public static final FineBuckets EMPTY = new FineBuckets(0, new short[0], new long[0]);

  private static final int PER_OCTAVE = 1 << SCALE;

  // 2^(62 + k/8), rounded down. A double has too few bits to place every long in its bucket.
  private static final long[] ROOTS =
      IntStream.range(0, PER_OCTAVE)
          .mapToObj(k -> BigInteger.ONE.shiftLeft(62 * PER_OCTAVE + k))
          .mapToLong(power -> power.sqrt().sqrt().sqrt().longValue())
          .toArray();

  private final long zeros;
  private final short[] indexes;
  private final long[] counts;
  private final long count;

  private FineBuckets(long zeros, short[] indexes, long[] counts) {
    this.zeros = Point.requireNonNegative(zeros);
    this.indexes = indexes;
    this.counts = counts;
    this.count = zeros + Histogram.trimToFit(counts, Long.MAX_VALUE - zeros);
  }

  /**
   * Returns the buckets of consecutive indexes.
   *
   * @param firstIndex the index of {@code counts[0]}
   * @throws IllegalArgumentException for a negative count, or a value at an index that no long has
   */
  public static FineBuckets of(long zeros, int firstIndex, long[] counts) {
    int size = 0;
    for (long count : counts) {
      size += count == 0 ? 0 : 1;
    }
    short[] indexes = new short[size];
    long[] kept = new long[size];
    for (int i = 0, position = 0; position < size; i++) {
      if (counts[i] != 0) {
        indexes[position] = checked((long) firstIndex + i);
        kept[position++] = counts[i];
      }
    }
    return new FineBuckets(zeros, indexes, kept);
  }

  private static short checked(long index) {
    if (index < MIN_INDEX || index > MAX_INDEX) {
      throw new IllegalArgumentException(
          "A bucket's index must be from " + MIN_INDEX + " to " + MAX_INDEX + ", not " + index);
    }
    return (short) index;
  }

  /** Returns the index of the bucket that holds a positive value. */
  public static int indexOf(long value) {
    int index = (63 - Long.numberOfLeadingZeros(value)) * PER_OCTAVE - 1;
    while (value > lastValueOf(index)) {
      index++;
    }
    return index;
  }

  /** Returns the largest whole number at or below the upper bound of this index. */
  public static long lastValueOf(int index) {
    int eighths = checked(index) + 1;
    return index == MAX_INDEX
        ? Long.MAX_VALUE
        : ROOTS[eighths % PER_OCTAVE] >>> (62 - eighths / PER_OCTAVE);
  }

  /** Returns how many values were 0. */
  public long zeros() {
    return zeros;
  }

  /** Returns the number of buckets that hold a value. */
  public int size() {
    return indexes.length;
  }

  /** Returns the index of the bucket at this position. */
  public int index(int position) {
    return indexes[position];
  }

  /** Returns the number of values in the bucket at this position. */
  public long count(int position) {
    return counts[position];
  }

  /** Returns the number of values, zeros included. */
  public long count() {
    return count;
  }

  /**
   * Estimates a quantile from 0 to 1 as PromQL does: geometrically within its bucket. Returns NaN
   * if there are no values.
   */
  public double quantile(double quantile) {
    if (count == 0) {
      return Double.NaN;
    }
    double rank = quantile * count - zeros;
    if (size() == 0 || (rank <= 0 && zeros > 0)) {
      return 0;
    }
    int position = 0;
    while (position < size() - 1 && rank > (double) counts[position]) {
      rank -= (double) counts[position++];
    }
    double within = Math.max(0, Math.min(1, rank / counts[position]));
    return Math.pow(2, (indexes[position] + within) / PER_OCTAVE);
  }

  /** Returns the values of both. */
  public FineBuckets plus(FineBuckets other) {
    long[] both = combine(other, Point::saturatedSum);
    return of(Point.saturatedSum(zeros, other.zeros), MIN_INDEX, both);
  }

  /** Returns the values added since {@code earlier}, or null if some bucket has fallen. */
  @Nullable FineBuckets minus(FineBuckets earlier) {
    if (equals(earlier)) {
      return EMPTY;
    }
    long[] added = combine(earlier, (now, before) -> now - before);
    boolean fell = zeros < earlier.zeros || Arrays.stream(added).anyMatch(n -> n < 0);
    return fell ? null : of(zeros - earlier.zeros, MIN_INDEX, added);
  }

  /** Returns the counts of every index from the lowest on, with the other's worked into them. */
  private long[] combine(FineBuckets other, LongBinaryOperator operator) {
    long[] dense = new long[Math.max(highestIndex(), other.highestIndex()) - MIN_INDEX + 1];
    for (int position = 0; position < size(); position++) {
      dense[indexes[position] - MIN_INDEX] = counts[position];
    }
    for (int position = 0; position < other.size(); position++) {
      int at = other.indexes[position] - MIN_INDEX;
      dense[at] = operator.applyAsLong(dense[at], other.counts[position]);
    }
    return dense;
  }

  private int highestIndex() {
    return size() == 0 ? MIN_INDEX : indexes[size() - 1];
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof FineBuckets that
        && zeros == that.zeros
        && Arrays.equals(indexes, that.indexes)
        && Arrays.equals(counts, that.counts);
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.hashCode(indexes) + Arrays.hashCode(counts);
  }

  @Override
  public String toString() {
    var text = new StringJoiner(", ", "{", "}").add("zeros=" + zeros);
    for (int position = 0; position < size(); position++) {
      text.add(indexes[position] + "=" + counts[position]);
    }
    return text.toString();
  }
}
