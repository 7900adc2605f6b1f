package io.weir.exporter.otlp;

import static java.util.Objects.requireNonNull;

import io.opentelemetry.api.metrics.MeterProvider;
import io.opentelemetry.common.ComponentLoader;
import io.opentelemetry.exporter.otlp.http.metrics.OtlpHttpMetricExporter;
import io.opentelemetry.sdk.common.CompletableResultCode;
import io.opentelemetry.sdk.common.export.HttpResponse;
import io.opentelemetry.sdk.common.export.HttpSender;
import io.opentelemetry.sdk.common.export.HttpSenderProvider;
import io.opentelemetry.sdk.common.export.MemoryMode;
import io.opentelemetry.sdk.common.export.MessageWriter;
import io.opentelemetry.sdk.metrics.data.MetricData;
import io.opentelemetry.sdk.metrics.export.MetricExporter;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.function.Consumer;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Encodes requests. The one public way to the SDK's encoder is to be the sender of its exporter,
 * which then connects to nothing. Exporter thread only.
 */
final class Encoder {
  private final boolean gzip;
  private final MetricExporter exporter;
  private @Nullable MessageWriter message;

  Encoder(boolean gzip) {
    this.gzip = gzip;
    this.exporter =
        OtlpHttpMetricExporter.builder()
            .setMemoryMode(MemoryMode.IMMUTABLE_DATA)
            .setMeterProvider(MeterProvider.noop())
            .setComponentLoader(new Capture())
            .build();
  }

  /** Returns an ExportMetricsServiceRequest, which is the same for HTTP and gRPC. */
  byte[] encode(List<MetricData> metrics) throws IOException {
    exporter.export(metrics);
    MessageWriter request = requireNonNull(message, "The SDK refused to encode a request");
    message = null;
    var bytes = new ByteArrayOutputStream();
    try (OutputStream out = gzip ? new GZIPOutputStream(bytes) : bytes) {
      request.writeMessage(out);
    }
    return bytes.toByteArray();
  }

  private final class Capture implements ComponentLoader, HttpSender {
    @Override
    public <T> Iterable<T> load(Class<T> service) {
      HttpSenderProvider provider = config -> this;
      return service.isInstance(provider) ? List.of(service.cast(provider)) : List.of();
    }

    @Override
    public void send(MessageWriter body, Consumer<HttpResponse> ok, Consumer<Throwable> failed) {
      message = body;
    }

    @Override
    public CompletableResultCode shutdown() {
      return CompletableResultCode.ofSuccess();
    }
  }
}
