package io.weir.exporter.prometheus;

import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import io.weir.spi.Problems;
import io.weir.spi.Snapshot;
import io.weir.spi.SnapshotSource;
import java.util.List;
import java.util.stream.Stream;

/**
 * Puts Weir's metrics in a registry that the host already serves.
 *
 * <pre>{@code
 * registry.register(PrometheusCollector.of(telemetry));
 * }</pre>
 *
 * <p>A registry does not tell its collectors which format it will write, so the two counters whose
 * names OpenMetrics cannot hold beside NIXL's gauges are untyped. Nor does it tell who asks, so
 * exemplars hold traces and no ids. Any thread may call it.
 */
public final class PrometheusCollector implements MultiCollector {
  private final List<SnapshotSource> sources;
  private final Problems problems = new Problems(PrometheusCollector.class.getPackageName());

  private PrometheusCollector(List<SnapshotSource> sources) {
    this.sources = sources;
  }

  /** Returns a collector that takes a snapshot of each source at every scrape. */
  public static PrometheusCollector of(SnapshotSource... sources) {
    return new PrometheusCollector(Stream.of(sources).distinct().toList());
  }

  @Override
  public MetricSnapshots collect() {
    Snapshot all =
        Snapshot.union(sources.stream().map(SnapshotSource::snapshot).toList(), problems::warn);
    var page =
        new MetricsPage(
            all.withoutTransferIds(), PageLayout.DEFAULT, Format.OPENMETRICS, problems::warn);
    return new ClientModel(page).all();
  }
}
