package io.weir.exporter.otlp;

import io.weir.spi.Exporter;
import io.weir.spi.ExporterContext;
import io.weir.spi.ExporterProvider;
import io.weir.spi.Setting;
import io.weir.spi.Settings;
import io.weir.spi.Snapshot;
import io.weir.spi.TransferScope;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The {@code otlp} exporter, configured by its settings or the standard {@code OTEL_*} variables.
 */
public final class OtlpProvider implements ExporterProvider.StartsOffline {
  // These two have no standard variable. Many receivers take only metrics, so both are off.
  static final Setting<TransferScope> SPANS =
      Setting.of(
          "otlp.spans",
          "off, notable or all",
          "off",
          "Which transfers are sent as spans: off, notable (failed, given up, stuck and the slowest) or all.",
          OtlpProvider::scope);
  static final Setting<Boolean> LOGS =
      Setting.bool("otlp.logs", false, "Whether findings are sent as log records.");

  private static final String DISABLED = "OTEL_SDK_DISABLED";

  /** For {@link java.util.ServiceLoader}. */
  public OtlpProvider() {}

  @Override
  public String name() {
    return "otlp";
  }

  @Override
  public String description() {
    return "Pushes metrics, spans and logs over OTLP, as these settings or the OTEL_* variables say.";
  }

  @Override
  public int spiVersion() {
    return SPI_VERSION;
  }

  @Override
  public List<Setting<?>> settings() {
    return Stream.concat(Option.ALL.stream().map(Option::setting), Stream.of(SPANS, LOGS)).toList();
  }

  @Override
  public Optional<String> unavailableReason(Settings settings) {
    try {
      ClassLoader loader = OtlpProvider.class.getClassLoader();
      Class.forName("io.opentelemetry.sdk.common.export.HttpSenderProvider", false, loader);
      Class.forName("okhttp3.OkHttpClient", false, loader);
      return Optional.empty();
    } catch (ClassNotFoundException e) {
      String need =
          String.valueOf(e.getMessage()).contains("okhttp3")
              ? "OkHttp, which the host's build excludes. Add com.squareup.okhttp3:okhttp-jvm"
              : "OpenTelemetry Java 1.59 or later. Raise the version that the host's BOM chooses";
      return Optional.of("It needs " + need + ", or load this exporter from a plugin folder.");
    }
  }

  @Override
  public Exporter create(ExporterContext context) throws IOException {
    Optional<String> unavailable = unavailableReason(context.settings());
    if (unavailable.isPresent()) {
      throw new IOException(unavailable.get());
    }
    var variables = new Variables(context.settings(), Signal.METRICS, context::warn);
    if (variables.isOn(DISABLED)) {
      // An operator's off switch is not a failure, so it must not stop a strict host.
      String origin = variables.standard(DISABLED).orElseThrow().origin();
      context.warn(origin + " turns the otlp exporter off. Unset it to send metrics.");
      context.connected(false);
      return new Off();
    }
    return new OtlpExporter(context, variables);
  }

  private static TransferScope scope(String text) {
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "off", "false" -> TransferScope.NONE; // YAML reads a bare off as false.
      case "notable" -> TransferScope.NOTABLE;
      case "all" -> TransferScope.ALL;
      default -> throw new IllegalArgumentException();
    };
  }

  private static final class Off implements Exporter {
    @Override
    public void export(Snapshot snapshot) {}

    @Override
    public Duration interval(Duration configured) {
      return ON_DEMAND;
    }
  }
}
