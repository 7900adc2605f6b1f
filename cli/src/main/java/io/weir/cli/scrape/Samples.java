package io.weir.cli.scrape;

import io.weir.spi.Agent;
import io.weir.spi.Descriptor;
import io.weir.spi.Figures;
import io.weir.spi.Histogram;
import io.weir.spi.Labels;
import io.weir.spi.Link;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.UnaryOperator;

/**
 * An endpoint's samples of one time, which make a snapshot that has no start times. A sample that
 * comes again, as from the replicas of a store, counts once.
 */
public final class Samples {
  /** The table's metrics, by each name that their samples can have. */
  public static final Map<String, Descriptor> METRICS = metrics();

  static final int MAX_ROWS = 20_000;

  /** A series, with its labels sorted by whose they are. */
  public record Series(Descriptor metric, Labels agent, Labels link, Labels own) {
    private static final Set<String> OF_A_LINK = Set.of(Labels.BACKEND, Labels.PEER);

    /** Sorts labels, and lets the caller put equal ones that it has in the place of each part. */
    public static Series of(Descriptor metric, Labels all, UnaryOperator<Labels> shared) {
      List<String> names = metric.labelNames();
      Set<String> ofLink = names.contains(Labels.PEER) ? OF_A_LINK : Set.of();
      return new Series(
          metric,
          shared.apply(all.filter(it -> !names.contains(it))),
          shared.apply(all.filter(ofLink::contains)),
          shared.apply(all.filter(it -> names.contains(it) && !ofLink.contains(it))));
    }
  }

  /** The samples of one classic histogram, which may come in any order. */
  private static final class Buckets {
    final NavigableMap<Double, Long> cumulative = new TreeMap<>();
    long sum;

    Histogram histogram() {
      double[] bounds =
          cumulative.keySet().stream().filter(Double::isFinite).mapToDouble(it -> it).toArray();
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

  private final Map<Series, Point> points = new LinkedHashMap<>();
  private final Map<Series, Buckets> classic = new LinkedHashMap<>();
  private final List<Series> processes = new ArrayList<>();

  // The labels of each agent, and of each agent with each of its links.
  private final Set<List<Labels>> rows = new HashSet<>();

  // Half of a link's series are zero, and all links can share those.
  private final Map<Point, Point> zeros = new HashMap<>();

  private static Map<String, Descriptor> metrics() {
    Map<String, Descriptor> named = new HashMap<>();
    for (Descriptor metric : Metrics.all()) {
      named.put(metric.name(), metric);
      if (metric.kind() == Descriptor.Kind.HISTOGRAM) {
        named.put(metric.bucketName(), metric);
        named.put(metric.sumName(), metric);
      }
    }
    return Map.copyOf(named);
  }

  /** Refuses an endpoint that has too many agents and links. */
  public static void checkRows(int rows) throws IOException {
    if (rows > MAX_ROWS) {
      throw new IOException("the answer has more than " + MAX_ROWS + " agents and peers");
    }
  }

  /** Adds a sample of this name. Of a classic histogram, it is the sum or has a bound. */
  public void add(Series series, String name, String bound, double value) throws IOException {
    // No figure is negative or passes 64 bits; this also passes over NaN.
    if (!(value >= 0 && value <= 0x1p64)) {
      return;
    }
    if (series.metric().equals(Metrics.AGENT_INFO)) {
      processes.add(series);
      return;
    }
    rows.add(List.of(series.agent(), series.link()));
    checkRows(rows.size());
    if (series.metric().kind() != Descriptor.Kind.HISTOGRAM) {
      put(series, Point.of(series.metric(), series.own(), 0, (long) value));
      return;
    }
    Buckets buckets = classic.computeIfAbsent(series, unused -> new Buckets());
    double upper = bound.isEmpty() ? Double.NaN : Exposition.number(bound);
    if (name.endsWith("_sum")) {
      buckets.sum = (long) value;
    } else if (upper >= 0) {
      // The map would take -0 for a bound of its own.
      buckets.cumulative.put(Math.abs(upper), (long) value);
    }
  }

  /** Adds a native histogram, which takes the place of a classic one. */
  public void add(Series series, Histogram histogram) {
    put(series, Point.of(series.metric(), series.own(), 0, histogram));
  }

  private void put(Series series, Point point) {
    points.put(series, point.value() == 0 ? zeros.computeIfAbsent(point, it -> it) : point);
  }

  /** Returns what has been added. Call it once. */
  public Snapshot.Builder snapshot() {
    classic.keySet().removeIf(points::containsKey);
    classic.forEach((series, buckets) -> add(series, buckets.histogram()));
    processes.forEach(this::addProcess);
    Snapshot.Builder snapshot = Snapshot.builder();
    points.forEach((series, point) -> snapshot.add(agent(series, new Figures(List.of(point)))));
    return snapshot;
  }

  /** Comes last, because only an agent's other series tell whether the pid is its own label. */
  private void addProcess(Series info) {
    Labels withPid = info.agent().with(info.own().filter(Labels.PID::equals));
    Series series =
        rows.contains(List.of(withPid, Labels.EMPTY))
            ? new Series(
                info.metric(), withPid, info.link(), info.own().filter(Labels.TITLE::equals))
            : info;
    put(series, Point.of(series.metric(), series.own(), 0, 1));
  }

  private static Agent agent(Series series, Figures figures) {
    return series.metric().labelNames().contains(Labels.PEER)
        ? new Agent(
            series.agent(), Figures.EMPTY, List.of(new Link(series.link(), figures)), List.of())
        : new Agent(series.agent(), figures);
  }
}
