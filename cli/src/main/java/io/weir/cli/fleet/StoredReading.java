package io.weir.cli.fleet;

import io.weir.cli.promql.NativeHistogram;
import io.weir.cli.promql.StoredSeries;
import io.weir.cli.promql.StoredSeries.Sample;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Puts an endpoint's samples back together, into the snapshots that it had at some times. */
final class StoredReading {
  /** These are numerous, and no rule or view reads them. */
  private static final Set<Descriptor> UNUSED =
      Set.of(
          Metrics.XFER_POST_TIME_HISTOGRAM,
          Metrics.XFER_SIZE_HISTOGRAM,
          Metrics.CALL_TIME_HISTOGRAM,
          Metrics.PEER_ABANDONED,
          Metrics.PEER_FAILED_BYTES);

  /** The names to ask for. */
  static final Map<String, Descriptor> NAMES = names();

  private record Series(String name, Labels labels) {}

  // Replicas of a store give the same sample several times, and it must count once.
  private final NavigableMap<Long, Map<Series, Sample>> byTime = new TreeMap<>();
  private final Set<Double> classicBounds = new TreeSet<>();

  StoredReading(Collection<Long> times) {
    times.forEach(time -> byTime.put(time, new LinkedHashMap<>()));
  }

  private static Map<String, Descriptor> names() {
    Map<String, Descriptor> names = new HashMap<>();
    for (Descriptor metric : Metrics.all().stream().filter(it -> !UNUSED.contains(it)).toList()) {
      names.put(metric.name(), metric);
      if (metric.kind() == Kind.HISTOGRAM) {
        names.put(metric.bucketName(), metric);
        names.put(metric.sumName(), metric);
      }
    }
    return Map.copyOf(names);
  }

  long firstMillis() {
    return byTime.firstKey();
  }

  void add(StoredSeries stored) {
    Descriptor metric = NAMES.get(stored.name());
    if (metric == null) {
      return;
    }
    Labels labels = stored.with(stored.agent(), metric.labelNames());
    var series = new Series(stored.name(), stored.with(labels, List.of(Labels.LE)));
    for (Sample sample : stored.samples()) {
      Map<Series, Sample> reading = byTime.get(sample.millis());
      if (reading != null) {
        reading.put(series, sample);
        if (sample.histogram() != null) {
          sample.histogram().classicBounds().forEach(classicBounds::add);
        }
      }
    }
  }

  /** Returns a snapshot for each time, the oldest first. */
  List<Snapshot> snapshots() throws IOException {
    var snapshots = new ArrayList<Snapshot>();
    for (Map.Entry<Long, Map<Series, Sample>> reading : byTime.entrySet()) {
      if (reading.getValue().isEmpty()) {
        throw new IOException("one of its answers lacks samples that another had; try again");
      }
      snapshots.add(filed(reading.getValue()).snapshot(reading.getKey() * 1_000_000));
    }
    return snapshots;
  }

  private MetricsText filed(Map<Series, Sample> samples) throws IOException {
    var filed = new MetricsText();
    for (Map.Entry<Series, Sample> it : samples.entrySet()) {
      if (it.getValue().histogram() == null) {
        filed.add(it.getKey().name(), it.getKey().labels(), it.getValue().value());
      }
    }
    double[] bounds = classicBounds.stream().mapToDouble(bound -> bound).toArray();
    samples.forEach(
        (series, sample) -> {
          NativeHistogram histogram = sample.histogram();
          if (histogram != null) {
            Descriptor metric = Metrics.named(series.name()).orElseThrow();
            filed.add(metric, series.labels(), histogram.histogram(bounds));
          }
        });
    return filed;
  }
}
