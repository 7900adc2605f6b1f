package io.weir.benchmarks.recording;

import io.prometheus.metrics.core.datapoints.CounterDataPoint;
import io.prometheus.metrics.core.datapoints.DistributionDataPoint;
import io.prometheus.metrics.core.datapoints.GaugeDataPoint;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Gauge;
import io.prometheus.metrics.core.metrics.Histogram;
import io.weir.spi.Descriptor;
import io.weir.spi.Direction;
import io.weir.spi.FineBuckets;
import io.weir.spi.Metrics;
import java.util.Arrays;

/** The Prometheus client at its fastest: labels bound once, and no exemplars. */
final class PrometheusSubject implements Subject, Subject.Writer {
  private final CounterDataPoint[] bytes = new CounterDataPoint[2];
  private final CounterDataPoint[] requests = new CounterDataPoint[2];
  private final GaugeDataPoint[] lastBytes = new GaugeDataPoint[2];
  private final GaugeDataPoint lastTime = gauge(Metrics.XFER_TIME_LAST);
  private final GaugeDataPoint lastPostTime = gauge(Metrics.XFER_POST_TIME_LAST);
  private final DistributionDataPoint times;
  private final DistributionDataPoint postTimes;
  private final CounterDataPoint[] peerBytes = new CounterDataPoint[2 * PEERS];
  private final DistributionDataPoint[] peerTimes = new DistributionDataPoint[2 * PEERS];
  private final boolean peers;

  /** With {@code fine} it keeps native buckets as wide as Weir's, beside the classic ones. */
  PrometheusSubject(boolean peers, boolean fine) {
    this.peers = peers;
    times = histogram(Metrics.XFER_TIME_HISTOGRAM, "", fine);
    postTimes = histogram(Metrics.XFER_POST_TIME_HISTOGRAM, "", fine);
    Arrays.setAll(bytes, i -> counter(Series.bytes(Series.direction(i)), ""));
    Arrays.setAll(requests, i -> counter(Series.requests(Series.direction(i)), ""));
    Arrays.setAll(lastBytes, i -> gauge(Series.lastBytes(Series.direction(i))));
    Arrays.setAll(peerBytes, i -> counter(Metrics.PEER_BYTES, Series.peer(i)));
    Arrays.setAll(
        peerTimes, i -> histogram(Metrics.PEER_XFER_TIME_HISTOGRAM, Series.peer(i), fine));
  }

  static CounterDataPoint counter(Descriptor metric, String label) {
    return Counter.builder()
        .name(metric.name())
        .labelNames("label")
        .withoutExemplars()
        .build()
        .labelValues(label);
  }

  private static GaugeDataPoint gauge(Descriptor metric) {
    return Gauge.builder()
        .name(metric.name())
        .labelNames("label")
        .withoutExemplars()
        .build()
        .labelValues("");
  }

  static DistributionDataPoint histogram(Descriptor metric, String label, boolean fine) {
    Histogram.Builder builder = Histogram.builder();
    return (fine ? builder.nativeInitialSchema(FineBuckets.SCALE) : builder.classicOnly())
        .name(metric.name())
        .labelNames("label")
        .classicUpperBounds(Series.bounds())
        .withoutExemplars()
        .build()
        .labelValues(label);
  }

  @Override
  public Writer writer() {
    return this;
  }

  @Override
  public void transfer(int peer, Direction direction, long size, long postNanos, long totalNanos) {
    double postTime = (double) Subject.micros(postNanos);
    double time = (double) Subject.micros(totalNanos);
    bytes[direction.ordinal()].inc(size);
    requests[direction.ordinal()].inc();
    lastBytes[direction.ordinal()].set((double) size);
    lastTime.set(time);
    lastPostTime.set(postTime);
    times.observe(time);
    postTimes.observe(postTime);
    if (peers) {
      peerBytes[Series.index(peer, direction)].inc(size);
      peerTimes[Series.index(peer, direction)].observe(time);
    }
  }
}
