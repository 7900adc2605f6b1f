package io.weir.exporter.prometheus;

import io.weir.spi.FineBuckets;
import io.weir.spi.Histogram;
import io.weir.spi.Metrics;
import io.weir.spi.Point;
import io.weir.spi.Setting;
import io.weir.spi.Settings;
import java.util.Optional;

/** Which buckets and names a page of metrics has. */
record PageLayout(Buckets buckets, boolean distinctNames) {
  /** What a histogram that has fine buckets is served with. */
  enum Buckets {
    CLASSIC,
    BOTH,
    NATIVE_FOR_PEERS
  }

  static final PageLayout DEFAULT = new PageLayout(Buckets.CLASSIC, false);

  static final Setting<Buckets> NATIVE =
      Setting.of(
          "prometheus.native",
          "yes, no or peers",
          "no",
          "Whether the protobuf format has native histograms: no, yes or peers. The last"
              + " also drops the classic buckets of each peer's histogram.",
          PageLayout::buckets);
  static final Setting<Boolean> DISTINCT_NAMES =
      Setting.bool(
          "prometheus.distinct.names",
          false,
          "End the names of NIXL's two time gauges in _last, for scrapers that confuse them with"
              + " the counters.");

  static PageLayout of(Settings settings) {
    return new PageLayout(settings.get(NATIVE), settings.get(DISTINCT_NAMES));
  }

  Optional<FineBuckets> nativeBuckets(Point point) {
    return point.histogram().fine().filter(unused -> buckets != Buckets.CLASSIC);
  }

  boolean isOnlyNative(Point point) {
    return buckets == Buckets.NATIVE_FOR_PEERS
        && point.metric().equals(Metrics.PEER_XFER_TIME_HISTOGRAM)
        && point.histogram().fine().isPresent();
  }

  /** Returns a series' classic buckets. One that is only native has just the infinite one. */
  Histogram classicBuckets(Point point) {
    Histogram all = point.histogram();
    return isOnlyNative(point)
        ? Histogram.of(new double[0], new long[] {all.count()}, all.sum())
        : all;
  }

  private static Buckets buckets(String text) {
    if (text.equalsIgnoreCase("peers")) {
      return Buckets.NATIVE_FOR_PEERS;
    }
    return Setting.bool("switch", false, "").parser().apply(text) ? Buckets.BOTH : Buckets.CLASSIC;
  }
}
