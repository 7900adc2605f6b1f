package io.weir.core.internal.host;

import static java.util.concurrent.TimeUnit.MINUTES;

import io.weir.findings.Fleet;
import io.weir.findings.ObservedEndpoint;
import io.weir.findings.Rules;
import io.weir.findings.Thresholds;
import io.weir.spi.Finding;
import io.weir.spi.Finding.Kind;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Problems;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What the rules make of one host's own source, from one reading to the next. A finding begins when
 * two readings in a row give it and ends when two do not, so that one odd moment pages nobody.
 */
final class HostFindings {
  /** A finding, and the same one for those who may see no id. */
  private record Versions(Finding full, Finding withoutIds) {}

  /** A pushed series is never marked stale, and Prometheus reads its last value for this long. */
  private static final long ZERO_FOR_NANOS = MINUTES.toNanos(5);

  private static final int MOST_INTERVALS = 6;
  private static final long BYTES_PER_READING_OF_A_LINK = 2500;
  private static final long BYTES_TO_LOOK_BACK = 16 << 20;

  /** Three readings and three sets of gains are alive at once, however short the look back. */
  private static final int FEWEST_COPIES = 6;

  private final long startEpochNanos = Snapshot.now();
  private final Labels host;
  private final Thresholds thresholds;
  private final long heapBytes;

  // All three are by the labels of the finding's series.
  private final Map<Labels, Versions> standing = new LinkedHashMap<>();
  private final Map<Labels, Long> endedAt = new HashMap<>();
  private Set<Labels> givenLast = Set.of();

  private ObservedEndpoint endpoint;

  HostFindings(Labels host, Thresholds thresholds, long heapBytes) {
    this.host = host;
    this.thresholds = thresholds;
    this.heapBytes = heapBytes;
    String name = host.get(Labels.AGENT_NAME).or(() -> host.get(Labels.HOSTNAME)).orElse("");
    this.endpoint = ObservedEndpoint.named(name);
  }

  /**
   * Takes one more reading, and returns a snapshot of nothing but the findings and their series.
   *
   * @param isLast whether the host is closing, so that no second reading can confirm this one
   */
  Snapshot next(Snapshot reading, long nanoTime, boolean isLast) {
    Map<Labels, Versions> given = evaluateSafely(reading);
    // These culprits' earlier findings end at once, or a dead agent would still count as stopped.
    Set<String> settled = new HashSet<>();
    given.forEach(
        (series, versions) -> {
          // A killed worker may take its engine, and the collector, with it within seconds.
          boolean cannotWait = isLast || versions.full().kind() == Kind.DIED;
          if (cannotWait) {
            settled.add(versions.full().culprit());
          }
          if (cannotWait || givenLast.contains(series) || standing.containsKey(series)) {
            standing.put(series, versions);
            endedAt.remove(series);
          }
        });
    for (Labels series : List.copyOf(standing.keySet())) {
      boolean isReplaced = settled.contains(series.get(Labels.CULPRIT).orElseThrow());
      if (!given.containsKey(series) && (isReplaced || !givenLast.contains(series))) {
        standing.remove(series);
        endedAt.put(series, nanoTime);
      }
    }
    endedAt.values().removeIf(ended -> nanoTime - ended > ZERO_FOR_NANOS);
    givenLast = given.keySet();

    Snapshot.Builder verdict = Snapshot.builder();
    standing.values().forEach(it -> verdict.add(it.full(), it.withoutIds()));
    standing.keySet().forEach(it -> verdict.add(Metrics.FINDING_INFO, it, startEpochNanos, 1));
    endedAt.keySet().forEach(it -> verdict.add(Metrics.FINDING_INFO, it, startEpochNanos, 0));
    return verdict.build();
  }

  /** A host that cannot judge says so, since its silence would be taken for health. */
  private Map<Labels, Versions> evaluateSafely(Snapshot reading) {
    long links = reading.agents().stream().mapToLong(agent -> agent.links().size()).sum();
    long bytes = Math.max(1, links) * BYTES_PER_READING_OF_A_LINK;
    if (FEWEST_COPIES * bytes > heapBytes / 4 * 3) {
      return blind(
          "has too little heap to judge its " + links + " links.",
          "Raise -Xmx, which the weir command takes in WEIR_JAVA_OPTS, or lower the limit on peers.");
    }
    try {
      int intervals = (int) Math.max(1, Math.min(MOST_INTERVALS, BYTES_TO_LOOK_BACK / bytes));
      return evaluate(reading, intervals);
    } catch (RuntimeException | OutOfMemoryError e) {
      return blind(
          "cannot judge its agents: " + Problems.describe(e) + ".",
          "Until it can, ask weir doctor.");
    }
  }

  private Map<Labels, Versions> evaluate(Snapshot reading, int intervals) {
    ObservedEndpoint earlier = endpoint;
    endpoint = earlier.follow(reading, intervals);
    List<Finding> full = findings(endpoint);
    // No verdict depends on an id, so the same findings come again in the same order.
    boolean mayHaveIds =
        !full.isEmpty() && reading.transfers().stream().anyMatch(it -> it.id().isPresent());
    List<Finding> withoutIds =
        mayHaveIds ? findings(earlier.follow(reading.withoutTransferIds(), intervals)) : full;
    Map<Labels, Versions> given = new LinkedHashMap<>();
    for (int i = 0; i < full.size(); i++) {
      given.putIfAbsent(seriesOf(full.get(i)), new Versions(full.get(i), withoutIds.get(i)));
    }
    return given;
  }

  private List<Finding> findings(ObservedEndpoint observed) {
    return Rules.findings(new Fleet(List.of(observed)), thresholds);
  }

  private Map<Labels, Versions> blind(String predicate, String advice) {
    String name = endpoint.name();
    endpoint = ObservedEndpoint.named(name);
    var finding = new Finding(Kind.BLIND, name, Text.printable(name) + " " + predicate, advice);
    return Map.of(seriesOf(finding), new Versions(finding, finding));
  }

  private Labels seriesOf(Finding finding) {
    return host.with(Labels.FINDING, finding.kind().label())
        .with(Labels.CULPRIT, finding.culprit());
  }
}
