package io.weir.exporter.otlp;

import static io.weir.spi.Setting.duration;
import static io.weir.spi.Setting.path;
import static io.weir.spi.Setting.text;
import static java.time.temporal.ChronoUnit.MILLIS;

import io.weir.spi.Setting;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * A setting, and the standard variable that it overrides. It names none of the SDK's types, since a
 * host that lacks them still lists it.
 */
record Option<T>(Setting<T> setting, String variable) {
  /** Every option below, in order. */
  static final List<Option<?>> ALL = new ArrayList<>();

  // Text is parsed by its reader, because a setting's own error would show the value.
  static final Option<String> ENDPOINT = declare(text("otlp.endpoint", "", "The receiver's URL."));
  static final Option<String> PROTOCOL =
      declare(text("otlp.protocol", "http/protobuf", "The protocol: http/protobuf or grpc."));
  static final Option<String> HEADERS =
      declare(
          text(
                  "otlp.headers",
                  "",
                  "A list of name=value headers to send, with percent-encoded values.")
              .secret());
  static final Option<Boolean> GZIP = declare(choice("otlp.compression", "none", "gzip"));
  static final Option<Duration> TIMEOUT =
      declare(
          duration(
              "otlp.timeout",
              "10s",
              MILLIS,
              Duration.ZERO,
              "How long one request and its retries may take, or 0 for no limit."));
  static final Option<Optional<Path>> CERTIFICATE =
      declare(
          path("otlp.certificate", "A PEM file of certificates to trust in place of the JVM's."));
  static final Option<Optional<Path>> CLIENT_CERTIFICATE =
      declare(
          path(
              "otlp.client.certificate",
              "A PEM file with the client's certificate, for mutual TLS."));
  static final Option<Optional<Path>> CLIENT_KEY =
      declare(path("otlp.client.key", "A PEM file with the client's private key."));
  static final Option<Boolean> DELTA =
      declare(
          "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE",
          Setting.of(
              "otlp.temporality",
              "cumulative, delta or lowmemory",
              "cumulative",
              "Whether values are cumulative or delta.",
              // Low memory keeps asynchronous counters cumulative, and ours are such.
              text -> !text.equalsIgnoreCase("lowmemory") && is(text, "cumulative", "delta")));
  static final Option<Boolean> EXPONENTIAL =
      declare(
          "OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION",
          choice(
              "otlp.histograms",
              "explicit_bucket_histogram",
              "base2_exponential_bucket_histogram"));
  static final Option<Duration> INTERVAL =
      declare(
          "OTEL_METRIC_EXPORT_INTERVAL",
          duration(
              "otlp.interval",
              "60s",
              MILLIS,
              Duration.ofMillis(1),
              "The pause between two exports."));
  static final Option<String> SERVICE_NAME =
      declare("OTEL_SERVICE_NAME", text("otlp.service.name", "", "The resource's service.name."));
  static final Option<String> ATTRIBUTES =
      declare(
          "OTEL_RESOURCE_ATTRIBUTES",
          text(
              "otlp.resource.attributes", "", "A list of name=value attributes for the resource."));

  @Override
  public String toString() {
    return variable;
  }

  private static <T> Option<T> declare(Setting<T> plain) {
    return declare(
        "OTEL_EXPORTER_" + plain.name().toUpperCase(Locale.ROOT).replace('.', '_'), plain);
  }

  private static <T> Option<T> declare(String variable, Setting<T> plain) {
    String help = plain.description() + " Overrides " + variable + ".";
    var setting =
        new Setting<>(
            plain.name(),
            plain.type(),
            plain.defaultText(),
            help,
            plain.parser(),
            plain.isSecret());
    var option = new Option<>(setting, variable);
    ALL.add(option);
    return option;
  }

  private static Setting<Boolean> choice(String name, String usual, String other) {
    String help = "Either " + usual + " or " + other + ".";
    return Setting.of(name, other + " or " + usual, usual, help, text -> is(text, usual, other));
  }

  private static boolean is(String text, String no, String yes) {
    if (!text.equalsIgnoreCase(no) && !text.equalsIgnoreCase(yes)) {
      throw new IllegalArgumentException();
    }
    return text.equalsIgnoreCase(yes);
  }
}
