package io.weir.exporter.doca;

import io.weir.jna.DocaSeries;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Family;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Flattens snapshots into series and values, allocating only for a point that it has not seen.
 *
 * <p>DOCA's histograms take one call for each observation and no counts. So a histogram becomes
 * counters, and a cycle costs the same at any event rate.
 */
final class Samples {
  private static final char SYMBOL_FOR_NUL = '\u2400';

  /** The series of one point. */
  private static final class Row {
    final List<DocaSeries> series = new ArrayList<>();
    @Nullable Histogram shape;
    long lastCycle;
  }

  private final Consumer<String> warn;
  private final Map<Descriptor, Map<Labels, Row>> rows = new HashMap<>();
  private final List<DocaSeries> series = new ArrayList<>();
  private long[] values = new long[256];
  private double[] levels = new double[256];
  private int rowCount;
  private long cycle;

  Samples(Consumer<String> warn) {
    this.warn = warn;
  }

  List<DocaSeries> series() {
    return series;
  }

  long[] values() {
    return values;
  }

  double[] levels() {
    return levels;
  }

  /** Replaces the samples with those of a snapshot. */
  void read(Snapshot snapshot) {
    cycle++;
    series.clear();
    int points = 0;
    // Indexed, because an iterator is an allocation.
    for (int f = 0; f < snapshot.families().size(); f++) {
      Family family = snapshot.families().get(f);
      for (int p = 0; p < family.points().size(); p++) {
        read(family.descriptor(), family.points().get(p));
      }
      points += family.points().size();
    }
    if (rowCount > points) {
      rows.values().forEach(family -> family.values().removeIf(row -> row.lastCycle != cycle));
      rowCount = points;
    }
  }

  private void read(Descriptor descriptor, Point point) {
    Row row = row(descriptor, point.labels());
    if (descriptor.kind() != Kind.HISTOGRAM) {
      if (row.series.isEmpty()) {
        Labels labels = withoutNul(point.labels());
        row.series.add(
            descriptor.kind() == Kind.COUNTER
                ? DocaSeries.counter(descriptor.name(), labels)
                : DocaSeries.gauge(descriptor.name(), labels));
      }
      add(row.series.get(0), point.value());
      levels[series.size() - 1] = point.doubleValue();
      return;
    }
    Histogram histogram = point.histogram();
    if (row.shape == null || !row.shape.hasSameBounds(histogram)) {
      shape(row, descriptor, withoutNul(point.labels()), histogram);
    }
    int buckets = histogram.buckets();
    long cumulative = 0;
    for (int i = 0; i < buckets; i++) {
      cumulative += histogram.count(i);
      add(row.series.get(i), cumulative);
    }
    add(row.series.get(buckets), histogram.sum());
    add(row.series.get(buckets + 1), histogram.count());
  }

  private Row row(Descriptor descriptor, Labels labels) {
    Map<Labels, Row> family = rows.computeIfAbsent(descriptor, unused -> new HashMap<>());
    Row row = family.get(labels);
    if (row == null) {
      row = new Row();
      family.put(labels, row);
      rowCount++;
    }
    row.lastCycle = cycle;
    return row;
  }

  private static void shape(Row row, Descriptor descriptor, Labels labels, Histogram histogram) {
    row.shape = histogram;
    row.series.clear();
    String bucket = descriptor.bucketName();
    for (int i = 0; i < histogram.buckets(); i++) {
      row.series.add(DocaSeries.counter(bucket, labels.with(Labels.LE, histogram.boundLabel(i))));
    }
    row.series.add(DocaSeries.counter(descriptor.sumName(), labels));
    row.series.add(DocaSeries.counter(descriptor.countName(), labels));
  }

  private void add(DocaSeries one, long value) {
    if (series.size() == values.length) {
      values = Arrays.copyOf(values, 2 * values.length);
      levels = Arrays.copyOf(levels, values.length);
    }
    values[series.size()] = value;
    series.add(one);
  }

  private Labels withoutNul(Labels labels) {
    Labels safe = labels;
    for (int i = 0; i < labels.size(); i++) {
      if (labels.value(i).indexOf('\0') >= 0) {
        safe = safe.with(labels.name(i), labels.value(i).replace('\0', SYMBOL_FOR_NUL));
        warn.accept(
            "A value of the label "
                + labels.name(i)
                + " holds a NUL character, which DOCA cannot carry, so it gets U+2400 in its"
                + " place. Remove the NUL to see the same value in every exporter.");
      }
    }
    return safe;
  }
}
