package io.weir.spi;

import io.weir.spi.Descriptor.Kind;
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
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The immutable, cumulative values of any number of agents at one moment. */
public final class Snapshot {
  private final long epochNanos;
  private final List<Family> families;
  private final List<ListedTransfer> transfers;

  // Made on first use. Threads that race make equal maps.
  private volatile @Nullable Map<Labels, List<ListedTransfer>> slowestBySeries;

  private Snapshot(long epochNanos, List<Family> families, List<ListedTransfer> transfers) {
    this.epochNanos = epochNanos;
    this.families = families;
    this.transfers = transfers;
  }

  /**
   * Returns the snapshots of several sources as one. Where their declared metrics {@linkplain
   * Descriptor#clashesWith clash}, every party's family is left out, and the rest is kept.
   *
   * @param onClash is given a message for each clash
   */
  public static Snapshot union(Collection<Snapshot> snapshots, Consumer<String> onClash) {
    Set<Descriptor> dropped = new HashSet<>();
    List<Descriptor> declared = new ArrayList<>();
    for (Snapshot snapshot : snapshots) {
      List<Descriptor> own =
          snapshot.families.stream().map(Family::descriptor).filter(d -> !Metrics.has(d)).toList();
      for (Descriptor next : own) {
        for (Descriptor earlier : declared) {
          if (earlier.clashesWith(next) && dropped.addAll(List.of(earlier, next))) {
            onClash.accept(
                "Two agents disagree about a metric, so it is left out: %s against %s. Give both"
                        .formatted(earlier.definition(), next.definition())
                    + " the same descriptor, or rename one.");
          }
        }
      }
      own.stream().filter(next -> !declared.contains(next)).forEach(declared::add);
    }
    Builder union = builder();
    for (Snapshot snapshot : snapshots) {
      for (Family family : snapshot.families) {
        try {
          union.add(family);
        } catch (IllegalArgumentException e) {
          if (dropped.add(family.descriptor())) {
            onClash.accept(e.getMessage() + " Until then its metric is left out.");
          }
        }
      }
      union.transfers.addAll(snapshot.transfers);
    }
    union.families.keySet().removeAll(dropped);
    return union.build();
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

  /** Returns the families that have points. */
  public List<Family> families() {
    return families;
  }

  /** Returns the points of one family, or none. */
  public List<Point> points(Descriptor descriptor) {
    for (Family family : families) {
      if (family.descriptor().equals(descriptor)) {
        return family.points();
      }
    }
    return List.of();
  }

  /** Returns the sum of the {@linkplain Point#value() values} in one family. */
  public long sum(Descriptor descriptor) {
    return sum(descriptor, Labels.EMPTY);
  }

  /** Returns the sum of the values in one family whose points have all of these labels. */
  public long sum(Descriptor descriptor, Labels labels) {
    return points(descriptor).stream()
        .filter(point -> point.labels().containsAll(labels))
        .mapToLong(Point::value)
        .reduce(0, Point::saturatedSum);
  }

  /**
   * Returns, for each agent, the open transfers that have waited longest, then the slowest and the
   * failed ones of the last {@linkplain ListedTransfer#KEPT_FOR five minutes}, in {@linkplain
   * ListedTransfer#MAX_PER_STATE bounded number}.
   */
  public List<ListedTransfer> transfers() {
    return transfers;
  }

  /**
   * Returns the completed transfers of the list that this point counted, slowest first. Only the
   * histograms of transfer times have any.
   */
  public List<ListedTransfer> exemplars(Descriptor descriptor, Point point) {
    if (!descriptor.equals(Metrics.XFER_TIME_HISTOGRAM)
        && !descriptor.equals(Metrics.PEER_XFER_TIME_HISTOGRAM)) {
      return List.of();
    }
    Map<Labels, List<ListedTransfer>> slowest = slowestBySeries;
    if (slowest == null) {
      slowest = slowestBySeries();
      slowestBySeries = slowest;
    }
    // A series that is filtered out, or has just returned from retirement, counted none of them.
    return point.value() == 0
        ? List.of()
        : List.copyOf(slowest.getOrDefault(point.labels(), List.of()));
  }

  private Map<Labels, List<ListedTransfer>> slowestBySeries() {
    Map<Labels, List<ListedTransfer>> slowest = new HashMap<>();
    transfers.stream()
        .filter(transfer -> transfer.state() == ListedTransfer.State.DONE)
        .sorted(Comparator.comparingLong(ListedTransfer::micros).reversed())
        .forEachOrdered(
            transfer -> {
              Labels link =
                  transfer
                      .agent()
                      .with(Labels.BACKEND, transfer.backend())
                      .with(Labels.PEER, transfer.peer())
                      .with(Labels.DIRECTION, transfer.direction().label());
              for (Labels series : List.of(transfer.agent(), link)) {
                slowest.computeIfAbsent(series, unused -> new ArrayList<>()).add(transfer);
              }
            });
    return slowest;
  }

  /** Returns the same snapshot, but with no id in its list of transfers. */
  public Snapshot withoutTransferIds() {
    return new Snapshot(
        epochNanos, families, transfers.stream().map(ListedTransfer::withoutId).toList());
  }

  @Override
  public String toString() {
    return families.toString();
  }

  /**
   * Gathers points on one thread. A series that is added twice becomes one: totals add up and a
   * gauge keeps the later value, so no backend ever sees a duplicate. A descriptor that has the
   * name of an earlier one but another kind, or a series added again with other bounds, is refused
   * with an {@link IllegalArgumentException}.
   */
  public static final class Builder {
    private final Map<Descriptor, Family.Builder> families = new LinkedHashMap<>();
    private final List<ListedTransfer> transfers = new ArrayList<>();

    private Builder() {}

    /** Adds a point of a counter or gauge. No value is negative. */
    public Builder add(Descriptor descriptor, Labels labels, long startEpochNanos, long value) {
      if (descriptor.kind() == Kind.HISTOGRAM) {
        throw new IllegalArgumentException(descriptor + " takes a histogram, not a number");
      }
      return add(
          descriptor, new Point(labels, startEpochNanos, Point.requireNonNegative(value), null));
    }

    /** Adds a point of a gauge. Its value is finite and not negative, and may have a fraction. */
    public Builder addGauge(
        Descriptor descriptor, Labels labels, long startEpochNanos, double value) {
      if (descriptor.kind() != Kind.GAUGE || !Double.isFinite(value) || value < 0) {
        throw new IllegalArgumentException(descriptor.definition() + " cannot take " + value);
      }
      return add(descriptor, new Point(labels, startEpochNanos, Math.abs(value))); // Never -0.
    }

    /** Adds a point of a histogram. */
    public Builder add(
        Descriptor descriptor, Labels labels, long startEpochNanos, Histogram value) {
      if (descriptor.kind() != Kind.HISTOGRAM) {
        throw new IllegalArgumentException(descriptor + " takes a number, not a histogram");
      }
      return add(descriptor, new Point(labels, startEpochNanos, value.count(), value));
    }

    /** Adds a transfer to the list. */
    public Builder add(ListedTransfer transfer) {
      transfers.add(transfer);
      return this;
    }

    /**
     * Adds every point and transfer of another snapshot. A family that is new here is not copied.
     */
    public Builder addAll(Snapshot snapshot) {
      snapshot.families.forEach(this::add);
      transfers.addAll(snapshot.transfers);
      return this;
    }

    Builder add(Descriptor descriptor, Point point) {
      familyOf(descriptor).add(point);
      return this;
    }

    private void add(Family family) {
      familyOf(family.descriptor()).addAll(family);
    }

    private Family.Builder familyOf(Descriptor descriptor) {
      Family.Builder family = families.computeIfAbsent(descriptor, Family.Builder::new);
      if (family.descriptor.kind() != descriptor.kind()) {
        throw new IllegalArgumentException(
            "One name cannot be both %s and %s"
                .formatted(family.descriptor.definition(), descriptor.definition()));
      }
      return family;
    }

    /** Returns a snapshot of the points so far, stamped with the current time. */
    public Snapshot build() {
      return build(now());
    }

    /** Returns a snapshot of the points so far, stamped with this time. */
    public Snapshot build(long epochNanos) {
      return new Snapshot(
          epochNanos,
          families.values().stream().map(Family.Builder::build).toList(),
          List.copyOf(transfers));
    }
  }
}
