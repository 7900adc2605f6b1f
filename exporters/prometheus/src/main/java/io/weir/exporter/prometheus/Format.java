package io.weir.exporter.prometheus;

import io.prometheus.metrics.expositionformats.ExpositionFormatWriter;
import io.prometheus.metrics.expositionformats.OpenMetricsTextFormatWriter;
import io.prometheus.metrics.expositionformats.PrometheusProtobufWriter;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.IOException;
import java.io.OutputStream;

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

  void write(MetricSnapshots metrics, OutputStream out) throws IOException {
    writer.write(out, metrics);
  }
}
