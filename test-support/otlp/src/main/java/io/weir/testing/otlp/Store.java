package io.weir.testing.otlp;

import static io.opentelemetry.proto.metrics.v1.AggregationTemporality.AGGREGATION_TEMPORALITY_DELTA;

import io.opentelemetry.proto.collector.metrics.v1.ExportMetricsServiceRequest;
import io.opentelemetry.proto.common.v1.KeyValue;
import io.opentelemetry.proto.metrics.v1.HistogramDataPoint;
import io.opentelemetry.proto.metrics.v1.Metric;
import io.opentelemetry.proto.metrics.v1.NumberDataPoint;
import io.weir.testing.Scrape;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Accumulates requests as flat samples. It shares no code with the exporter that it checks. */
final class Store {
  // Keyed by the series in Prometheus's text format.
  private final Map<String, Double> samples = new LinkedHashMap<>();

  void add(ExportMetricsServiceRequest request) {
    request.getResourceMetricsList().stream()
        .flatMap(resource -> resource.getScopeMetricsList().stream())
        .flatMap(scope -> scope.getMetricsList().stream())
        .forEach(this::add);
  }

  private void add(Metric metric) {
    boolean delta =
        List.of(
                metric.getSum().getAggregationTemporality(),
                metric.getHistogram().getAggregationTemporality(),
                metric.getExponentialHistogram().getAggregationTemporality())
            .contains(AGGREGATION_TEMPORALITY_DELTA);
    String name = metric.getName().replace('.', '_');
    for (NumberDataPoint point :
        metric.hasSum()
            ? metric.getSum().getDataPointsList()
            : metric.getGauge().getDataPointsList()) {
      double value = point.hasAsInt() ? (double) point.getAsInt() : point.getAsDouble();
      put(name, labels(point.getAttributesList()), value, delta);
    }
    for (HistogramDataPoint point : metric.getHistogram().getDataPointsList()) {
      String labels = labels(point.getAttributesList());
      long below = 0;
      for (int i = 0; i < point.getBucketCountsCount(); i++) {
        below += point.getBucketCounts(i);
        String bound =
            i < point.getExplicitBoundsCount()
                ? Double.toString(point.getExplicitBounds(i))
                : "+Inf";
        put(name + "_bucket", labels + label("le", bound), (double) below, delta);
      }
      put(name + "_sum", labels, point.getSum(), delta);
      put(name + "_count", labels, (double) point.getCount(), delta);
    }
    for (var point : metric.getExponentialHistogram().getDataPointsList()) {
      String labels = labels(point.getAttributesList());
      put(name + "_sum", labels, point.getSum(), delta);
      put(name + "_count", labels, (double) point.getCount(), delta);
    }
  }

  Scrape scrape() {
    var text = new StringBuilder();
    samples.forEach((series, value) -> text.append(series).append(' ').append(value).append('\n'));
    return Scrape.parse(text.toString());
  }

  private void put(String name, String labels, double value, boolean delta) {
    samples.merge(name + "{" + labels + "}", value, (old, next) -> delta ? old + next : next);
  }

  private static String labels(List<KeyValue> attributes) {
    return attributes.stream()
        .map(attribute -> label(attribute.getKey(), attribute.getValue().getStringValue()))
        .sorted()
        .collect(Collectors.joining());
  }

  private static String label(String name, String value) {
    String escaped = value.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
    return name.replace('.', '_') + "=\"" + escaped + "\",";
  }
}
