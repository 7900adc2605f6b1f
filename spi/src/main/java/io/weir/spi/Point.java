package io.weir.spi;

import org.jspecify.annotations.Nullable;

/** The immutable value of one labelled series. */
public final class Point {
  private final Labels labels;
  private final long startEpochNanos;
  private final long value;
  private final double doubleValue;
  private final @Nullable Histogram histogram;

  Point(Labels labels, long startEpochNanos, long value, @Nullable Histogram histogram) {
    this(labels, startEpochNanos, value, (double) value, histogram);
  }

  Point(Labels labels, long startEpochNanos, double gauge) {
    this(labels, startEpochNanos, Math.round(gauge), gauge, null);
  }

  private Point(
      Labels labels,
      long startEpochNanos,
      long value,
      double doubleValue,
      @Nullable Histogram histogram) {
    this.labels = labels;
    this.startEpochNanos = startEpochNanos;
    this.value = value;
    this.doubleValue = doubleValue;
    this.histogram = histogram;
  }

  /** Returns all of its labels, those of its agent included. */
  public Labels labels() {
    return labels;
  }

  /** Returns when the series last started from zero, in nanoseconds of Unix time. */
  public long startEpochNanos() {
    return startEpochNanos;
  }

  /** Returns a counter's or gauge's value, to the nearest whole number, or a histogram's count. */
  public long value() {
    return value;
  }

  /** Returns the value with its fraction, which only a gauge can have. */
  public double doubleValue() {
    return doubleValue;
  }

  /** Returns whether {@link #value} is exact, so that a backend may keep it as an integer. */
  public boolean isWhole() {
    return doubleValue == (double) value;
  }

  /**
   * Returns the distribution.
   *
   * @throws IllegalStateException if the family is not a histogram
   */
  public Histogram histogram() {
    if (histogram == null) {
      throw new IllegalStateException("Not a histogram: " + this);
    }
    return histogram;
  }

  /** Combines two points of one series: totals add up, and a gauge takes the later value. */
  Point merge(Point later, Descriptor family) {
    long start = Math.min(startEpochNanos, later.startEpochNanos);
    return switch (family.kind()) {
      case COUNTER -> new Point(labels, start, saturatedSum(value, later.value), null);
      case GAUGE -> new Point(labels, start, later.value, later.doubleValue, null);
      case HISTOGRAM -> {
        Histogram first = histogram();
        Histogram second = later.histogram();
        if (!first.hasSameBounds(second)) {
          throw new IllegalArgumentException(
              "The series %s%s was added twice, with different bounds. Give the two different labels."
                  .formatted(family, labels));
        }
        Histogram both = first.plus(second);
        yield new Point(labels, start, both.count(), both);
      }
    };
  }

  static long saturatedSum(long a, long b) {
    long sum = a + b;
    return sum < 0 ? Long.MAX_VALUE : sum;
  }

  static long requireNonNegative(long total) {
    if (total < 0) {
      throw new IllegalArgumentException("A total cannot be negative: " + total);
    }
    return total;
  }

  @Override
  public String toString() {
    String number = isWhole() ? Long.toString(value) : Double.toString(doubleValue);
    return labels + " " + (histogram == null ? number : histogram);
  }
}
