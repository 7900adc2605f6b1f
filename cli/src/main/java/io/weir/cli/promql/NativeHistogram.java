package io.weir.cli.promql;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import io.weir.spi.FineBuckets;
import io.weir.spi.Histogram;
import java.util.Arrays;
import java.util.stream.DoubleStream;

/**
 * A native histogram as a query gives it, which is only the buckets that hold a value. They are
 * exponential, or else the classic ones, which a job can have Prometheus store in this form.
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
public record NativeHistogram(double[] lower, double[] upper, long[] counts, long sum) {
  private static final Histogram NO_BOUNDS = Histogram.of(new double[0], new long[1], 0);

  static NativeHistogram of(JsonElement element) {
    JsonObject json = element.getAsJsonObject();
    JsonArray buckets = json.has("buckets") ? json.getAsJsonArray("buckets") : new JsonArray();
    return new NativeHistogram(
        column(buckets, 1).toArray(),
        column(buckets, 2).toArray(),
        column(buckets, 3).mapToLong(Math::round).toArray(),
        Math.round(StoredSeries.number(json.get("sum").getAsString())));
  }

  private static DoubleStream column(JsonArray buckets, int index) {
    return buckets.asList().stream()
        .mapToDouble(
            bucket -> StoredSeries.number(bucket.getAsJsonArray().get(index).getAsString()));
  }

  /** Returns the classic bounds that it shows, which is none if it is exponential. */
  public DoubleStream classicBounds() {
    return isExponential()
        ? DoubleStream.empty()
        : DoubleStream.concat(Arrays.stream(lower), Arrays.stream(upper))
            .filter(bound -> bound > 0 && Double.isFinite(bound));
  }

  /**
   * Returns it in the model's form.
   *
   * @param classicBounds those of all that it may be added to or subtracted from. They also decide
   *     its kind, which an empty histogram does not show.
   */
  public Histogram histogram(double[] classicBounds) {
    if (classicBounds.length == 0 && isExponential()) {
      FineBuckets fine = fine();
      return NO_BOUNDS.withValues(new long[] {fine.count()}, fine, sum);
    }
    long[] classic = new long[classicBounds.length + 1];
    for (int i = 0; i < counts.length; i++) {
      int at = Arrays.binarySearch(classicBounds, upper[i]);
      classic[at < 0 ? -at - 1 : at] += counts[i];
    }
    return Histogram.of(classicBounds, classic, sum);
  }

  private FineBuckets fine() {
    long zeros = 0;
    long[] dense = new long[FineBuckets.MAX_INDEX - FineBuckets.MIN_INDEX + 1];
    for (int i = 0; i < counts.length; i++) {
      if (upper[i] < 1) {
        zeros += counts[i];
      } else {
        dense[(int) Math.round(eighths(upper[i]))] += counts[i];
      }
    }
    return FineBuckets.of(zeros, FineBuckets.MIN_INDEX, dense);
  }

  private boolean isExponential() {
    return Arrays.stream(upper).allMatch(it -> it < 1 || isWhole(eighths(it)));
  }

  private static boolean isWhole(double number) {
    return Math.abs(number - Math.rint(number)) < 1e-6;
  }

  /** Returns the power of two that a bound is, in the steps of fine buckets. */
  private static double eighths(double bound) {
    return Math.scalb(Math.log(bound) / Math.log(2), FineBuckets.SCALE);
  }
}
