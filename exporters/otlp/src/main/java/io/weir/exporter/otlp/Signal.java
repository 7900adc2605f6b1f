package io.weir.exporter.otlp;

import java.util.Locale;

/** One of OTLP's three kinds of data. Each may have a receiver of its own. */
enum Signal {
  METRICS("points", "metrics.v1.MetricsService"),
  TRACES("spans", "trace.v1.TraceService"),
  LOGS("log records", "logs.v1.LogsService");

  final String items; // What a request holds, in the plural.
  private final String service;

  Signal(String items, String service) {
    this.items = items;
    this.service = service;
  }

  String httpPath() {
    return "/v1/" + this;
  }

  String grpcPath() {
    return "/opentelemetry.proto.collector." + service + "/Export";
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
