package io.weir.exporter.otlp;

import static io.weir.exporter.otlp.Rig.TEMPORALITY;
import static io.weir.spi.Direction.TX;
import static java.time.format.DateTimeFormatter.RFC_1123_DATE_TIME;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Snapshot;
import io.weir.testing.Scrape;
import io.weir.testing.otlp.OtlpReceiver;
import io.weir.testing.otlp.OtlpReceiver.Protocol;
import io.weir.testkit.FakeAgent;
import java.io.IOException;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the exporter does with each kind of reply. */
class RepliesTest {
  @ParameterizedTest
  @ValueSource(strings = {"text/html", "Text/HTML; charset=utf-8", "application/xhtml+xml"})
  void webPageIsNoDelivery(String type) throws Exception {
    try (var rig = new Rig(Protocol.HTTP).with(TEMPORALITY, "delta")) {
      rig.receiver.answer(200, Map.of("Content-Type", type), "<html>Sign in</html>");

      assertThatIOException().isThrownBy(() -> rig.send(10)).withMessageContaining("is a web page");
      assertThat(rig.context.connection()).contains(false);

      rig.receiver.accept();
      rig.send(5);
      assertThat(Rig.bytesPoint(rig.lastRequest()).getAsInt()).isEqualTo(15);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "200, text/plain, OK, 1",
    "200, text/plain, hi, 1",
    "200, application/json, {}, 1",
    "200, application/x-protobuf, <html>, 1",
    "200, text/html, '', 0",
    "202, text/plain, '', 0",
    "204, text/plain, '', 0"
  })
  void otherBodyThatIsNotOtlpGetsOneWarning(int status, String type, String body, int warnings)
      throws Exception {
    try (var rig = new Rig(Protocol.HTTP)) {
      rig.receiver.answer(status, Map.of("Content-Type", type), body);
      rig.send(1);
      rig.send(1);

      assertThat(rig.context.warnings())
          .hasSize(warnings)
          .allMatch(text -> text.contains("not an OTLP reply"));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {301, 302, 303, 307, 308})
  void redirectIsNamedAndNotFollowed(int status) throws IOException {
    try (var rig = new Rig(Protocol.HTTP).with(Rig.HEADERS, "api-key=s3cret");
        var other = OtlpReceiver.start(Protocol.HTTP)) {
      String location = "http://me:pa55@" + other.endpoint().getAuthority() + "/in?code=pa55#pa55";
      rig.receiver.answer(status, Map.of("Location", location), "");

      assertThatIOException()
          .isThrownBy(() -> rig.send(1))
          .withMessageContainingAll("HTTP " + status, other.endpoint() + "/in", "web page")
          .withMessageNotContainingAny("s3cret", "pa55");
      assertThat(other.requests()).isEmpty();
    }
  }

  @ParameterizedTest
  @CsvSource({"HTTP, none", "GRPC, none", "GRPC, gzip"})
  void partialSuccessThatRejectsNothingGetsOneWarning(Protocol protocol, String compression)
      throws Exception {
    try (var rig = new Rig(protocol).with(Rig.HEADERS, "key=s3cret")) {
      rig.set("otlp.compression", compression);
      for (int days = 3; days > 0; days--) {
        rig.receiver.acceptInPart(0, "s3cret expires in " + days + " days");
        rig.send(1);
      }

      assertThat(rig.context.warnings()).singleElement().asString().contains("*** expires in 3");
    }
  }

  /** GRPC's 409 is ABORTED, and its 500 is UNKNOWN. */
  @ParameterizedTest
  @CsvSource({
    "HTTP, 404, 1",
    "HTTP, 408, 1",
    "HTTP, 500, 1",
    "HTTP, 429, 3",
    "HTTP, 502, 3",
    "GRPC, 401, 1",
    "GRPC, 404, 1",
    "GRPC, 500, 1",
    "GRPC, 409, 3",
    "GRPC, 504, 3"
  })
  void requestGoesAgainOnlyWhereTheSpecificationAllows(Protocol protocol, int status, int attempts)
      throws IOException {
    try (var rig = new Rig(protocol)) {
      rig.receiver.fail(status, "50% of a+b in Zürich");

      assertThatIOException()
          .isThrownBy(() -> rig.send(1))
          .withMessageContaining("50% of a+b in Zürich");
      assertThat(rig.receiver.requests()).hasSize(attempts);
    }
  }

  @ParameterizedTest
  @CsvSource({"HTTP, 429", "HTTP, 503", "GRPC, 429", "GRPC, 503"})
  void longPauseHoldsBackLaterExportsToo(Protocol protocol, int status) throws IOException {
    try (var rig = new Rig(protocol)) {
      rig.receiver.throttle(status, 600);
      assertThatIOException()
          .isThrownBy(() -> rig.send(1))
          .withMessageContaining("throttled for 600 s");

      rig.receiver.accept();

      assertThatIOException().isThrownBy(() -> rig.send(1)).withMessageContaining("throttled");
      assertThat(rig.receiver.requests()).hasSize(1);
    }
  }

  @Test
  void pauseMayBeADateAndIsAnHourAtMost() throws IOException {
    String tomorrow = RFC_1123_DATE_TIME.format(ZonedDateTime.now(ZoneOffset.UTC).plusDays(1));
    try (var rig = new Rig(Protocol.HTTP)) {
      rig.receiver.answer(429, Map.of("Retry-After", tomorrow), "");

      assertThatIOException().isThrownBy(() -> rig.send(1)).withMessageContaining("for 3600 s");
    }
  }

  @ParameterizedTest
  @EnumSource
  void shortPauseIsWaitedOutAndLosesNothing(Protocol protocol) throws Exception {
    try (var rig = new Rig(protocol).with(TEMPORALITY, "delta")) {
      rig.receiver.throttle(429, 1);
      long began = System.nanoTime();
      assertThatIOException().isThrownBy(() -> rig.send(10)).withMessageContaining("throttled");
      rig.receiver.accept();

      rig.send(5);

      assertThat(Duration.ofNanos(System.nanoTime() - began)).isGreaterThan(Duration.ofSeconds(3));
      assertThat(rig.bytesReceived()).isEqualTo(15);
      assertThat(rig.context.warnings()).singleElement().asString().contains("throttled");
    }
  }

  @ParameterizedTest
  @CsvSource({"HTTP, delta", "GRPC, cumulative"})
  void requestsShrinkUntilTheyFit(Protocol protocol, String temporality) throws Exception {
    Snapshot.Builder fleet = Snapshot.builder();
    for (int i = 0; i < 400; i++) {
      fleet.addAll(new FakeAgent("decode-" + i).transfer(TX, i, 1, 2).snapshot());
    }
    Snapshot snapshot = fleet.build();
    try (var rig = new Rig(protocol).with(TEMPORALITY, temporality)) {
      rig.receiver.limit(200_000);

      rig.exporter().export(snapshot);

      assertThat(rig.receiver.scrape().samples().equals(Scrape.of(snapshot).samples())).isTrue();
    }
  }

  /** Often, but not always, the client has filled its window before grpc-java refuses. */
  @Test
  void refusalIsReadThoughTheReceiverTakesNoMoreOfTheMessage() throws IOException {
    Labels labels = Labels.of(Labels.AGENT_NAME, "x".repeat(2_000_000));
    Snapshot snapshot = Snapshot.builder().add(Metrics.TX_BYTES, labels, 1, 10).build();
    for (int connection = 0; connection < 50; connection++) {
      try (var rig = new Rig(Protocol.GRPC)) {
        rig.receiver.limit(10_000);

        assertThatIOException()
            .isThrownBy(() -> rig.exporter().export(snapshot))
            .withMessageContaining("RESOURCE_EXHAUSTED");
      }
    }
  }

  @Test
  void outsizePointHoldsBackNoOther() throws IOException {
    Snapshot snapshot =
        Snapshot.builder()
            .add(Metrics.TX_BYTES, Labels.of(Labels.AGENT_NAME, "before"), 1, 1)
            .add(Metrics.TX_BYTES, Labels.of(Labels.AGENT_NAME, "x".repeat(20_000)), 1, 10)
            .add(Metrics.TX_BYTES, Labels.of(Labels.AGENT_NAME, "after"), 1, 100)
            .build();
    try (var rig = new Rig(Protocol.HTTP)) {
      rig.receiver.limit(10_000);

      assertThatIOException()
          .isThrownBy(() -> rig.exporter().export(snapshot))
          .withMessageContaining("HTTP 413");
      assertThat(rig.bytesReceived()).isEqualTo(101);
    }
  }

  @Test
  void exhaustedQuotaCostsFewRequestsAndLeavesThemWhole() throws Exception {
    try (var rig = new Rig(Protocol.GRPC)) {
      rig.receiver.fail(429, "quota");
      assertThatIOException().isThrownBy(() -> rig.send(1));
      assertThat(rig.receiver.requests()).hasSizeLessThan(10);

      rig.receiver.accept();
      rig.send(1);

      assertThat(rig.receiver.accepted()).isEqualTo(1);
    }
  }
}
