package io.weir.exporter.otlp;

import static io.opentelemetry.sdk.common.export.MemoryMode.IMMUTABLE_DATA;
import static java.util.Objects.requireNonNull;

import io.opentelemetry.api.metrics.MeterProvider;
import io.opentelemetry.common.ComponentLoader;
import io.opentelemetry.exporter.otlp.http.logs.OtlpHttpLogRecordExporter;
import io.opentelemetry.exporter.otlp.http.metrics.OtlpHttpMetricExporter;
import io.opentelemetry.exporter.otlp.http.trace.OtlpHttpSpanExporter;
import io.opentelemetry.sdk.common.CompletableResultCode;
import io.opentelemetry.sdk.common.export.HttpResponse;
import io.opentelemetry.sdk.common.export.HttpSender;
import io.opentelemetry.sdk.common.export.HttpSenderProvider;
import io.opentelemetry.sdk.common.export.MessageWriter;
import io.opentelemetry.sdk.logs.data.LogRecordData;
import io.opentelemetry.sdk.metrics.data.MetricData;
import io.opentelemetry.sdk.trace.data.SpanData;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Encodes requests, which are the same for HTTP and gRPC. The one public way to the SDK's encoders
 * is to be the sender of an exporter, so each request makes one, which holds nothing to release.
 */
final class Encoder implements ComponentLoader, HttpSender {
  private @Nullable MessageWriter message;

  private Encoder() {}

  static byte[] metrics(List<MetricData> metrics) throws IOException {
    var encoder = new Encoder();
    var sdk = OtlpHttpMetricExporter.builder().setComponentLoader(encoder);
    sdk.setMemoryMode(IMMUTABLE_DATA).setMeterProvider(MeterProvider.noop());
    return encoder.bytesOf(() -> sdk.build().export(metrics));
  }

  static byte[] spans(List<SpanData> spans) throws IOException {
    var encoder = new Encoder();
    var sdk = OtlpHttpSpanExporter.builder().setComponentLoader(encoder);
    sdk.setMemoryMode(IMMUTABLE_DATA).setMeterProvider(MeterProvider.noop());
    return encoder.bytesOf(() -> sdk.build().export(spans));
  }

  static byte[] logs(List<LogRecordData> logs) throws IOException {
    var encoder = new Encoder();
    var sdk = OtlpHttpLogRecordExporter.builder().setComponentLoader(encoder);
    sdk.setMemoryMode(IMMUTABLE_DATA).setMeterProvider(MeterProvider.noop());
    return encoder.bytesOf(() -> sdk.build().export(logs));
  }

  private byte[] bytesOf(Runnable export) throws IOException {
    export.run();
    var bytes = new ByteArrayOutputStream();
    requireNonNull(message, "The SDK refused to encode a request").writeMessage(bytes);
    return bytes.toByteArray();
  }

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
