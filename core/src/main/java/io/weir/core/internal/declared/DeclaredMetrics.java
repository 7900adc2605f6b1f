package io.weir.core.internal.declared;

import io.weir.core.internal.totals.Aggregation;
import io.weir.core.internal.totals.LabelValues;
import io.weir.core.internal.totals.StripedHistogram;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Figures;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Problems;
import io.weir.spi.RepeatingThread;
import io.weir.spi.Text;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The families that an agent's host has declared. No two of them, or one and Weir's, clash. */
public final class DeclaredMetrics {
  // They tell agents or buckets apart.
  private static final Set<String> RESERVED_LABELS =
      Set.of(Labels.LE, Labels.AGENT_NAME, Labels.HOSTNAME, Labels.AGENT_INSTANCE, Labels.PID);

  private final Aggregation aggregation;
  private final int limit;
  private final Map<Descriptor, DeclaredFamily> families = new LinkedHashMap<>();

  // Its monitor lets one snapshot at a time call the gauges.
  private final ExecutorService gaugeThreads =
      Executors.newCachedThreadPool(DeclaredMetrics::newThread);

  /** Each family has at most {@code limit} series, and one for the rest. */
  public DeclaredMetrics(Aggregation aggregation, int limit) {
    this.aggregation = aggregation;
    this.limit = limit;
  }

  private static Thread newThread(Runnable task) {
    Thread thread = RepeatingThread.daemon("weir-gauges", task);
    // It would otherwise keep the class loader of whichever plugin first took a snapshot.
    thread.setContextClassLoader(DeclaredMetrics.class.getClassLoader());
    return thread;
  }

  /** Returns the series of a counter that has these label values. */
  public CounterSum counter(Descriptor descriptor, @Nullable String[] values) {
    DeclaredFamily family = familyOf(Kind.COUNTER, descriptor);
    return (CounterSum) family.bind(labels(descriptor, values), CounterSum::new);
  }

  /** Returns the series of a histogram that has these label values. */
  public StripedHistogram histogram(Descriptor descriptor, @Nullable String[] values) {
    DeclaredFamily family = familyOf(Kind.HISTOGRAM, descriptor);
    Supplier<Object> empty = () -> new StripedHistogram(aggregation, descriptor.unit());
    return (StripedHistogram) family.bind(labels(descriptor, values), empty);
  }

  /** Has each snapshot read a gauge, until the returned action is run. */
  public Runnable gauge(Descriptor descriptor, DoubleSupplier supplier, @Nullable String[] values) {
    Objects.requireNonNull(supplier, "supplier");
    return familyOf(Kind.GAUGE, descriptor).bindGauge(labels(descriptor, values), supplier);
  }

  private synchronized DeclaredFamily familyOf(Kind kind, Descriptor descriptor) {
    if (descriptor.kind() != kind) {
      throw new IllegalArgumentException(
          "Cannot bind %s as a %s. Use the method for its kind."
              .formatted(descriptor.definition(), kind.name().toLowerCase(Locale.ROOT)));
    }
    DeclaredFamily family = families.get(descriptor);
    if (family == null || family.descriptor().clashesWith(descriptor)) {
      checkLabels(descriptor);
      checkName(descriptor);
      String[] other =
          descriptor.labelNames().stream().map(it -> Labels.OTHER).toArray(String[]::new);
      family = new DeclaredFamily(descriptor, limit, labels(descriptor, other));
      families.put(descriptor, family);
    }
    return family;
  }

  private void checkName(Descriptor descriptor) {
    var all = Stream.concat(Metrics.all().stream(), families.keySet().stream());
    for (Descriptor taken : all.toList()) {
      if (taken.equals(descriptor) || taken.clashesWith(descriptor)) {
        throw new IllegalArgumentException(
            "Cannot bind %s: its name clashes with %s. Rename it."
                .formatted(descriptor.definition(), taken.definition()));
      }
    }
  }

  private static void checkLabels(Descriptor descriptor) {
    List<String> names = descriptor.labelNames();
    for (String name : names) {
      if (RESERVED_LABELS.contains(name) || Collections.frequency(names, name) > 1) {
        String fault = RESERVED_LABELS.contains(name) ? "one that Weir sets itself" : "given twice";
        throw new IllegalArgumentException(
            "Cannot bind %s: the label %s is %s. Rename the label."
                .formatted(descriptor, Text.quote(name), fault));
      }
    }
  }

  private static Labels labels(Descriptor descriptor, @Nullable String[] values) {
    List<String> names = descriptor.labelNames();
    if (values.length != names.size()) {
      throw new IllegalArgumentException(
          "Cannot bind %s with %s label values. Give one for each of %s."
              .formatted(descriptor, values.length, names));
    }
    Labels labels = Labels.EMPTY;
    for (int i = 0; i < values.length; i++) {
      labels = labels.with(names.get(i), LabelValues.of(values[i]));
    }
    return labels;
  }

  /** Logs what bindings and snapshots have found. */
  public void watch(Problems problems) {
    families().forEach(family -> family.watch(problems));
  }

  /** Adds the gauges. It calls the host's code, so the caller must hold no lock. */
  public void appendGaugesTo(Figures.Builder agent) {
    synchronized (gaugeThreads) {
      if (!gaugeThreads.isShutdown()) {
        families().forEach(family -> family.appendGaugesTo(agent, gaugeThreads));
      }
    }
  }

  /** Calls no gauge from now on. */
  public void close() {
    synchronized (gaugeThreads) {
      gaugeThreads.shutdown();
    }
  }

  /** Adds the counters and histograms. */
  public void appendTo(Figures.Builder agent) {
    families().forEach(family -> family.appendTo(agent));
  }

  private synchronized List<DeclaredFamily> families() {
    return List.copyOf(families.values());
  }
}
