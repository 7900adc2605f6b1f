package io.weir.exporter.otlp;

import static java.time.temporal.ChronoUnit.MILLIS;

import io.weir.spi.Setting;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;

/**
 * A setting, and the standard variable that it overrides. It names none of the SDK's types, since a
 * host that lacks them still lists it.
 */
record Option<T>(Setting<T> setting, String variable) {
  private static final String OTLP = "OTEL_EXPORTER_OTLP_";

  static final Option<String> ENDPOINT =
      text("otlp.endpoint", OTLP + "ENDPOINT", "", "The receiver's URL.");
  static final Option<String> PROTOCOL =
      text(
          "otlp.protocol",
          OTLP + "PROTOCOL",
          "http/protobuf",
          "The protocol: http/protobuf or grpc.");
  static final Option<String> HEADERS =
      text(
          "otlp.headers",
          OTLP + "HEADERS",
          "",
          "A list of name=value headers to send, with percent-encoded values.");
  static final Option<Boolean> GZIP =
      choice("otlp.compression", OTLP + "COMPRESSION", "none", "gzip");
  static final Option<Duration> TIMEOUT =
      of(
          OTLP + "TIMEOUT",
          "How long one request and its retries may take, or 0 for no limit.",
          help -> Setting.duration("otlp.timeout", "10s", MILLIS, Duration.ZERO, help));
  static final Option<Optional<Path>> CERTIFICATE =
      path(
          "otlp.certificate",
          OTLP + "CERTIFICATE",
          "A PEM file of certificates to trust in place of the JVM's.");
  static final Option<Optional<Path>> CLIENT_CERTIFICATE =
      path(
          "otlp.client.certificate",
          OTLP + "CLIENT_CERTIFICATE",
          "A PEM file with the client's certificate, for mutual TLS.");
  static final Option<Optional<Path>> CLIENT_KEY =
      path("otlp.client.key", OTLP + "CLIENT_KEY", "A PEM file with the client's private key.");
  static final Option<Boolean> DELTA =
      of(
          OTLP + "METRICS_TEMPORALITY_PREFERENCE",
          "Whether values are cumulative or delta.",
          help ->
              Setting.of(
                  "otlp.temporality",
                  "cumulative, delta or lowmemory",
                  "cumulative",
                  help,
                  // Low memory keeps asynchronous counters cumulative, and ours are such.
                  text -> !text.equalsIgnoreCase("lowmemory") && is(text, "cumulative", "delta")));
  static final Option<Boolean> EXPONENTIAL =
      choice(
          "otlp.histograms",
          OTLP + "METRICS_DEFAULT_HISTOGRAM_AGGREGATION",
          "explicit_bucket_histogram",
          "base2_exponential_bucket_histogram");
  static final Option<Duration> INTERVAL =
      of(
          "OTEL_METRIC_EXPORT_INTERVAL",
          "The pause between two exports.",
          help -> Setting.duration("otlp.interval", "60s", MILLIS, Duration.ofMillis(1), help));
  static final Option<String> SERVICE_NAME =
      text("otlp.service.name", "OTEL_SERVICE_NAME", "", "The resource's service.name.");
  static final Option<String> ATTRIBUTES =
      text(
          "otlp.resource.attributes",
          "OTEL_RESOURCE_ATTRIBUTES",
          "",
          "A list of name=value attributes for the resource.");

  static final List<Option<?>> ALL =
      List.of(
          ENDPOINT,
          PROTOCOL,
          HEADERS,
          GZIP,
          TIMEOUT,
          CERTIFICATE,
          CLIENT_CERTIFICATE,
          CLIENT_KEY,
          DELTA,
          EXPONENTIAL,
          INTERVAL,
          SERVICE_NAME,
          ATTRIBUTES);

  @Override
  public String toString() {
    return variable;
  }

  private static <T> Option<T> of(
      String variable, String description, Function<String, Setting<T>> declare) {
    return new Option<>(declare.apply(description + " Overrides " + variable + "."), variable);
  }

  /** Parsed by its reader, because a setting's own error would show the value. */
  private static Option<String> text(
      String name, String variable, String defaultText, String description) {
    return of(variable, description, help -> Setting.text(name, defaultText, help));
  }

  private static Option<Optional<Path>> path(String name, String variable, String description) {
    return of(variable, description, help -> Setting.path(name, help));
  }

  private static Option<Boolean> choice(String name, String variable, String usual, String other) {
    return of(
        variable,
        "Either " + usual + " or " + other + ".",
        help -> Setting.of(name, other + " or " + usual, usual, help, t -> is(t, usual, other)));
  }

  private static boolean is(String text, String no, String yes) {
    String word = text.toLowerCase(Locale.ROOT);
    if (!word.equals(no) && !word.equals(yes)) {
      throw new IllegalArgumentException();
    }
    return word.equals(yes);
  }
}
