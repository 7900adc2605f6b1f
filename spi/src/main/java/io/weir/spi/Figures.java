package io.weir.spi;

import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/**
 * What is known of one {@link Agent} or one {@link Link}, by the rows of the table of {@link
 * Metrics}. Nothing between a source and a consumer names a row, so a new one needs no new code
 * there. A row that a source cannot see has no point, which is not the same as zero.
 *
 * <p>A point may have a label that its row does not list. Its series is the sum over that label.
 *
 * @param points no two have the same metric and labels
 */
public record Figures(List<Point> points) {
  public static final Figures EMPTY = new Figures(List.of());

  /** Copies the list. */
  public Figures {
    points = List.copyOf(points);
  }

  /** Returns a builder of figures that were all zero at this time. */
  public static Builder builder(long startEpochNanos) {
    return new Builder(startEpochNanos);
  }

  /** Returns the points of one metric. */
  public Stream<Point> points(Descriptor metric) {
    return points.stream().filter(point -> point.metric().equals(metric));
  }

  /** Returns whether the source publishes this metric. */
  public boolean has(Descriptor metric) {
    for (int i = 0; i < points.size(); i++) {
      if (points.get(i).metric().equals(metric)) {
        return true;
      }
    }
    return false;
  }

  /** Returns the sum of a metric's values, which is 0 if it has none. */
  public long sum(Descriptor metric) {
    return sum(metric, Labels.EMPTY);
  }

  /** Returns the sum of a metric's values whose points have all of these labels. */
  public long sum(Descriptor metric, Labels labels) {
    // The rules ask this dozens of times for each link, so it makes no stream and no iterator.
    long sum = 0;
    for (int i = 0; i < points.size(); i++) {
      Point point = points.get(i);
      if (point.metric().equals(metric) && point.labels().containsAll(labels)) {
        sum = Point.saturatedSum(sum, point.value());
      }
    }
    return sum;
  }

  /** Returns all the values of a histogram, whatever their labels. */
  public Optional<Histogram> histogram(Descriptor metric) {
    return points(metric)
        .map(Point::histogram)
        .reduce((all, next) -> all.hasSameBounds(next) ? all.plus(next) : all);
  }

  /**
   * Returns a label of the metric's highest point, unless all are zero. That is the commonest cause
   * of failures, an agent's state, or the text of an info metric.
   */
  public Optional<String> label(Descriptor metric, String name) {
    return points(metric)
        .filter(point -> point.value() > 0)
        .max(Comparator.comparingLong(Point::value))
        .flatMap(point -> point.labels().get(name));
  }

  /** Returns only some of the points. */
  public Figures filter(Predicate<Point> kept) {
    return new Figures(points.stream().filter(kept).toList());
  }

  /** Returns the same values, as if all had been zero at this time. */
  public Figures startingAt(long epochNanos) {
    return new Figures(points.stream().map(it -> it.with(it.labels(), epochNanos)).toList());
  }

  /**
   * Returns the totals of both, and the later value of each gauge.
   *
   * @throws IllegalArgumentException if two histograms {@linkplain Point#addsTo cannot be added}
   */
  public Figures plus(Figures later) {
    return builder(0).addAll(this).addAll(later).build();
  }

  /**
   * Returns what each total has gained, which is all of it after a reset. Gauges stay as they are.
   */
  public Figures since(Figures earlier) {
    Map<Point.Key, Point> before = new HashMap<>();
    earlier.points.forEach(point -> before.put(point.key(), point));
    return new Figures(points.stream().map(point -> gain(point, before)).toList());
  }

  /** Returns whether these are the same totals as the earlier ones, and none has fallen. */
  public boolean continues(Figures earlier) {
    boolean same = points.size() == earlier.points.size();
    for (int i = 0; same && i < points.size(); i++) {
      Point before = earlier.points.get(i);
      same = points.get(i).key().equals(before.key()) && points.get(i).continues(before);
    }
    return same;
  }

  private static Point gain(Point point, Map<Point.Key, Point> before) {
    Point earlier = before.get(point.key());
    return earlier != null && point.continues(earlier) ? point.minus(earlier) : point;
  }

  /** NIXL's events, as some source has added them up. */
  public interface EventTotals {
    /** Returns the sum of an event's values. */
    long counter(EventType event);

    /** Returns the last value of an event that {@linkplain Metrics#gaugeOf has a gauge}. */
    long gauge(EventType event);

    /** Returns the values of an event that {@linkplain Metrics#histogramOf has a histogram}. */
    Histogram histogram(EventType event);
  }

  /** Gathers points on one thread. A total that is added twice adds up; a gauge is replaced. */
  public static final class Builder {
    private final Map<Point.Key, Point> points = new LinkedHashMap<>();
    private final long start;

    private Builder(long startEpochNanos) {
      this.start = startEpochNanos;
    }

    /** Adds a counter or gauge that has no label of its own. */
    public Builder add(Descriptor metric, long value) {
      return add(metric, Labels.EMPTY, value);
    }

    /** Adds a counter or gauge. */
    public Builder add(Descriptor metric, Labels labels, long value) {
      return add(Point.of(metric, labels, start, value));
    }

    /** Adds a histogram. */
    public Builder add(Descriptor metric, Labels labels, Histogram value) {
      return add(Point.of(metric, labels, start, value));
    }

    /** Adds a point, which has a start time of its own. */
    public Builder add(Point point) {
      points.merge(point.key(), point, Point::plus);
      return this;
    }

    /** Adds every point of other figures. */
    public Builder addAll(Figures figures) {
      figures.points.forEach(this::add);
      return this;
    }

    /** Adds NIXL's 69 figures of an agent. */
    public Builder addEvents(EventTotals totals) {
      for (EventType event : EventType.values()) {
        add(Metrics.counterOf(event), event.labels(), totals.counter(event));
        Metrics.gaugeOf(event).ifPresent(gauge -> add(gauge, totals.gauge(event)));
        Metrics.histogramOf(event).ifPresent(it -> add(it, Labels.EMPTY, totals.histogram(event)));
      }
      return this;
    }

    /** Adds the transfers that a link has completed in one direction. */
    public Builder addCompleted(Direction direction, long bytes, Histogram times) {
      return add(Metrics.PEER_BYTES, direction.labels(), bytes)
          .add(Metrics.PEER_REQUESTS, direction.labels(), times.count())
          .add(Metrics.PEER_XFER_TIME_HISTOGRAM, direction.labels(), times);
    }

    /** Adds a link's failures, in all and for each cause that it has met. */
    public Builder addFailures(ToLongFunction<Cause> failures) {
      add(Metrics.PEER_ERRORS, 0);
      for (Cause cause : Cause.values()) {
        long count = failures.applyAsLong(cause);
        if (count > 0) {
          add(Metrics.PEER_ERRORS, count).add(Metrics.PEER_FAILURES, cause.labels(), count);
        }
      }
      return this;
    }

    /** Returns the points so far. */
    public Figures build() {
      return new Figures(List.copyOf(points.values()));
    }
  }
}
