package io.weir.exporter.otlp;

import io.weir.spi.Descriptor;
import io.weir.spi.Family;
import io.weir.spi.FineBuckets;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A point with all that is sent of it, so that any run of them can make a request. */
record Sample(
    Descriptor descriptor, Point point, long endEpochNanos, List<ListedTransfer> exemplars) {
  private static final int POINT_BYTES = 48;
  private static final int EXEMPLAR_BYTES = 64 + 2 * ListedTransfer.MAX_ID_LENGTH;

  /** Returns every point, family by family. */
  static List<Sample> of(Snapshot snapshot) {
    List<Sample> samples = new ArrayList<>();
    for (Family family : snapshot.families()) {
      Descriptor descriptor = family.descriptor();
      for (Point point : family.points()) {
        List<ListedTransfer> slowest =
            slowestOfEachBucket(snapshot.exemplars(descriptor, point), point);
        samples.add(new Sample(descriptor, point, snapshot.epochNanos(), slowest));
      }
    }
    return samples;
  }

  /** Copies a point, with this start time. */
  static void copy(Descriptor descriptor, Point point, long start, Snapshot.Builder to) {
    if (descriptor.kind() == Descriptor.Kind.HISTOGRAM) {
      to.add(descriptor, point.labels(), start, point.histogram());
    } else if (point.isWhole()) {
      to.add(descriptor, point.labels(), start, point.value());
    } else {
      to.addGauge(descriptor, point.labels(), start, point.doubleValue());
    }
  }

  /** Estimates its size in a request, whichever kind of buckets that has. */
  long encodedSize() {
    long bytes = POINT_BYTES + (long) EXEMPLAR_BYTES * exemplars.size();
    if (descriptor.kind() == Descriptor.Kind.HISTOGRAM) {
      Histogram histogram = point.histogram();
      int fine = histogram.fine().map(FineBuckets::size).orElse(0);
      bytes += Math.max(16L * histogram.buckets(), 4L * fine);
    }
    Labels labels = point.labels();
    for (int i = 0; i < labels.size(); i++) {
      bytes += 12 + labels.name(i).length() + 2L * labels.value(i).length();
    }
    return bytes;
  }

  /** In the order of the buckets, or Prometheus files them under the wrong ones. */
  private static List<ListedTransfer> slowestOfEachBucket(
      List<ListedTransfer> slowestFirst, Point point) {
    if (slowestFirst.isEmpty()) {
      return List.of();
    }
    Map<Integer, ListedTransfer> byBucket = new TreeMap<>();
    for (ListedTransfer transfer : slowestFirst) {
      int bucket = 0;
      while ((double) transfer.micros() > point.histogram().bound(bucket)) {
        bucket++;
      }
      // An earlier life of the series may have counted it.
      if (point.histogram().count(bucket) > 0) {
        byBucket.putIfAbsent(bucket, transfer);
      }
    }
    return List.copyOf(byBucket.values());
  }
}
