package io.weir.cli.promql;

import io.weir.cli.promql.StoredSeries.Sample;
import io.weir.cli.scrape.Samples;
import io.weir.cli.scrape.Samples.Series;
import io.weir.spi.Descriptor;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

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
  static final List<String> NAMES =
      Samples.METRICS.keySet().stream()
          .filter(name -> !UNUSED.contains(Samples.METRICS.get(name)))
          .toList();

  private record Native(Samples time, Series series, NativeHistogram histogram) {}

  private final NavigableMap<Long, Samples> byTime = new TreeMap<>();
  private final Set<Long> unseen;

  // Their kind is known only when all have come.
  private final List<Native> natives = new ArrayList<>();

  // Every series repeats the same few labels, and the snapshots should hold each once.
  private final Map<Labels, Labels> shared = new HashMap<>();

  StoredReading(Set<Long> times) {
    times.forEach(time -> byTime.put(time, new Samples()));
    unseen = new HashSet<>(times);
  }

  void add(StoredSeries stored) throws IOException {
    Descriptor metric = Samples.METRICS.get(stored.name);
    if (metric == null) {
      return;
    }
    // A job's own label may have the name of one that only other metrics of Weir's have.
    Labels labels =
        stored.labels.filter(
            it -> StoredSeries.OF_AN_AGENT.contains(it) || metric.labelNames().contains(it));
    Series series = Series.of(metric, labels, it -> shared.computeIfAbsent(it, first -> first));
    for (Sample sample : stored.samples) {
      Samples time = byTime.get(sample.millis());
      unseen.remove(sample.millis());
      if (time != null && sample.histogram() != null) {
        natives.add(new Native(time, series, sample.histogram()));
      } else if (time != null) {
        time.add(series, stored.name, stored.labels.get(Labels.LE).orElse(""), sample.value());
      }
    }
  }

  /** Returns a snapshot for each time, the oldest first. */
  List<Snapshot> snapshots() throws IOException {
    if (!unseen.isEmpty()) {
      throw new IOException("one of its answers lacks samples that another had; try again");
    }
    double[] bounds =
        natives.stream()
            .flatMapToDouble(it -> it.histogram().classicBounds())
            .distinct()
            .sorted()
            .toArray();
    natives.forEach(it -> it.time().add(it.series(), it.histogram().histogram(bounds)));
    return byTime.entrySet().stream()
        .map(it -> it.getValue().snapshot().build(it.getKey() * 1_000_000))
        .toList();
  }
}
