package io.weir.cli.promql;

import static io.weir.cli.promql.StoredSeries.number;

import com.google.gson.stream.JsonReader;
import io.weir.spi.FineBuckets;
import io.weir.spi.Histogram;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.DoubleStream;

/**
 * A native histogram as a query gives it, which is only the buckets that hold a value. They are
 * exponential, or else the classic ones, which a job can have Prometheus store in this form.
 */
record NativeHistogram(List<Bucket> buckets, long sum) {
  private static final Histogram NO_BOUNDS = Histogram.of(new double[0], new long[1], 0);

  record Bucket(double lower, double upper, long count) {
    /** Returns the power of two that its upper bound is, in the steps of fine buckets. */
    double eighths() {
      return Math.scalb(Math.log(upper) / Math.log(2), FineBuckets.SCALE);
    }

    boolean isFine() {
      return upper < 1 || Math.abs(eighths() - Math.rint(eighths())) < 1e-6;
    }
  }

  static NativeHistogram read(JsonReader json) throws IOException {
    var buckets = new ArrayList<Bucket>();
    long sum = 0;
    for (json.beginObject(); json.hasNext(); ) {
      switch (json.nextName()) {
        case "sum" -> sum = Math.round(number(json));
        case "buckets" -> {
          for (json.beginArray(); json.hasNext(); json.endArray()) {
            json.beginArray();
            json.skipValue(); // It tells which of the bounds are included.
            buckets.add(new Bucket(number(json), number(json), Math.round(number(json))));
          }
          json.endArray();
        }
        default -> json.skipValue();
      }
    }
    json.endObject();
    return new NativeHistogram(buckets, sum);
  }

  /** Returns the classic bounds that it shows, which is none if it is exponential. */
  DoubleStream classicBounds() {
    return buckets.stream().allMatch(Bucket::isFine)
        ? DoubleStream.empty()
        : buckets.stream()
            .flatMapToDouble(it -> DoubleStream.of(it.lower(), it.upper()))
            .filter(bound -> bound > 0 && Double.isFinite(bound));
  }

  /**
   * Returns it in the model's form.
   *
   * @param classicBounds those of all that it may be added to or subtracted from. They also decide
   *     its kind, which an empty histogram does not show.
   */
  Histogram histogram(double[] classicBounds) {
    if (classicBounds.length == 0 && buckets.stream().allMatch(Bucket::isFine)) {
      FineBuckets fine = fine();
      return NO_BOUNDS.withValues(new long[] {fine.count()}, fine, sum);
    }
    long[] counts = new long[classicBounds.length + 1];
    for (Bucket bucket : buckets) {
      int at = Arrays.binarySearch(classicBounds, bucket.upper());
      counts[at < 0 ? -at - 1 : at] += bucket.count();
    }
    return Histogram.of(classicBounds, counts, sum);
  }

  private FineBuckets fine() {
    long zeros = 0;
    long[] dense = new long[FineBuckets.MAX_INDEX - FineBuckets.MIN_INDEX + 1];
    for (Bucket bucket : buckets) {
      if (bucket.upper() < 1) {
        zeros += bucket.count();
      } else {
        dense[(int) Math.round(bucket.eighths())] += bucket.count();
      }
    }
    return FineBuckets.of(zeros, FineBuckets.MIN_INDEX, dense);
  }
}
