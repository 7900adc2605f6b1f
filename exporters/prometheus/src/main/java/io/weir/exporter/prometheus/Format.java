package io.weir.exporter.prometheus;

import io.prometheus.metrics.expositionformats.ExpositionFormatWriter;
import io.prometheus.metrics.expositionformats.OpenMetricsTextFormatWriter;
import io.prometheus.metrics.expositionformats.PrometheusProtobufWriter;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot.HistogramDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import io.weir.wire.http.Request;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;

/**
 * The exposition formats, most wanted first. The writers are made here, since the client's own
 * factory and scrape handler obey the properties that the host set for its own metrics.
 */
enum Format {
  PROTOBUF(new PrometheusProtobufWriter()),
  OPENMETRICS(OpenMetricsTextFormatWriter.create()),
  TEXT(PrometheusTextFormatWriter.create());

  private final ExpositionFormatWriter writer;

  Format(ExpositionFormatWriter writer) {
    this.writer = writer;
  }

  /** Returns the format to which the request gives most weight, or else text. */
  static Format negotiate(Request request) {
    Format best = TEXT;
    double bestQuality = 0;
    for (Format format : values()) {
      double quality = request.quality("accept", format.writer::accepts);
      if (quality > bestQuality && format.writer.isAvailable()) {
        best = format;
        bestQuality = quality;
      }
    }
    return best;
  }

  String contentType() {
    return writer.getContentType();
  }

  void write(Iterable<MetricSnapshot> metrics, OutputStream out) throws IOException {
    if (this != PROTOBUF) {
      new TextPage(out, this == OPENMETRICS).write(metrics);
      return;
    }
    for (MetricSnapshot family : metrics) {
      for (MetricSnapshot message :
          family instanceof HistogramSnapshot h ? messages(h) : List.of(family)) {
        writer.write(out, MetricSnapshots.of(message));
      }
    }
  }

  /**
   * Prometheus 3.16 finds the exemplars of only the first native histogram in a message, so each
   * series that has some begins a new one.
   */
  private static List<MetricSnapshot> messages(HistogramSnapshot family) {
    List<HistogramDataPointSnapshot> points = family.getDataPoints();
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
}
