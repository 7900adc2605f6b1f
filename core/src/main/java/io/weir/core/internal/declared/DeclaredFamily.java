package io.weir.core.internal.declared;

import io.weir.core.internal.host.Deadline;
import io.weir.core.internal.totals.StripedHistogram;
import io.weir.spi.Descriptor;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Point;
import io.weir.spi.Problems;
import io.weir.spi.Snapshot;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;

/** The series of one declared family, bounded in number. */
final class DeclaredFamily {
  /** Its values are a {@link CounterSum} or a {@link StripedHistogram}, by the family's kind. */
  private record Series(Labels labels, long startEpochNanos, Object values) {}

  /** One binding. It is shown under its own labels, or past the limit under the other ones. */
  private record Gauge(Labels shown, DoubleSupplier supplier, Object binding) {}

  private static final Duration PATIENCE = Duration.ofSeconds(2);

  private final long startEpochNanos = Snapshot.now();
  private final Descriptor descriptor;
  private final int limit;
  private final Labels other;

  // The first message of each kind. The watch logs them, since the host's log may block.
  private final Map<String, String> faults = new ConcurrentHashMap<>();

  // Guarded by this. A family uses one of the two.
  private final Map<Labels, Series> series = new LinkedHashMap<>();
  private final Map<Labels, Gauge> gauges = new LinkedHashMap<>();

  private Future<?> latestReading = CompletableFuture.completedFuture(null);

  DeclaredFamily(Descriptor descriptor, int limit, Labels other) {
    this.descriptor = descriptor;
    this.limit = limit;
    this.other = other;
  }

  Descriptor descriptor() {
    return descriptor;
  }

  synchronized Object bind(Labels labels, Supplier<Object> empty) {
    Labels shown = series.containsKey(labels) || series.size() < limit ? labels : fold();
    return series
        .computeIfAbsent(shown, it -> new Series(it, Snapshot.now(), empty.get()))
        .values();
  }

  /**
   * A later binding of the same labels replaces this one. Gauges past the limit are summed, and
   * each must be kept to be read, so past twice the limit they are left out.
   */
  synchronized Runnable bindGauge(Labels labels, DoubleSupplier supplier) {
    Gauge earlier = gauges.get(labels);
    Labels shown = earlier != null ? earlier.shown() : gauges.size() < limit ? labels : fold();
    var gauge = new Gauge(shown, supplier, new Object());
    if (earlier != null || gauges.size() < 2 * limit) {
      gauges.put(labels, gauge);
    } else {
      faults.putIfAbsent(
          "full",
          "The gauge %s has twice as many series as metric.limit, so new ones are left out. Close"
                  .formatted(descriptor)
              + " those that are no longer used, or raise the limit.");
    }
    return () -> unbind(labels, gauge);
  }

  private synchronized void unbind(Labels labels, Gauge gauge) {
    gauges.remove(labels, gauge);
  }

  private Labels fold() {
    faults.putIfAbsent(
        "folded",
        "The metric %s has more series than metric.limit, so new ones count under %s. Raise the"
                .formatted(descriptor, other)
            + " limit, or give its labels fewer values.");
    return other;
  }

  void watch(Problems problems) {
    faults.values().forEach(problems::warn);
  }

  synchronized void appendTo(Figures.Builder agent) {
    for (Series each : series.values()) {
      long start = each.startEpochNanos();
      agent.add(
          each.values() instanceof StripedHistogram histogram
              ? Point.of(descriptor, each.labels(), start, histogram.read())
              : Point.of(descriptor, each.labels(), start, ((CounterSum) each.values()).sum()));
    }
  }

  /**
   * Calls the gauges on another thread, so that one which blocks holds up one snapshot and no later
   * one. It keeps that thread, and none is called again until it returns. One thread at a time.
   */
  void appendGaugesTo(Figures.Builder agent, ExecutorService threads) {
    List<Gauge> bound;
    synchronized (this) {
      bound = List.copyOf(gauges.values());
    }
    if (bound.isEmpty() || !latestReading.isDone()) {
      return;
    }
    Map<Labels, Double> readings = new LinkedHashMap<>();
    latestReading = threads.submit(() -> bound.forEach(gauge -> read(gauge, readings)));
    if (!Deadline.after(PATIENCE).await(latestReading)) {
      faults.putIfAbsent(
          "blocked",
          "A supplier of the gauge %s blocked, and all its series are left out while one does. Have"
                  .formatted(descriptor)
              + " it return a value that is kept up to date elsewhere.");
      return;
    }
    readings.forEach(
        (labels, sum) -> agent.add(Point.ofGauge(descriptor, labels, startEpochNanos, sum)));
  }

  private void read(Gauge gauge, Map<Labels, Double> readings) {
    String fault;
    try {
      double value = gauge.supplier().getAsDouble();
      if (value >= 0 && Double.isFinite(value)) {
        readings.merge(gauge.shown(), value, (a, b) -> Math.min(a + b, Double.MAX_VALUE));
        return;
      }
      fault = "gave " + value;
    } catch (Throwable e) {
      fault = "threw " + Problems.describe(e);
    }
    faults.putIfAbsent(
        "bad",
        "The gauge %s%s %s, and is left out while it does. Give it a finite value of 0 or more."
            .formatted(descriptor, gauge.shown(), fault));
  }
}
