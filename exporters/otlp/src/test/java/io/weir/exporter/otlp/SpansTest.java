package io.weir.exporter.otlp;

import static io.weir.testing.otlp.OtlpReceiver.attributes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import com.google.protobuf.ByteString;
import io.opentelemetry.proto.collector.trace.v1.ExportTraceServiceRequest;
import io.opentelemetry.proto.trace.v1.Span;
import io.opentelemetry.proto.trace.v1.Status.StatusCode;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.Exporter;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.SettingException;
import io.weir.spi.TransferScope;
import io.weir.testing.otlp.OtlpReceiver;
import io.weir.testing.otlp.OtlpReceiver.Protocol;
import io.weir.testing.otlp.OtlpReceiver.Request;
import io.weir.testkit.FakeAgent;
import io.weir.testkit.FakeContext;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Ended transfers as spans. Closing the exporter sends those that wait. */
class SpansTest {
  private static final long END = 1_800_000_000_000_000_000L;
  private static final String TRACES = "OTEL_EXPORTER_OTLP_TRACES_";
  private static final ListedTransfer GOOD = transfer().done(20, END).id("good").build();
  private static final ListedTransfer FAILED =
      transfer().failed(5, END, Cause.REMOTE_DISCONNECT).id("block:7").bytes(64).build();

  @ParameterizedTest
  @CsvSource({"'', NONE", "off, NONE", "false, NONE", "Notable, NOTABLE", "all, ALL"})
  void settingChoosesTheTransfers(String value, TransferScope scope) throws IOException {
    try (var rig = new Rig(Protocol.HTTP).set("otlp.spans", value)) {
      assertThat(rig.exporter().wantsTransfers()).isEqualTo(scope);
    }
  }

  @Test
  void otherValueIsRefusedWithTheChoices() throws IOException {
    try (var rig = new Rig(Protocol.HTTP).set("otlp.spans", "yes")) {
      assertThatExceptionOfType(SettingException.class)
          .isThrownBy(rig::exporter)
          .withMessageContainingAll("otlp.spans", "off, notable or all");
    }
  }

  @ParameterizedTest
  @EnumSource
  void failedTransferIsAnErrorWithItsTimesLinkAndId(Protocol protocol) throws Exception {
    try (var rig = rig(protocol)) {
      Span span = sendAndClose(rig, List.of(FAILED)).get(0);

      assertThat(span.getName()).isEqualTo("transfer rx");
      assertThat(span.getStartTimeUnixNano()).isEqualTo(END - 5_000);
      assertThat(span.getEndTimeUnixNano()).isEqualTo(END);
      assertThat(span.getStatus().getCode()).isEqualTo(StatusCode.STATUS_CODE_ERROR);
      assertThat(span.getParentSpanId()).isEmpty();
      assertThat(attributes(span.getAttributesList()))
          .isEqualTo(
              Map.of(
                  "agent_name", "a",
                  "backend", "ucx",
                  "peer", "b",
                  "direction", "rx",
                  "error.type", "remote_disconnect",
                  "weir.transfer.bytes", "64",
                  "weir.transfer.id", "block:7"));
      var request = (ExportTraceServiceRequest) rig.lastRequest().body();
      assertThat(attributes(request.getResourceSpans(0).getResource().getAttributesList()))
          .containsEntry("service.name", "weir");
      assertThat(rig.context.warnings()).isEmpty();
    }
  }

  @Test
  void servedCallIsAServersSpan() throws Exception {
    try (var rig = rig(Protocol.HTTP)) {
      ListedTransfer served = transfer().done(20, END).served(true).build().withoutId();

      assertThat(sendAndClose(rig, List.of(GOOD, served)))
          .map(Span::getKind)
          .containsExactlyInAnyOrder(
              Span.SpanKind.SPAN_KIND_CLIENT, Span.SpanKind.SPAN_KIND_SERVER);
    }
  }

  @Test
  void answerIsNoError() throws Exception {
    try (var rig = rig(Protocol.HTTP)) {
      ListedTransfer absent = transfer().answered(5, END, Cause.NOT_FOUND).build();
      Span span = sendAndClose(rig, List.of(absent)).get(0);

      assertThat(span.getStatus().getCode()).isEqualTo(StatusCode.STATUS_CODE_UNSET);
      assertThat(attributes(span.getAttributesList()))
          .containsEntry("weir.transfer.answer", "not_found")
          .doesNotContainKey("error.type");
    }
  }

  @Test
  void spanIsAChildOfItsTransfersTraceAndOtherwiseARoot() throws Exception {
    String trace = "4bf92f3577b34da6a3ce929d0e0e4736";
    String parent = "00f067aa0ba902b7";
    ListedTransfer traced = transfer().done(99, END).trace(trace, parent).build();
    try (var rig = rig(Protocol.HTTP)) {
      List<Span> spans = sendAndClose(rig, List.of(traced, GOOD, GOOD));

      assertThat(hex(spans.get(0).getTraceId())).isEqualTo(trace);
      assertThat(spans).map(span -> hex(span.getParentSpanId())).containsExactly(parent, "", "");
      assertThat(spans).map(Span::getTraceId).doesNotHaveDuplicates();
      assertThat(spans)
          .map(it -> hex(it.getSpanId()))
          .doesNotHaveDuplicates()
          .doesNotContain(parent);
      assertThat(spans).noneMatch(span -> span.getStatus().getCodeValue() != 0);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "cmpl-5f0c2a-0-9c44f8dc:1, cmpl-5f0c2a-0",
    "cmpl-9c44f8dc:12, cmpl-9c44f8dc",
    "4711_kv_0_1,",
    ","
  })
  void tappedTransferCarriesTheRequestsIdAsVllmSpellsIt(String notification, String request)
      throws Exception {
    try (var receiver = OtlpReceiver.start(Protocol.HTTP)) {
      var collector = new FakeContext(Labels.EMPTY, new FakeAgent("a")).set("otlp.spans", "all");
      receiver.environment().forEach(collector::variable);

      try (Exporter exporter = new OtlpProvider().create(collector)) {
        exporter.transfers(List.of(transfer().done(1, END).id(notification).build()), 0);
      }

      Map<String, String> attributes = attributes(receiver.spans().get(0).getAttributesList());
      assertThat(attributes.get("gen_ai.request.id")).isEqualTo(request);
      assertThat(attributes.get("weir.transfer.id")).isEqualTo(notification);
    }
  }

  @Test
  void variablesForTracesSteerSpansAndNotMetrics() throws Exception {
    try (var traces = OtlpReceiver.start(Protocol.GRPC);
        var rig = rig(Protocol.HTTP).with(Rig.HEADERS, "key=general")) {
      rig.with(TRACES + "ENDPOINT", traces.endpoint().toString())
          .with(TRACES + "PROTOCOL", "grpc")
          .with(TRACES + "HEADERS", "key=traces")
          .with(TRACES + "COMPRESSION", "gzip")
          .send(1);

      assertThat(sendAndClose(rig, List.of(GOOD))).isEmpty();

      assertThat(traces.spans()).hasSize(1);
      assertThat(traces.requests().get(0).headers())
          .containsEntry("key", "traces")
          .containsEntry("grpc-encoding", "gzip");
      assertThat(rig.lastRequest().headers()).containsEntry("key", "general");
    }
  }

  @Test
  void silentReceiverOfTracesHoldsBackNoMetrics() throws Exception {
    try (var traces = OtlpReceiver.start(Protocol.HTTP);
        var rig = rig(Protocol.HTTP).with(TRACES + "TIMEOUT", "0")) {
      rig.with(TRACES + "ENDPOINT", traces.endpoint() + "/v1/traces");
      traces.stall();
      rig.exporter().transfers(List.of(FAILED), 0);
      eventually().until(() -> !traces.requests().isEmpty());

      rig.exporter().transfers(List.of(GOOD, GOOD), 0);
      rig.send(7);

      assertThat(rig.bytesReceived()).isEqualTo(7);
      Thread.currentThread().interrupt(); // As the host does when the time for closing is up.
      rig.closeExporter();
      assertThat(Thread.interrupted()).isTrue();
      assertThat(rig.context.skippedEvents()).isEqualTo(3);
      assertThat(rig.context.warnings()).anyMatch(text -> text.endsWith("the last 3."));
    }
  }

  @Test
  void floodDuringAnOutagePushesOutOnlyTheQuickestGoodOnes() throws Exception {
    ListedTransfer slow = transfer().done(30_000_000, END).id("slow").build();
    List<ListedTransfer> flood = Collections.nCopies(2 * SpanSender.CAPACITY, GOOD);
    try (var rig = rig(Protocol.HTTP)) {
      rig.receiver.fail(503, "busy");
      for (List<ListedTransfer> ended :
          List.of(flood, List.of(FAILED, slow), flood, List.of(FAILED))) {
        rig.exporter().transfers(ended, 0);
      }
      rig.receiver.accept();

      List<Span> spans = sendAndClose(rig, List.of());

      assertThat(spans.stream().map(SpansTest::id).filter(id -> !id.equals("good")))
          .containsExactlyInAnyOrder("block:7", "slow", "block:7");
      assertThat(spans.size()).isLessThanOrEqualTo(SpanSender.CAPACITY + SpanSender.BATCH_LIMIT);
      assertThat(spans.size() + rig.context.skippedEvents()).isEqualTo(2 * flood.size() + 3);
      assertThat(rig.context.warnings()).anyMatch(text -> text.contains("are left out"));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "504, Content-Type, text/plain, HTTP 504",
    "401, Content-Type, text/plain, Check OTEL_EXPORTER_OTLP_HEADERS",
    "200, Content-Type, text/html, is a web page",
    "302, Location, /login, a redirect"
  })
  void spanThatIsTurnedAwayGoesAgainUnchanged(
      int status, String header, String value, String warning) throws Exception {
    try (var rig = rig(Protocol.HTTP).with(TRACES + "HEADERS", "key=s3cret")) {
      rig.receiver.answer(status, Map.of(header, value), "s3cret");
      rig.exporter().transfers(List.of(FAILED), 0);
      eventually().until(() -> !rig.context.warnings().isEmpty());
      int turnedAway = rig.receiver.requests().size();

      rig.receiver.accept();

      eventually().until(() -> rig.receiver.requests().size() > turnedAway);
      assertThat(rig.receiver.requests()).map(Request::body).containsOnly(rig.lastRequest().body());
      assertThat(rig.context.skippedEvents()).isZero();
      assertThat(rig.context.warnings())
          .singleElement()
          .asString()
          .contains("Cannot send traces", warning)
          .doesNotContain("s3cret");
    }
  }

  @ParameterizedTest
  @CsvSource({"HTTP, 400", "HTTP, 404", "HTTP, 413", "HTTP, 500", "GRPC, 404", "GRPC, 429"})
  void refusedSpansAreDroppedAndCounted(Protocol protocol, int status) throws Exception {
    try (var rig = rig(protocol)) {
      rig.receiver.fail(status, "never");
      rig.exporter().transfers(List.of(FAILED, FAILED), 0);
      eventually().until(() -> rig.context.skippedEvents() == 2);

      rig.receiver.accept();

      assertThat(sendAndClose(rig, List.of(GOOD))).map(SpansTest::id).containsExactly("good");
      assertThat(rig.context.warnings()).hasSize(2).first().asString().contains("never");
    }
  }

  @Test
  void reasonForARefusalIsToldThoughTheReceiverWasBusyBefore() throws Exception {
    try (var rig = rig(Protocol.HTTP)) {
      rig.receiver.fail(503, "busy");
      rig.exporter().transfers(List.of(FAILED), 0);
      eventually().until(() -> !rig.context.warnings().isEmpty());

      rig.receiver.fail(400, "too old");
      rig.closeExporter();

      assertThat(rig.context.warnings()).anyMatch(text -> text.contains("too old"));
    }
  }

  @ParameterizedTest
  @EnumSource
  void rejectedSpansAreCounted(Protocol protocol) throws Exception {
    try (var rig = rig(protocol)) {
      rig.receiver.acceptInPart(2, "too old");

      sendAndClose(rig, List.of(GOOD, GOOD, GOOD));

      assertThat(rig.context.skippedEvents()).isEqualTo(2);
      assertThat(rig.context.warnings()).singleElement().asString().contains("rejected 2 spans");
    }
  }

  @Test
  void closeGivesUpOnADeadReceiverAndCountsWhatWaited() throws Exception {
    try (var rig = rig(Protocol.HTTP)) {
      rig.receiver.stop();

      sendAndClose(rig, Collections.nCopies(5_000, GOOD));

      assertThat(rig.context.skippedEvents()).isEqualTo(5_000);
    }
  }

  private static Rig rig(Protocol protocol) throws IOException {
    return new Rig(protocol).set("otlp.spans", "all");
  }

  private static ListedTransfer.Builder transfer() {
    return ListedTransfer.builder(Labels.of(Labels.AGENT_NAME, "a"), "ucx", "b", Direction.RX);
  }

  private static List<Span> sendAndClose(Rig rig, List<ListedTransfer> ended) throws Exception {
    rig.exporter().transfers(ended, 0);
    rig.closeExporter();
    return rig.receiver.spans();
  }

  private static String id(Span span) {
    return attributes(span.getAttributesList()).getOrDefault("weir.transfer.id", "");
  }

  private static String hex(ByteString id) {
    return HexFormat.of().formatHex(id.toByteArray());
  }

  private static ConditionFactory eventually() {
    return Awaitility.await().atMost(Duration.ofMinutes(1));
  }
}
