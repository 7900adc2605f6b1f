package io.weir.exporter.prometheus;

import io.weir.wire.http.Request;
import java.util.regex.Pattern;

/** The exposition formats, most wanted first. */
enum Format {
  PROTOBUF(
      "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited",
      "application/vnd.google.protobuf.*proto=io.prometheus.client.MetricFamily"),
  OPENMETRICS(
      "application/openmetrics-text; version=1.0.0; charset=utf-8", "application/openmetrics-text"),
  TEXT("text/plain; version=0.0.4; charset=utf-8", "text/plain");

  final String contentType;
  private final Pattern accepted;

  Format(String contentType, String accepted) {
    this.contentType = contentType;
    this.accepted = Pattern.compile("^" + accepted);
  }

  /** Returns the format to which the request gives most weight, or else text. */
  static Format negotiate(Request request) {
    Format best = TEXT;
    double bestQuality = 0;
    for (Format format : values()) {
      double quality = request.quality("accept", format.accepted.asPredicate());
      if (quality > bestQuality && (format != PROTOBUF || ClientModel.PROTOBUF.isAvailable())) {
        best = format;
        bestQuality = quality;
      }
    }
    return best;
  }
}
