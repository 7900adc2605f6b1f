package io.weir.spi;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Any number of agents at one moment, with their links and transfers. It is immutable and its
 * totals are cumulative. A backend of metrics reads the same values as {@linkplain #families
 * series}.
 */
public final class Snapshot {
  private final long epochNanos;
  private final List<Agent> agents;
  // Each finding, in their order, and the same one for those who may see no id.
  private final Map<Finding, Finding> findings;

  // Both are made on first use. Threads that race make equal ones.
  private volatile @Nullable List<Family> families;
  private volatile @Nullable Map<Labels, List<ListedTransfer>> slowestBySeries;

  private Snapshot(long epochNanos, List<Agent> agents, Map<Finding, Finding> findings) {
    this.epochNanos = epochNanos;
    this.agents = agents;
    this.findings = findings;
  }

  /**
   * Returns the snapshots of several sources as one. Where their declared metrics {@linkplain
   * Descriptor#clashesWith clash}, every party's family is left out, and the rest is kept.
   *
   * @param onClash is given a message for each clash
   */
  public static Snapshot union(Collection<Snapshot> snapshots, Consumer<String> onClash) {
    List<Agent> all = snapshots.stream().flatMap(snapshot -> snapshot.agents.stream()).toList();
    Set<Descriptor> dropped = clashing(all, onClash);
    while (true) {
      try {
        Builder union = builder();
        snapshots.forEach(it -> it.findings.forEach(union::add));
        for (Agent agent : all) {
          union.add(agent.withFigures(it -> it.filter(point -> !dropped.contains(point.metric()))));
        }
        return union.build();
      } catch (Point.BoundsClash e) {
        dropped.add(e.metric);
        onClash.accept(e.getMessage() + " Until then its metric is left out.");
      }
    }
  }

  private static Set<Descriptor> clashing(List<Agent> agents, Consumer<String> onClash) {
    Set<Descriptor> clashing = new HashSet<>();
    List<Descriptor> declared = new ArrayList<>();
    for (Agent agent : agents) {
      for (Descriptor next :
          agent.figures().points().stream().map(Point::metric).distinct().toList()) {
        for (Descriptor earlier : declared) {
          if (earlier.clashesWith(next) && clashing.addAll(List.of(earlier, next))) {
            onClash.accept(
                "Two agents disagree about a metric, so it is left out: %s against %s. Give both"
                        .formatted(earlier.definition(), next.definition())
                    + " the same descriptor, or rename one.");
          }
        }
        if (!Metrics.has(next) && !declared.contains(next)) {
          declared.add(next);
        }
      }
    }
    return clashing;
  }

  /** Returns an empty builder. */
  public static Builder builder() {
    return new Builder();
  }

  /** Returns the current time as snapshots and points give it: nanoseconds of Unix time. */
  public static long now() {
    return ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now());
  }

  /** Returns when the snapshot was taken. */
  public long epochNanos() {
    return epochNanos;
  }

  /** Returns the agents. No two have the same labels. */
  public List<Agent> agents() {
    return agents;
  }

  /**
   * Returns what the host finds wrong with these agents, the gravest first. It judges them every
   * few seconds, and {@link Metrics#FINDING_INFO} has a series for each finding.
   */
  public List<Finding> findings() {
    return List.copyOf(findings.keySet());
  }

  /** Returns the figures of every agent and link as series, by metric. */
  public List<Family> families() {
    List<Family> made = families;
    if (made == null) {
      made = Family.allOf(agents);
      families = made;
    }
    return made;
  }

  /** Returns the points of one family, or none. */
  public List<Point> points(Descriptor descriptor) {
    return families().stream()
        .filter(family -> family.descriptor().equals(descriptor))
        .findFirst()
        .map(Family::points)
        .orElse(List.of());
  }

  /** Returns the sum of the {@linkplain Point#value() values} in one family. */
  public long sum(Descriptor descriptor) {
    return sum(descriptor, Labels.EMPTY);
  }

  /** Returns the sum of the values in one family whose points have all of these labels. */
  public long sum(Descriptor descriptor, Labels labels) {
    return new Figures(points(descriptor)).sum(descriptor, labels);
  }

  /**
   * Returns, for each agent, the open transfers that have waited longest, then the slowest and the
   * failed ones of the last {@linkplain ListedTransfer#KEPT_FOR five minutes}, in {@linkplain
   * ListedTransfer#MAX_PER_STATE bounded number}.
   */
  public List<ListedTransfer> transfers() {
    return agents.stream().flatMap(agent -> agent.transfers().stream()).toList();
  }

  /**
   * Returns the completed transfers of the list that this point counted, slowest first. Only the
   * histograms of transfer times have any.
   */
  public List<ListedTransfer> exemplars(Descriptor descriptor, Point point) {
    boolean ofTimes =
        descriptor.equals(Metrics.XFER_TIME_HISTOGRAM)
            || descriptor.equals(Metrics.PEER_XFER_TIME_HISTOGRAM);
    // A series that is filtered out, or has just returned from retirement, counted none of them.
    if (!ofTimes || point.value() == 0) {
      return List.of();
    }
    Map<Labels, List<ListedTransfer>> slowest = slowestBySeries;
    if (slowest == null) {
      slowest = slowestBySeries();
      slowestBySeries = slowest;
    }
    return List.copyOf(slowest.getOrDefault(point.labels(), List.of()));
  }

  private Map<Labels, List<ListedTransfer>> slowestBySeries() {
    Map<Labels, List<ListedTransfer>> slowest = new HashMap<>();
    transfers().stream()
        .filter(transfer -> transfer.state() == ListedTransfer.State.DONE)
        .sorted(Comparator.comparingLong(ListedTransfer::micros).reversed())
        .forEachOrdered(
            transfer -> {
              Labels link =
                  transfer.agent().with(transfer.link()).with(transfer.direction().labels());
              for (Labels series : List.of(transfer.agent(), link)) {
                slowest.computeIfAbsent(series, unused -> new ArrayList<>()).add(transfer);
              }
            });
    return slowest;
  }

  /** Returns the same snapshot, but with no id in its list of transfers or in its findings. */
  public Snapshot withoutTransferIds() {
    Map<Finding, Finding> nameless = new LinkedHashMap<>();
    findings.values().forEach(it -> nameless.put(it, it));
    return new Snapshot(
        epochNanos, agents.stream().map(Agent::withoutTransferIds).toList(), nameless);
  }

  /** Returns the same snapshot, but with zero in every figure that another event feeds. */
  public Snapshot withOnly(Set<EventType> enabled) {
    if (enabled.size() == EventType.COUNT) {
      return this;
    }
    var disabled = new DisabledEvents(enabled);
    return with(epochNanos, agents.stream().map(it -> it.withFigures(disabled::zero)).toList());
  }

  /** Returns the same findings, with another time and other agents. */
  Snapshot with(long otherEpochNanos, List<Agent> otherAgents) {
    return new Snapshot(otherEpochNanos, otherAgents, findings);
  }

  @Override
  public String toString() {
    return families().toString();
  }

  /**
   * Gathers agents, or single series, on one thread. What is added twice becomes one: totals add up
   * and a gauge keeps the later value, so no backend ever sees a duplicate. A series that is added
   * again with other bounds is refused with an {@link IllegalArgumentException}.
   */
  public static final class Builder {
    /** What has been added so far under one agent's labels. */
    private record Parts(
        Figures.Builder figures, Map<Labels, List<Link>> links, List<ListedTransfer> transfers) {
      void add(Link link) {
        links.computeIfAbsent(link.labels(), unused -> new ArrayList<>(1)).add(link);
      }

      Agent build(Labels labels) {
        List<Link> joined = links.values().stream().map(Parts::join).toList();
        return new Agent(labels, figures.build(), joined, transfers);
      }

      /** A link that is read from flat series has a piece for each, and most others just one. */
      private static Link join(List<Link> pieces) {
        if (pieces.size() == 1) {
          return pieces.get(0);
        }
        Figures.Builder all = Figures.builder(0);
        pieces.forEach(piece -> all.addAll(piece.figures()));
        return new Link(pieces.get(0).labels(), all.build());
      }
    }

    private final Map<Labels, Parts> agents = new LinkedHashMap<>();
    private final Map<Finding, Finding> findings =
        new TreeMap<>(Comparator.comparing(Finding::kind).thenComparing(Finding::culprit));

    private Builder() {}

    /** Adds an agent. */
    public Builder add(Agent agent) {
      Parts parts = partsOf(agent.labels());
      parts.figures().addAll(agent.figures());
      agent.links().forEach(parts::add);
      parts.transfers().addAll(agent.transfers());
      return this;
    }

    /** Adds every agent and finding of another snapshot. */
    public Builder addAll(Snapshot snapshot) {
      snapshot.agents.forEach(this::add);
      snapshot.findings.forEach(this::add);
      return this;
    }

    /**
     * Adds a finding, unless one of that kind about that culprit has been added.
     *
     * @param withoutIds the same finding, as it is told to those who may see no transfer's id
     */
    public Builder add(Finding finding, Finding withoutIds) {
      findings.putIfAbsent(finding, withoutIds);
      return this;
    }

    /** Adds a series, to the agent or the link that its labels name. */
    public Builder add(Point series) {
      Descriptor metric = series.metric();
      List<String> names = metric.labelNames();
      Parts parts = partsOf(series.labels().filter(name -> !names.contains(name)));
      Labels own = series.labels().filter(names::contains);
      if (names.contains(Labels.PEER) && Metrics.has(metric)) {
        Point point = series.with(own.filter(name -> !isOfLink(name)), series.startEpochNanos());
        parts.add(new Link(own.filter(Builder::isOfLink), new Figures(List.of(point))));
      } else {
        parts.figures().add(series.with(own, series.startEpochNanos()));
      }
      return this;
    }

    /** Adds a series of a counter or gauge. */
    public Builder add(Descriptor descriptor, Labels labels, long startEpochNanos, long value) {
      return add(Point.of(descriptor, labels, startEpochNanos, value));
    }

    /** Adds a series of a histogram. */
    public Builder add(
        Descriptor descriptor, Labels labels, long startEpochNanos, Histogram value) {
      return add(Point.of(descriptor, labels, startEpochNanos, value));
    }

    /** Adds a transfer to its agent's list. */
    public Builder add(ListedTransfer transfer) {
      partsOf(transfer.agent()).transfers().add(transfer);
      return this;
    }

    /** Adds a series of a gauge whose value may have a fraction. */
    public Builder addGauge(
        Descriptor descriptor, Labels labels, long startEpochNanos, double value) {
      return add(Point.ofGauge(descriptor, labels, startEpochNanos, value));
    }

    private static boolean isOfLink(String label) {
      return label.equals(Labels.BACKEND) || label.equals(Labels.PEER);
    }

    private Parts partsOf(Labels agent) {
      return agents.computeIfAbsent(
          agent, unused -> new Parts(Figures.builder(0), new LinkedHashMap<>(), new ArrayList<>()));
    }

    /** Returns a snapshot of what was added so far, stamped with the current time. */
    public Snapshot build() {
      return build(now());
    }

    /** Returns a snapshot of what was added so far, stamped with this time. */
    public Snapshot build(long epochNanos) {
      return new Snapshot(
          epochNanos,
          agents.entrySet().stream().map(it -> it.getValue().build(it.getKey())).toList(),
          new LinkedHashMap<>(findings));
    }
  }
}
