package io.weir.benchmarks.recording;

import io.opentelemetry.api.common.AttributeKey;
import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.incubator.metrics.BoundLongCounter;
import io.opentelemetry.api.incubator.metrics.BoundLongGauge;
import io.opentelemetry.api.incubator.metrics.BoundLongHistogram;
import io.opentelemetry.api.incubator.metrics.ExtendedLongCounter;
import io.opentelemetry.api.incubator.metrics.ExtendedLongGauge;
import io.opentelemetry.api.incubator.metrics.ExtendedLongHistogram;
import io.opentelemetry.api.metrics.LongHistogram;
import io.opentelemetry.api.metrics.Meter;
import io.opentelemetry.context.Context;
import io.opentelemetry.sdk.metrics.Aggregation;
import io.opentelemetry.sdk.metrics.Base2ExponentialHistogramOptions;
import io.opentelemetry.sdk.metrics.ExemplarFilter;
import io.opentelemetry.sdk.metrics.InstrumentSelector;
import io.opentelemetry.sdk.metrics.InstrumentType;
import io.opentelemetry.sdk.metrics.SdkMeterProvider;
import io.opentelemetry.sdk.metrics.View;
import io.opentelemetry.sdk.testing.exporter.InMemoryMetricReader;
import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.FineBuckets;
import io.weir.spi.Metrics;
import java.util.Arrays;
import java.util.logging.Level;
import java.util.logging.Logger;

/** The OpenTelemetry SDK at its fastest: bound instruments, no context look-up, no exemplars. */
final class OpenTelemetrySubject implements Subject, Subject.Writer {
  private static final Context ROOT = Context.root();

  // Two views, so that each histogram keeps both kinds of buckets.
  private static final InstrumentSelector HISTOGRAMS =
      InstrumentSelector.builder().setType(InstrumentType.HISTOGRAM).build();
  private static final Aggregation EXPONENTIAL =
      Aggregation.base2ExponentialBucketHistogram(
          Base2ExponentialHistogramOptions.builder().setMaxScale(FineBuckets.SCALE).build());

  static {
    // The two views give each histogram two streams of one name, of which the SDK warns.
    Logger.getLogger("").setLevel(Level.SEVERE);
  }

  // Without a reader, the SDK would record nothing.
  private final SdkMeterProvider provider =
      SdkMeterProvider.builder()
          .registerMetricReader(InMemoryMetricReader.create())
          .registerView(HISTOGRAMS, View.builder().build())
          .registerView(
              HISTOGRAMS, View.builder().setAggregation(EXPONENTIAL).setDescription("Fine").build())
          .setExemplarFilter(ExemplarFilter.alwaysOff())
          .build();
  private final Meter meter = provider.get("benchmark");
  private final BoundLongCounter[] bytes = new BoundLongCounter[2];
  private final BoundLongCounter[] requests = new BoundLongCounter[2];
  private final BoundLongGauge[] lastBytes = new BoundLongGauge[2];
  private final BoundLongGauge lastTime = gauge(Metrics.XFER_TIME_LAST);
  private final BoundLongGauge lastPostTime = gauge(Metrics.XFER_POST_TIME_LAST);
  private final BoundLongHistogram times = histogram(Metrics.XFER_TIME_HISTOGRAM, 0);
  private final BoundLongHistogram postTimes = histogram(Metrics.XFER_POST_TIME_HISTOGRAM, 0);
  private final BoundLongCounter[] peerBytes = new BoundLongCounter[2 * PEERS];
  private final BoundLongHistogram[] peerTimes = new BoundLongHistogram[2 * PEERS];
  private final boolean peers;

  OpenTelemetrySubject(boolean peers) {
    this.peers = peers;
    Arrays.setAll(bytes, i -> counter(Series.bytes(Series.direction(i)), 0));
    Arrays.setAll(requests, i -> counter(Series.requests(Series.direction(i)), 0));
    Arrays.setAll(lastBytes, i -> gauge(Series.lastBytes(Series.direction(i))));
    Arrays.setAll(peerBytes, i -> counter(Metrics.PEER_BYTES, i));
    Arrays.setAll(peerTimes, i -> histogram(Metrics.PEER_XFER_TIME_HISTOGRAM, i));
  }

  private static Attributes labels(long index) {
    return Attributes.of(AttributeKey.longKey("label"), index);
  }

  private BoundLongCounter counter(Descriptor metric, int index) {
    return ((ExtendedLongCounter) meter.counterBuilder(metric.name()).build()).bind(labels(index));
  }

  private BoundLongGauge gauge(Descriptor metric) {
    return ((ExtendedLongGauge) meter.gaugeBuilder(metric.name()).ofLongs().build())
        .bind(labels(0));
  }

  BoundLongHistogram histogram(Descriptor metric, int index) {
    return ((ExtendedLongHistogram) unboundHistogram(metric)).bind(labels(index));
  }

  LongHistogram unboundHistogram(Descriptor metric) {
    return meter
        .histogramBuilder(metric.name())
        .setExplicitBucketBoundariesAdvice(Series.BOUNDS)
        .ofLongs()
        .build();
  }

  @Override
  public Writer writer() {
    return this;
  }

  @Override
  public void transfer(int peer, Direction direction, long size, long postNanos, long totalNanos) {
    long postTime = Subject.micros(postNanos);
    long time = Subject.micros(totalNanos);
    bytes[direction.ordinal()].add(size, ROOT);
    requests[direction.ordinal()].add(1, ROOT);
    lastBytes[direction.ordinal()].set(size, ROOT);
    lastTime.set(time, ROOT);
    lastPostTime.set(postTime, ROOT);
    times.record(time, ROOT);
    postTimes.record(postTime, ROOT);
    if (peers) {
      peerBytes[Series.index(peer, direction)].add(size, ROOT);
      peerTimes[Series.index(peer, direction)].record(time, ROOT);
    }
  }

  @Override
  public void close() {
    provider.close();
  }
}
