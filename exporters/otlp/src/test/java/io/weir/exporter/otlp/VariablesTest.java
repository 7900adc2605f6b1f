package io.weir.exporter.otlp;

import static io.weir.exporter.otlp.Rig.HEADERS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.weir.spi.SettingException;
import io.weir.testing.otlp.OtlpReceiver;
import io.weir.testing.otlp.OtlpReceiver.Protocol;
import io.weir.testing.otlp.OtlpReceiver.Request;
import java.io.IOException;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each variable's effect, as seen by the receiver. */
class VariablesTest {
  @ParameterizedTest
  @CsvSource({
    "OTEL_EXPORTER_OTLP_ENDPOINT, /, /v1/metrics",
    "OTEL_EXPORTER_OTLP_ENDPOINT, /api/v1/otlp, /api/v1/otlp/v1/metrics",
    "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT, '', /",
    "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT, /mine/?key=s3cret, /mine/?key=s3cret"
  })
  void endpointDecidesThePath(String variable, String suffix, String target) throws Exception {
    try (var rig = new Rig(Protocol.HTTP)) {
      rig.with(variable, rig.receiver.endpoint() + suffix).send(1);

      assertThat(rig.lastRequest().target()).isEqualTo(target);
      assertThat(rig.exporter().endpoint().orElseThrow()).hasNoQuery();
    }
  }

  @ParameterizedTest
  @CsvSource({"HTTP, grpc", "GRPC, http/protobuf"})
  void wrongProtocolForThePortNamesTheUrlAndTheProtocol(Protocol served, String sent)
      throws IOException {
    try (var rig = new Rig(served).with(Rig.PROTOCOL, sent).with(HEADERS, "key=s3cret")) {
      assertThatIOException()
          .isThrownBy(() -> rig.send(1))
          .withMessageContainingAll(
              rig.receiver.endpoint().toString(), "(" + sent + ")", "OTEL_EXPORTER_OTLP_PROTOCOL")
          .withMessageNotContaining("s3cret");
    }
  }

  @ParameterizedTest
  @CsvSource({"HTTP, content-encoding", "GRPC, grpc-encoding"})
  void headersAndCompressionArrive(Protocol protocol, String encodingHeader) throws Exception {
    try (var rig = new Rig(protocol)) {
      rig.with(HEADERS, " \"authorization = Basic%20YW+n/w==, x-list=a%2Cb,\" \r\n")
          .with("OTEL_EXPORTER_OTLP_METRICS_COMPRESSION", "GZIP")
          .send(7);

      assertThat(rig.lastRequest().headers())
          .containsEntry("authorization", "Basic YW+n/w==")
          .containsEntry("x-list", "a,b")
          .containsEntry(encodingHeader, "gzip");
      assertThat(rig.bytesReceived()).isEqualTo(7);
      assertThat(rig.context.warnings()).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "s3cret",
        "Authorization: Bearer s3cret",
        "Authorization: Basic s3cret==",
        "key=s3cret%",
        "key=s3cret%0D%0Aother: 1",
        "key=s3creté",
        "key=s3cret\u200b",
        "key=\u201cs3cret\u201d",
        "key:s3cret=",
        "=s3cret"
      })
  void badHeaderIsRefusedWithoutItsValue(String headers) throws IOException {
    try (var rig = new Rig(Protocol.HTTP).with(HEADERS, headers)) {
      assertThatExceptionOfType(SettingException.class)
          .isThrownBy(rig::exporter)
          .withMessageContaining(HEADERS)
          .withMessageNotContaining("s3cret")
          .withNoCause();
    }
  }

  @ParameterizedTest
  @EnumSource
  void secretThatTheReceiverRepeatsIsHidden(Protocol protocol) throws IOException {
    try (var rig = new Rig(protocol).with(HEADERS, "authorization=Bearer s3cret,tenant=1")) {
      rig.receiver.fail(401, "token s3cret of tenant 1 has expired");

      assertThatIOException()
          .isThrownBy(() -> rig.send(1))
          .withMessageContaining("token *** of tenant 1 has expired");
    }
  }

  @Test
  void keyInTheQueryThatTheReceiverRepeatsIsHidden() throws IOException {
    try (var rig = new Rig(Protocol.HTTP)) {
      rig.with(Rig.ENDPOINT, rig.receiver.endpoint() + "?tenant=1&key=s3cret%2F");
      rig.receiver.fail(401, "s3cret/ (s3cret%2F) has expired");

      assertThatIOException()
          .isThrownBy(() -> rig.send(1))
          .withMessageContaining("*** (***) has expired");
    }
  }

  @Test
  void settingsBeatTheVariablesAndAreWhatAMessageNames() throws Exception {
    try (var rig =
            new Rig(Protocol.HTTP).with(HEADERS, "key=variable").with(Rig.TEMPORALITY, "delta");
        var other = OtlpReceiver.start(Protocol.GRPC)) {
      rig.set("otlp.endpoint", other.endpoint().toString())
          .set("otlp.protocol", "grpc")
          .set("otlp.headers", "key=setting")
          .set("otlp.temporality", "cumulative")
          .set("otlp.service.name", "cache")
          .set("otlp.interval", "5s");
      rig.send(1);
      rig.send(2);

      Request request = other.requests().get(1);
      assertThat(request.headers()).containsEntry("key", "setting");
      assertThat(Rig.bytesPoint(request).getAsInt()).isEqualTo(3);
      assertThat(Rig.resource(request)).containsEntry("service.name", "cache");
      assertThat(rig.exporter().interval(Duration.ZERO)).hasSeconds(5);
      assertThat(rig.receiver.requests()).isEmpty();

      other.fail(401, "");
      assertThatIOException().isThrownBy(() -> rig.send(1)).withMessageContaining("otlp.headers");
    }
  }

  @ParameterizedTest
  @CsvSource({"localhost, false", "127.0.0.1, true"})
  void headersOfTheVariablesGoToNoOtherHostThanTheirOwn(String theirs, boolean sent)
      throws Exception {
    try (var rig = new Rig(Protocol.HTTP).with(HEADERS, "key=s3cret")) {
      rig.with(Rig.ENDPOINT, "http://" + theirs + ":" + rig.receiver.endpoint().getPort());
      rig.set("otlp.endpoint", rig.receiver.endpoint().toString()).send(1);

      assertThat(rig.lastRequest().headers().containsKey("key")).isEqualTo(sent);
      assertThat(rig.context.warnings()).hasSize(sent ? 0 : 1);
    }
  }

  /** The host's own SDK sends only traces, and names its backend for those alone. */
  @ParameterizedTest
  @CsvSource({
    "HEADERS, localhost, false",
    "HEADERS, 127.0.0.1, true",
    "METRICS_HEADERS, localhost, true"
  })
  void headersForAllSignalsBelongToTheHostThatAnotherSignalNames(
      String headers, String theirs, boolean sent) throws Exception {
    try (var rig = new Rig(Protocol.HTTP).with("OTEL_EXPORTER_OTLP_" + headers, "key=s3cret")) {
      String backend = "http://" + theirs + ":" + rig.receiver.endpoint().getPort();
      rig.with(Rig.ENDPOINT, "").with("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", backend);
      rig.set("otlp.endpoint", rig.receiver.endpoint().toString()).send(1);

      assertThat(rig.lastRequest().headers().containsKey("key")).isEqualTo(sent);
      assertThat(rig.context.warnings()).hasSize(sent ? 0 : 1);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"otlp.headers", "otlp.endpoint", "otlp.client.key"})
  void overlongSettingIsRefusedWithoutItsValue(String setting) throws IOException {
    try (var rig = new Rig(Protocol.HTTP).set(setting, "key=s3cret".repeat(1000))) {
      assertThatExceptionOfType(SettingException.class)
          .isThrownBy(rig::exporter)
          .withMessageContaining(setting)
          .withMessageNotContaining("s3cret");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"HTTP_PROXY", "https_proxy"})
  void proxyOfTheEnvironmentIsNamedWithTheJvmsFlags(String variable) throws IOException {
    try (var rig = new Rig(Protocol.HTTP)) {
      rig.with(variable, "http://me:s3cret@" + rig.receiver.endpoint().getAuthority());
      rig.receiver.stop();

      assertThatIOException()
          .isThrownBy(() -> rig.send(1))
          .withMessageContainingAll(variable, "-Dhttp.proxyHost=", "-Dhttp.proxyPort=")
          .withMessageNotContaining("s3cret");
    }
  }

  /** Nothing is exported, so the name is never looked up. */
  @ParameterizedTest
  @EnumSource
  void hostMayHaveAnUnderscore(Protocol protocol) throws IOException {
    try (var rig = new Rig(protocol).with(Rig.ENDPOINT, "http://otel_collector.invalid:1")) {
      assertThat(rig.exporter().endpoint().orElseThrow()).hasAuthority("otel_collector.invalid:1");
    }
  }

  @Test
  void resourceNamesTheServiceAndItsHost() throws Exception {
    try (var plain = new Rig(Protocol.HTTP);
        var named = new Rig(Protocol.HTTP)) {
      plain.send(1);
      named
          .with("OTEL_SERVICE_NAME", "cache")
          .with(
              "OTEL_RESOURCE_ATTRIBUTES", "service.name=x,service.instance.id=pod-7,dc=Z%C3%BCrich")
          .send(1);

      assertThat(Rig.resource(plain.lastRequest()))
          .containsEntry("service.name", "weir")
          .containsEntry("host.name", "test-host");
      assertThat(Rig.resource(named.lastRequest()))
          .containsEntry("service.name", "cache")
          .containsEntry("service.instance.id", "pod-7")
          .containsEntry("dc", "Zürich");
    }
  }

  @ParameterizedTest
  @CsvSource({"'', PT1M", "2500, PT2.5S", "' 15s ', PT15S"})
  void intervalIsTheStandardOneAndNotTheDrainInterval(String text, Duration expected)
      throws IOException {
    try (var rig = new Rig(Protocol.HTTP).with("OTEL_METRIC_EXPORT_INTERVAL", text)) {
      assertThat(rig.exporter().interval(Duration.ofMillis(100))).isEqualTo(expected);
    }
  }

  @ParameterizedTest
  @CsvSource({"HTTP, 0", "GRPC, 0", "HTTP, inf", "GRPC, inf"})
  void timeoutMayBeEndless(Protocol protocol, String timeout) throws Exception {
    try (var rig = new Rig(protocol).with(Rig.TIMEOUT, timeout)) {
      rig.send(3);

      assertThat(rig.bytesReceived()).isEqualTo(3);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "OTEL_METRIC_EXPORT_INTERVAL, 0, Using 60s",
    "OTEL_EXPORTER_OTLP_METRICS_TIMEOUT, -1, Using 10s",
    "OTEL_EXPORTER_OTLP_COMPRESSION, zstd, gzip or none",
    "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE, detla, Using cumulative",
    "OTEL_SDK_DISABLED, maybe, Using no",
    "OTEL_RESOURCE_ATTRIBUTES, 'a=1,b', item 2 is not name=value",
    "OTEL_RESOURCE_ATTRIBUTES, é=1, not printable ASCII"
  })
  void badValueWithASafeDefaultWarnsAndMetricsStillArrive(
      String variable, String value, String warning) throws Exception {
    try (var rig = new Rig(Protocol.HTTP).with(variable, value)) {
      rig.send(3);

      assertThat(rig.context.warnings()).singleElement().asString().contains(variable, warning);
      assertThat(rig.bytesReceived()).isEqualTo(3);
    }
  }

  @Test
  void disabledSdkSendsNothingAndIsNamed() throws Exception {
    try (var rig = new Rig(Protocol.HTTP).with("OTEL_SDK_DISABLED", "True")) {
      rig.send(3);

      assertThat(rig.receiver.requests()).isEmpty();
      assertThat(rig.context.warnings()).singleElement().asString().contains("OTEL_SDK_DISABLED");
    }
  }
}
