package io.weir.spi;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The points of one metric in a snapshot. There is at least one, and no two have equal labels. */
public final class Family {
  private final Descriptor descriptor;
  private final List<Point> points;

  Family(Descriptor descriptor, List<Point> points) {
    this.descriptor = descriptor;
    this.points = points;
  }

  /** Returns the metric's name, kind, unit and help. */
  public Descriptor descriptor() {
    return descriptor;
  }

  /** Returns the points. Those of different agents may differ in label names and bucket bounds. */
  public List<Point> points() {
    return points;
  }

  @Override
  public String toString() {
    return descriptor + " " + points;
  }

  /** Gathers points. While all of them came from one finished family, it only refers to that. */
  static final class Builder {
    final Descriptor descriptor;
    private final Map<Labels, Point> points = new LinkedHashMap<>();
    private @Nullable Family whole;

    Builder(Descriptor descriptor) {
      this.descriptor = descriptor;
    }

    void add(Point point) {
      if (whole != null) {
        whole.points.forEach(earlier -> points.put(earlier.labels(), earlier));
        whole = null;
      }
      points.merge(point.labels(), point, (first, later) -> first.merge(later, descriptor));
    }

    void addAll(Family family) {
      if (whole == null && points.isEmpty()) {
        whole = family;
      } else {
        family.points.forEach(this::add);
      }
    }

    Family build() {
      return whole != null ? whole : new Family(descriptor, List.copyOf(points.values()));
    }
  }
}
