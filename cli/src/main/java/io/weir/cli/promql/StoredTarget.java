package io.weir.cli.promql;

import static java.util.Comparator.comparing;
import static java.util.stream.Collectors.groupingBy;

import io.weir.cli.promql.StoredSeries.Sample;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;

/**
 * An endpoint as a Prometheus knows it: the times at which it was scraped, or pushed. All samples
 * of one such time are one snapshot, and a series that has none then had gone, however long a
 * query's lookback would go on showing it.
 */
public final class StoredTarget {
  /** What the series {@code up} says. Of two replicas', the later one here counts. */
  public enum Scrape {
    /** It has no such series. */
    PUSHED,
    /** Discovery no longer lists it. */
    REMOVED,
    DOWN,
    UP
  }

  /** A scrape or push may be only partly stored for this long, as in remote write's batches. */
  public static final long SETTLING_MILLIS = 5_000;

  /** This many samples of a series cost as much as its labels do. */
  private static final int SAMPLES_PER_ROW = 20;

  /** OTLP's default, which stands in until there are two samples. */
  private static final long ASSUMED_INTERVAL = 60_000;

  private static final int MAX_TURNS = 4;

  final Map<String, String> labels;
  final Set<Labels> agents = new HashSet<>();
  Scrape scrape = Scrape.PUSHED;

  /** The times of the samples to read. */
  final NavigableSet<Long> wanted = new TreeSet<>();

  List<Snapshot> snapshots = List.of();

  /** Its agents and links, counted once for each replica. */
  long rows = 1;

  private final long atMillis;
  private String name = "";
  private final Map<Map<String, String>, NavigableSet<Long>> timesByReplica = new HashMap<>();

  // The times at which an agent first shows, and those on both sides of a reset of its totals.
  private final NavigableSet<Long> turns = new TreeSet<>();

  StoredTarget(Map<String, String> labels, long atMillis) {
    this.atMillis = atMillis;
    this.labels = labels;
  }

  /** Names each by its instance, or by all its labels where that is not enough. */
  static void nameAll(List<StoredTarget> targets) {
    for (List<StoredTarget> alike :
        targets.stream().collect(groupingBy(it -> it.original("instance"))).values()) {
      for (StoredTarget target : alike) {
        String instance = target.original("instance");
        boolean isEnough = alike.size() == 1 && !instance.isEmpty();
        target.name = Text.printable(isEnough ? instance : new TreeMap<>(target.labels).toString());
      }
    }
  }

  /** Learns from a series that an agent or a collector has in every snapshot. */
  void add(StoredSeries series) {
    boolean ofAgent = !series.name.equals(Metrics.COLLECTOR_FILES.name());
    if (ofAgent && agents.add(series.labels.filter(StoredSeries.OF_AN_AGENT::contains))) {
      rows++;
    }
    Set<Long> times = timesByReplica.computeIfAbsent(series.replica, unused -> new TreeSet<>());
    List<Sample> samples = series.samples;
    turns.add(samples.get(0).millis());
    for (int i = 0; i < samples.size(); i++) {
      times.add(samples.get(i).millis());
      if (ofAgent && i > 0 && samples.get(i).value() < samples.get(i - 1).value()) {
        turns.addAll(List.of(samples.get(i - 1).millis(), samples.get(i).millis()));
      }
    }
  }

  /** Returns the times of one replica, since each scrapes at times of its own. */
  NavigableSet<Long> times() {
    return timesByReplica.values().stream()
        .max(comparing((NavigableSet<Long> it) -> it.size() > 1).thenComparing(it -> it.last()))
        .orElseGet(TreeSet::new);
  }

  public String name() {
    return name;
  }

  public Scrape scrape() {
    return scrape;
  }

  /** Returns those that were read, the oldest first. */
  public List<Snapshot> snapshots() {
    return snapshots;
  }

  /** Returns the time of the first sample to read, or 0 if it has none. */
  public long first() {
    return wanted.isEmpty() ? 0 : wanted.first();
  }

  /** Returns the time of its last sample, or 0 if it has none. */
  public long last() {
    return times().isEmpty() ? 0 : times().last();
  }

  /** Returns the median time between two samples. */
  long interval() {
    List<Long> times = List.copyOf(times());
    return IntStream.range(1, times.size())
        .mapToLong(i -> times.get(i) - times.get(i - 1))
        .sorted()
        .skip(Math.max(0, times.size() - 1) / 2)
        .findFirst()
        .orElse(ASSUMED_INTERVAL);
  }

  /** Returns whether its last sample still speaks for it. One late or lost push is allowed for. */
  public boolean isLive() {
    return (scrape == Scrape.UP || scrape == Scrape.PUSHED)
        && atMillis - last() <= 2 * interval() + SETTLING_MILLIS;
  }

  /** Chooses the times to read: the last one up to a start, the last of all, and turns between. */
  void want(long startMillis) {
    NavigableSet<Long> times = times();
    if (!times.isEmpty()) {
      wanted.add(Objects.requireNonNullElse(times.floor(startMillis), times.first()));
      wanted.add(times.last());
      turns.tailSet(first(), /* inclusive= */ false).descendingSet().stream()
          .filter(times::contains)
          .limit(MAX_TURNS)
          .forEach(wanted::add);
    }
  }

  /** Returns its rows, weighed by the samples that a query from this time on gives of each. */
  long cost(long fromMillis) {
    return rows * (1 + (last() - fromMillis) / interval() / SAMPLES_PER_ROW);
  }

  String label(String name) {
    return labels.getOrDefault(name, "");
  }

  /** Returns the labels that tell it from another. */
  Map<String, String> labelsUnlike(StoredTarget other) {
    var unlike = new TreeMap<>(labels);
    unlike.entrySet().removeAll(other.labels.entrySet());
    return unlike;
  }

  /** Returns its job or instance, which a Collector or a federation between may have renamed. */
  String original(String name) {
    return labels.getOrDefault("exported_" + name, label(name));
  }
}
