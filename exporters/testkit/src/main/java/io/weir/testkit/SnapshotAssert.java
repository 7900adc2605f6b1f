package io.weir.testkit;

import io.weir.spi.Descriptor;
import io.weir.spi.Family;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import io.weir.spi.Snapshot;
import io.weir.spi.Text;
import java.math.BigDecimal;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Assertions on a snapshot that a typing slip cannot pass. {@link Snapshot#sum} gives 0 for a name,
 * label or value that does not exist; these fail, and say which do.
 *
 * <pre>{@code
 * assertThat(telemetry.snapshot()).sum(Metrics.PEER_BYTES, "peer", "node-2").isEqualTo(4096);
 * }</pre>
 *
 * <p>Labels are given as name, value, name, value.
 */
public final class SnapshotAssert {
  private static final int MAX_SHOWN = 20;

  private final Snapshot snapshot;

  private SnapshotAssert(Snapshot snapshot) {
    this.snapshot = snapshot;
  }

  /** Begins an assertion. */
  public static SnapshotAssert assertThat(Snapshot snapshot) {
    return new SnapshotAssert(snapshot);
  }

  /**
   * Returns the sum over the series that have these labels, of which there must be one. A histogram
   * gives its count.
   */
  public Sum sum(Descriptor family, String... labels) {
    Labels wanted = labels(family, labels);
    List<Point> points = matching(family, wanted);
    if (points.isEmpty()) {
      throw new AssertionError(
          "No series is " + family + wanted + "; there are " + shown(snapshot.points(family)));
    }
    return new Sum(
        family.name() + wanted,
        points.stream().map(SnapshotAssert::exact).reduce(BigDecimal.ZERO, BigDecimal::add));
  }

  /** Returns the same for a family that is in the snapshot or in {@link Metrics}, by its name. */
  public Sum sum(String name, String... labels) {
    return sum(named(name), labels);
  }

  /** Asserts that no series has these labels, as when a peer has retired. */
  public SnapshotAssert hasNo(Descriptor family, String... labels) {
    List<Point> points = matching(family, labels(family, labels));
    if (!points.isEmpty()) {
      throw new AssertionError("Expected no such series of " + family + ": " + shown(points));
    }
    return this;
  }

  private Descriptor named(String name) {
    List<Descriptor> present = snapshot.families().stream().map(Family::descriptor).toList();
    return Stream.concat(present.stream(), Metrics.all().stream())
        .filter(family -> family.name().equals(name))
        .findFirst()
        .orElseThrow(
            () ->
                new AssertionError("No metric is " + Text.quote(name) + "; there are " + present));
  }

  private Labels labels(Descriptor family, String... pairs) {
    if (pairs.length % 2 != 0) {
      throw new IllegalArgumentException("Give each label a name and a value: " + List.of(pairs));
    }
    Set<String> known = labelNames(family);
    Labels labels = Labels.EMPTY;
    for (int i = 0; i < pairs.length; i += 2) {
      if (!known.contains(pairs[i])) {
        throw new AssertionError(
            family + " has no label " + Text.quote(pairs[i]) + "; it has " + known);
      }
      labels = labels.with(pairs[i], pairs[i + 1]);
    }
    return labels;
  }

  /** Its own labels and those of the agents, which a family with no series would have too. */
  private Set<String> labelNames(Descriptor family) {
    Set<String> names = new TreeSet<>(family.labelNames());
    for (Family any : snapshot.families()) {
      any.points().stream()
          .map(Point::labels)
          .flatMap(labels -> IntStream.range(0, labels.size()).mapToObj(labels::name))
          .filter(name -> !any.descriptor().labelNames().contains(name))
          .forEach(names::add);
    }
    return names;
  }

  private List<Point> matching(Descriptor family, Labels labels) {
    return snapshot.points(family).stream().filter(p -> p.labels().containsAll(labels)).toList();
  }

  private static BigDecimal exact(Point point) {
    return point.isWhole()
        ? BigDecimal.valueOf(point.value())
        : BigDecimal.valueOf(point.doubleValue());
  }

  private static String shown(List<Point> points) {
    return points.stream().limit(MAX_SHOWN).map(Point::labels).toList()
        + (points.size() > MAX_SHOWN ? " and more" : "");
  }

  /** The exact sum of some series. */
  public static final class Sum {
    private final String series;
    private final BigDecimal value;

    private Sum(String series, BigDecimal value) {
      this.series = series;
      this.value = value;
    }

    /** Asserts its value. */
    public void isEqualTo(long expected) {
      check(value.compareTo(BigDecimal.valueOf(expected)) == 0, Long.toString(expected));
    }

    /** Asserts the value of a gauge that has a fraction. */
    public void isEqualTo(double expected) {
      check(value.doubleValue() == expected, Double.toString(expected));
    }

    /** Asserts that it is above a bound. */
    public void isGreaterThan(double bound) {
      check(value.doubleValue() > bound, "above " + bound);
    }

    /** Returns it, for any other assertion. */
    public double value() {
      return value.doubleValue();
    }

    private void check(boolean holds, String expected) {
      if (!holds) {
        throw new AssertionError("Expected " + series + " to be " + expected + ", not " + value);
      }
    }
  }
}
