package io.weir.exporter.otlp;

import static java.time.temporal.ChronoUnit.MILLIS;
import static java.util.stream.Collectors.toMap;

import io.opentelemetry.api.metrics.MeterProvider;
import io.opentelemetry.exporter.otlp.http.metrics.OtlpHttpMetricExporter;
import io.opentelemetry.exporter.otlp.metrics.OtlpGrpcMetricExporter;
import io.opentelemetry.sdk.common.export.MemoryMode;
import io.opentelemetry.sdk.common.export.RetryPolicy;
import io.opentelemetry.sdk.metrics.data.MetricData;
import io.opentelemetry.sdk.metrics.export.MetricExporter;
import io.weir.spi.Setting;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import okhttp3.Headers;

/** Sends requests with the SDK's own exporters. Exporter thread only. */
final class Client implements AutoCloseable {
  private static final Setting<Duration> TIMEOUT =
      Setting.duration(
          "otel.exporter.otlp.timeout",
          "10s",
          MILLIS,
          Duration.ZERO,
          "The limit for one request and its retries; 0 is none.");
  private static final Setting<String> COMPRESSION =
      Setting.of(
          "otel.exporter.otlp.compression",
          "gzip or none",
          "none",
          "How to compress requests.",
          Client::compression);

  // Under a second in all, where the SDK's default takes eight: the backlog outlasts any outage,
  // and a dead receiver should not hold up the host's exit.
  private static final RetryPolicy RETRY =
      RetryPolicy.builder()
          .setMaxAttempts(3)
          .setInitialBackoff(Duration.ofMillis(200))
          .setBackoffMultiplier(2)
          .build();

  private final Replies replies = new Replies();
  private final MetricExporter exporter;

  /** Connects to nothing until the first send. The two builders share no interface. */
  Client(Endpoint endpoint, Credentials credentials, Variables variables) throws IOException {
    var tls = new Tls(variables);
    Headers given = credentials.headers();
    Map<String, String> headers = given.names().stream().collect(toMap(name -> name, given::get));
    Duration timeout = Duration.ofNanos(Setting.nanos(variables.get(TIMEOUT)));
    if (endpoint.grpc()) {
      var builder =
          OtlpGrpcMetricExporter.builder()
              .setEndpoint(endpoint.url().toString())
              .setHeaders(() -> headers)
              .setCompression(variables.get(COMPRESSION))
              .setTimeout(timeout)
              .setRetryPolicy(RETRY)
              .setMemoryMode(MemoryMode.IMMUTABLE_DATA)
              .setMeterProvider(MeterProvider.noop())
              .setComponentLoader(replies);
      tls.configure(builder::setSslContext);
      exporter = builder.build();
    } else {
      var builder =
          OtlpHttpMetricExporter.builder()
              .setEndpoint(endpoint.url().toString())
              .setHeaders(() -> headers)
              .setCompression(variables.get(COMPRESSION))
              .setTimeout(timeout)
              .setRetryPolicy(RETRY)
              .setMemoryMode(MemoryMode.IMMUTABLE_DATA)
              .setMeterProvider(MeterProvider.noop())
              .setComponentLoader(replies);
      tls.configure(builder::setSslContext);
      exporter = builder.build();
    }
  }

  /** Sends one request and waits for its fate, or until interrupted. */
  Reply send(List<MetricData> metrics) {
    try {
      return replies.of(() -> exporter.export(metrics)).get();
    } catch (ExecutionException e) {
      return Reply.of(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return new Reply(Reply.Outcome.UNANSWERED, "no answer before the deadline for closing", "");
    }
  }

  /** Cancels a request under way, and does not wait. */
  @Override
  public void close() {
    exporter.shutdown();
  }

  private static String compression(String text) {
    String method = text.toLowerCase(Locale.ROOT);
    if (!method.equals("gzip") && !method.equals("none")) {
      throw new IllegalArgumentException();
    }
    return method;
  }
}
