package io.weir.exporter.prometheus;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.prometheus.metrics.expositionformats.PrometheusProtobufWriter;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Exemplar;
import io.prometheus.metrics.model.snapshots.Exemplars;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot.HistogramDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricMetadata;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import io.prometheus.metrics.model.snapshots.NativeHistogramBuckets;
import io.prometheus.metrics.model.snapshots.UnknownSnapshot;
import io.prometheus.metrics.model.snapshots.UnknownSnapshot.UnknownDataPointSnapshot;
import io.weir.exporter.prometheus.MetricsPage.Example;
import io.weir.exporter.prometheus.MetricsPage.Section;
import io.weir.spi.FineBuckets;
import io.weir.spi.Histogram;
import io.weir.spi.Point;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Turns a page into the Prometheus client's model, for protobuf and for a host's own registry. */
final class ClientModel {
  // The client's own factory of writers obeys the properties that the host set for its own metrics.
  static final PrometheusProtobufWriter PROTOBUF = new PrometheusProtobufWriter();

  // Values are whole, so only zeros are below it. Were it 0, an empty histogram would look classic.
  private static final double ZERO_THRESHOLD = 0x1p-128;

  private final MetricsPage page;
  // An agent's labels recur in most families, and the client validates each set that it makes.
  private final Map<io.weir.spi.Labels, Labels> labels = new HashMap<>();

  ClientModel(MetricsPage page) {
    this.page = page;
  }

  MetricSnapshots all() {
    return new MetricSnapshots(
        page.sections(Set.of()).stream().flatMap(it -> unlessRefused(it).stream()).toList());
  }

  /** Each family is made when it is reached, so a page never holds them all. */
  void writeProtobuf(List<Section> sections, OutputStream out) throws IOException {
    for (Section section : sections) {
      for (MetricSnapshot message :
          unlessRefused(section).map(ClientModel::messages).orElse(List.of())) {
        PROTOBUF.write(out, MetricSnapshots.of(message));
      }
    }
  }

  /**
   * Prometheus 3.16 finds the exemplars of only the first native histogram in a message, so each
   * series that has some begins a new one.
   */
  private static List<MetricSnapshot> messages(MetricSnapshot family) {
    if (!(family instanceof HistogramSnapshot histograms)) {
      return List.of(family);
    }
    List<HistogramDataPointSnapshot> points = histograms.getDataPoints();
    List<MetricSnapshot> messages = new ArrayList<>();
    int start = 0;
    for (int end = 1; end <= points.size(); end++) {
      if (end == points.size() || hasNativeExemplars(points.get(end))) {
        messages.add(new HistogramSnapshot(family.getMetadata(), points.subList(start, end)));
        start = end;
      }
    }
    return messages;
  }

  private static boolean hasNativeExemplars(HistogramDataPointSnapshot point) {
    return point.hasNativeHistogramData() && point.getExemplars().size() > 0;
  }

  private Optional<MetricSnapshot> unlessRefused(Section section) {
    try {
      return Optional.of(family(section));
    } catch (IllegalArgumentException e) {
      page.warn()
          .accept(
              "The Prometheus client refuses %s, so it is left out (%s). Rename it, or use a newer client."
                  .formatted(section.metric(), e.getMessage()));
      return Optional.empty();
    }
  }

  private MetricSnapshot family(Section section) {
    var metadata = new MetricMetadata(section.name(), section.metric().help());
    if (section.isUntyped()) {
      return new UnknownSnapshot(
          metadata,
          map(
              section,
              p -> new UnknownDataPointSnapshot(p.doubleValue(), labels(p.labels()), null)));
    }
    return switch (section.metric().kind()) {
      case COUNTER ->
          new CounterSnapshot(
              metadata,
              map(
                  section,
                  p ->
                      new CounterDataPointSnapshot(
                          p.doubleValue(), labels(p.labels()), null, created(p))));
      case GAUGE ->
          new GaugeSnapshot(
              metadata,
              map(
                  section,
                  p -> new GaugeDataPointSnapshot(p.doubleValue(), labels(p.labels()), null)));
      case HISTOGRAM -> new HistogramSnapshot(metadata, map(section, this::histogram));
    };
  }

  private HistogramDataPointSnapshot histogram(Point point) {
    Optional<FineBuckets> fine = page.layout().nativeBuckets(point);
    Histogram classic = page.layout().classicBuckets(point);
    return new HistogramDataPointSnapshot(
        page.layout().isOnlyNative(point) ? ClassicHistogramBuckets.EMPTY : classicBuckets(classic),
        fine.isPresent() ? FineBuckets.SCALE : HistogramSnapshot.CLASSIC_HISTOGRAM,
        fine.map(FineBuckets::zeros).orElse(0L),
        ZERO_THRESHOLD,
        fine.map(ClientModel::nativeBuckets).orElse(NativeHistogramBuckets.EMPTY),
        NativeHistogramBuckets.EMPTY,
        (double) classic.sum(),
        labels(point.labels()),
        Exemplars.of(page.exemplars(point, classic).values().stream().map(this::exemplar).toList()),
        created(point));
  }

  private Exemplar exemplar(Example example) {
    return Exemplar.builder()
        .value((double) example.transfer().micros())
        .labels(labels(example.labels()))
        .timestampMillis(NANOSECONDS.toMillis(example.transfer().endEpochNanos()))
        .build();
  }

  private static ClassicHistogramBuckets classicBuckets(Histogram histogram) {
    double[] bounds = new double[histogram.buckets()];
    long[] counts = new long[histogram.buckets()];
    Arrays.setAll(bounds, histogram::bound);
    Arrays.setAll(counts, histogram::count);
    return ClassicHistogramBuckets.of(bounds, counts);
  }

  private static NativeHistogramBuckets nativeBuckets(FineBuckets fine) {
    int[] indexes = new int[fine.size()];
    long[] counts = new long[fine.size()];
    Arrays.setAll(indexes, position -> fine.index(position) + 1);
    Arrays.setAll(counts, fine::count);
    return NativeHistogramBuckets.of(indexes, counts);
  }

  private Labels labels(io.weir.spi.Labels given) {
    return labels.computeIfAbsent(
        given,
        ours -> {
          String[] pairs = new String[2 * ours.size()];
          Arrays.setAll(pairs, i -> i % 2 == 0 ? ours.name(i / 2) : ours.value(i / 2));
          return Labels.of(pairs);
        });
  }

  private static long created(Point point) {
    return NANOSECONDS.toMillis(point.startEpochNanos());
  }

  private static <T> List<T> map(Section section, Function<Point, T> convert) {
    return section.points().stream().map(convert).toList();
  }
}
