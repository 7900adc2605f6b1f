package io.weir.cli.fleet;

import io.weir.spi.Agent;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Figures;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** Fills a snapshot from Prometheus's samples, by the table of metrics. It has no start times. */
final class MetricsText {
  // Some releases of NIXL give each of an agent's series a category.
  private static final String CATEGORY = "category";
  private static final Set<String> OF_A_LINK = Set.of(Labels.BACKEND, Labels.PEER);

  private record Series(Descriptor metric, Labels labels) {}

  /** The samples of one histogram, which may come in any order. */
  private static final class Buckets {
    final NavigableMap<Double, Long> cumulative = new TreeMap<>();
    long sum;

    Histogram histogram() {
      double[] bounds =
          cumulative.keySet().stream()
              .mapToDouble(bound -> bound)
              .filter(Double::isFinite)
              .toArray();
      long[] counts = new long[bounds.length + 1];
      long below = 0;
      int bucket = 0;
      for (long upToHere : cumulative.values()) {
        // A server that does not lock its buckets can show a later one behind an earlier one.
        counts[bucket] = Math.max(0, upToHere - below);
        below += counts[bucket++];
      }
      return Histogram.of(bounds, counts, sum);
    }
  }

  private final Snapshot.Builder snapshot = Snapshot.builder();
  private final Map<Series, Buckets> histograms = new LinkedHashMap<>();
  private final EngineCounters engine = new EngineCounters();
  private final List<Labels> processes = new ArrayList<>();

  // The labels of each agent, and of each agent with each of its links.
  private final Set<Labels> rows = new HashSet<>();

  /** Reads the page of this host and port, by which an engine that serves it is named. */
  static Snapshot read(InputStream in, String place) throws IOException {
    var text = new MetricsText();
    Exposition.read(in, name -> text.engine.notice(name) || row(name).isPresent(), text::add);
    if (!text.engine.program().isEmpty()) {
      text.snapshot.add(new Agent(Labels.EMPTY, text.engine.figures(place)));
    }
    return text.snapshot(Snapshot.now());
  }

  /** Returns what has been added. Call it once. */
  Snapshot snapshot(long epochNanos) {
    histograms.forEach(
        (series, buckets) -> snapshot.add(series.metric, series.labels, 0, buckets.histogram()));
    processes.forEach(this::addProcess);
    return snapshot.build(epochNanos);
  }

  /** Returns the row that a sample belongs to. Up to 1.0, NIXL's counters lack their suffix. */
  private static Optional<Descriptor> row(String name) {
    if (name.endsWith("_bucket") || name.endsWith("_sum")) {
      return Metrics.named(name.substring(0, name.lastIndexOf('_')))
          .filter(row -> row.kind() == Kind.HISTOGRAM);
    }
    return Metrics.named(name)
        .or(() -> Metrics.named(name + "_total"))
        .filter(row -> row.kind() != Kind.HISTOGRAM);
  }

  /** Adds a native histogram, which takes the place of the classic one that was added before. */
  void add(Descriptor metric, Labels labels, Histogram histogram) {
    histograms.remove(new Series(metric, labels));
    snapshot.add(metric, labels, 0, histogram);
  }

  void add(String name, Labels all, double value) throws IOException {
    if (engine.add(name, value)) {
      return;
    }
    Descriptor metric = row(name).orElseThrow();
    // A name without its suffix is a counter only beside the category of an old NIXL.
    boolean namesake = metric.name().length() > name.length() && all.get(CATEGORY).isEmpty();
    // No figure is negative or passes 64 bits; this also passes over NaN.
    if (namesake || !(value >= 0 && value <= 0x1p64)) {
      return;
    }
    Labels labels = all.filter(it -> !it.equals(CATEGORY) && !it.equals(Labels.LE));
    if (metric.equals(Metrics.AGENT_INFO)) {
      processes.add(labels);
      return;
    }
    rows.add(labels.filter(it -> OF_A_LINK.contains(it) || !metric.labelNames().contains(it)));
    EndpointState.checkRows(rows.size());
    if (metric.kind() != Kind.HISTOGRAM) {
      snapshot.add(metric, labels, 0, (long) value);
      return;
    }
    Buckets buckets = histograms.computeIfAbsent(new Series(metric, labels), key -> new Buckets());
    double bound = Exposition.number(all.get(Labels.LE).orElse("NaN"));
    if (name.endsWith("_sum")) {
      buckets.sum = (long) value;
    } else if (bound >= 0) {
      // The map would take -0 for a bound of its own.
      buckets.cumulative.put(Math.abs(bound), (long) value);
    }
  }

  /** Comes last, because only an agent's other series tell whether the pid is its own label. */
  private void addProcess(Labels labels) {
    Labels agent = labels.filter(name -> !name.equals(Labels.TITLE));
    if (rows.contains(agent)) {
      Labels title = labels.filter(Labels.TITLE::equals);
      snapshot.add(new Agent(agent, Figures.builder(0).add(Metrics.AGENT_INFO, title, 1).build()));
    } else {
      snapshot.add(Metrics.AGENT_INFO, labels, 0, 1);
    }
  }
}
