package io.weir.exporter.prometheus;

import static io.weir.exporter.prometheus.Fixtures.port;
import static io.weir.exporter.prometheus.Fixtures.serve;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonArray;
import com.google.gson.JsonParser;
import io.prometheus.metrics.expositionformats.OpenMetricsTextFormatWriter;
import io.weir.spi.Cause;
import io.weir.spi.Direction;
import io.weir.spi.Exporter;
import io.weir.spi.Finding;
import io.weir.spi.Labels;
import io.weir.spi.ListedTransfer;
import io.weir.spi.Snapshot;
import io.weir.spi.TransferIds;
import io.weir.testing.Scrape;
import io.weir.testkit.FakeAgent;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The list of transfers, at {@code /transfers} and as exemplars. */
class TransfersTest {
  private static final String TRACE = "0af7651916cd43dd8448eb211c80319c";
  private static final String SPAN = "b7ad6b7169203331";
  private static final String OPENMETRICS = "Accept: application/openmetrics-text";
  private static final long ENDED = 1_800_000_000_500_000_000L;

  private final FakeAgent agent = new FakeAgent("a");

  @Test
  void listHasWhatIsKnownOfEachTransfer() throws IOException {
    agent.list(transfer().serial(1).bytes(5).open(28_000_001, 3_000_000).id("cmpl-1").build());
    agent.list(transfer().serial(2).failed(7, ENDED, Cause.TIMEOUT).trace(TRACE, SPAN).build());
    String shared =
        """
        "agent": "a", "backend": "tcp", "peer": "b", "direction": "rx",
        "labels": {"agent_name": "a", "hostname": "test-host"}
        """;
    String expected =
        """
        [{%1$s, "state": "open", "bytes": 5, "seconds": 28.000001, "wait_seconds": 3,
          "id": "cmpl-1", "serial": 1},
         {%1$s, "state": "failed", "bytes": 0, "seconds": 0.000007, "cause": "timeout",
          "ended": "2027-01-15T08:00:00.500Z", "trace_id": "%2$s", "span_id": "%3$s", "serial": 2}]
        """
            .formatted(shared, TRACE, SPAN);

    try (Exporter serving = serve(agent)) {
      Reply reply = get(serving, "/transfers");

      assertThat(reply.headers).contains("Content-Type: application/json; charset=utf-8");
      assertThat(JsonParser.parseString(reply.text())).isEqualTo(JsonParser.parseString(expected));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "TRUSTED, true, Waits (req-1).",
    "TRUSTED, false, Waits.",
    "ALL, false, Waits (req-1)."
  })
  void findingsShowIdsOnlyToThoseWhoMaySeeThem(TransferIds ids, boolean trusted, String evidence)
      throws IOException {
    Snapshot found =
        Snapshot.builder()
            .add(
                new Finding(Finding.Kind.STUCK, "b", "Waits (req-1).", "Look."),
                new Finding(Finding.Kind.STUCK, "b", "Waits.", "Look."))
            .build();

    try (Exporter serving = serve(() -> found, "transfer.ids", ids)) {
      assertThat(ask(serving, trusted, Reply.head("GET /findings")))
          .isEqualTo(
              """
              [
                {"finding":"stuck","culprit":"b","message":"%s Look."}
              ]
              """
                  .formatted(evidence));
    }
  }

  @Test
  void awkwardIdStaysText() throws Exception {
    done(70, "\"} 1 # {\\\n\r\0\u001b[2J\u009b\u202e\ud800🚀");

    try (Exporter serving = serve(agent)) {
      String json = get(serving, "/transfers").text();
      JsonArray list = JsonParser.parseString(json).getAsJsonArray();

      assertThat(list.get(0).getAsJsonObject().get("id").getAsString())
          .isEqualTo("\"} 1 # {\\\n\r\0\u001b[2J\u009b\u202e\ufffd🚀");
      assertThat(json).doesNotContain("\u001b", "\u009b", "\u202e");
      assertThat(Fixtures.parseStrictly(get(serving, "/metrics", OPENMETRICS).body))
          .isEqualTo(Scrape.of(agent.snapshot()).samples());
    }
  }

  @Test
  void eachBucketShowsItsSlowestWithinTheLimitOfLength() throws Exception {
    String longest = "x".repeat(ListedTransfer.MAX_ID_LENGTH);
    done(90, "slower");
    done(60, "later");
    done(400, longest);
    done(900, "x".repeat(63));

    try (Exporter serving = serve(agent)) {
      Reply reply = get(serving, "/metrics", OPENMETRICS);

      String trace = "trace_id=\"" + TRACE + "\"}";
      String both = "span_id=\"" + SPAN + "\"," + trace;
      for (String family : List.of("agent_xfer_time_us", "agent_peer_xfer_time_micros")) {
        assertThat(reply.text().lines().filter(l -> l.startsWith(family) && l.contains(" # ")))
            .map(line -> line.substring(line.indexOf("le="), line.lastIndexOf(' ')))
            .containsExactly(
                "le=\"100.0\"} 2 # {id=\"slower\"," + both + " 90.0",
                "le=\"500.0\"} 3 # {id=\"" + "x".repeat(85) + "\u2026\"," + trace + " 400.0",
                "le=\"1000.0\"} 4 # {id=\"" + "x".repeat(63) + "\"," + both + " 900.0");
      }
      assertThat(Fixtures.parseStrictly(reply.body)).isNotEmpty();
    }
  }

  @ParameterizedTest
  @CsvSource({
    "TRUSTED, true, false, true",
    "TRUSTED, false, true, true",
    "TRUSTED, false, false, false",
    "ALL, false, false, true",
    "NONE, true, true, false"
  })
  void idsAreShownOnlyAsSet(
      TransferIds ids, boolean local, boolean withToken, boolean shown, @TempDir Path folder)
      throws Exception {
    done(70, "private");
    Path token = Files.writeString(folder.resolve("token"), "s3cret");
    String protobuf =
        "Accept: application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily";

    try (Exporter serving =
        serve(agent, Security.TOKEN, withToken ? token : "", "transfer.ids", ids)) {
      for (String request :
          List.of(
              Reply.head("GET /transfers", "Authorization: Bearer s3cret"),
              Reply.head("GET /snapshot", "Authorization: Bearer s3cret"),
              Reply.head("GET /ui/now", "Authorization: Bearer s3cret"),
              Reply.head("GET /metrics", "Authorization: Bearer s3cret", OPENMETRICS),
              Reply.head("GET /metrics", "Authorization: Bearer s3cret", protobuf))) {
        String page = ask(serving, local, request);

        assertThat(page).contains(TRACE);
        assertThat(page.contains("private")).as(request).isEqualTo(shown);
      }
    }
  }

  @Test
  void eachAgentOfASharedEndpointKeepsItsOwnChoice(@TempDir Path folder) throws IOException {
    done(70, "private");
    var other = new FakeAgent("other").list(transfer().id("public").build());
    Path token = Files.writeString(folder.resolve("token"), "s3cret");

    try (Exporter first = serve(other, Security.TOKEN, token);
        Exporter second =
            serve(
                agent,
                Security.TOKEN,
                token,
                "prometheus.port",
                port(first),
                "transfer.ids",
                "none")) {
      assertThat(get(second, "/transfers").status).isEqualTo(401);
      assertThat(get(second, "/snapshot").status).isEqualTo(401);
      assertThat(get(second, "/transfers", "Authorization: Bearer s3cret").text())
          .contains("public", TRACE)
          .doesNotContain("private");
    }
  }

  @Test
  void hostsRegistryGetsTracesAndNoIds() throws IOException {
    done(70, "private");
    var page = new ByteArrayOutputStream();

    OpenMetricsTextFormatWriter.create().write(page, PrometheusCollector.of(agent).collect());

    assertThat(page.toString(UTF_8)).contains(TRACE).doesNotContain("private");
  }

  private ListedTransfer.Builder transfer() {
    return ListedTransfer.builder(agent.labels(), "tcp", "b", Direction.RX);
  }

  private void done(long micros, String id) {
    Labels peer = Labels.of(Labels.BACKEND, "tcp").with(Labels.PEER, "b");
    agent.transfer(peer, Direction.RX, 1, 0, micros);
    // Of two in a bucket, the faster is the later.
    long ended = Snapshot.now() - micros * 1_000_000_000;
    agent.list(transfer().done(micros, ended).id(id).trace(TRACE, SPAN).build());
  }

  private static Reply get(Exporter serving, String path, String... headers) throws IOException {
    return Reply.to(port(serving), Reply.head("GET " + path, headers));
  }

  /** Asks as a local client, or else through a proxy. */
  private static String ask(Exporter serving, boolean local, String request) throws IOException {
    String proxied = request.replaceFirst("\r\n", "\r\nX-Forwarded-For: 192.0.2.1\r\n");
    return Reply.to(port(serving), local ? request : proxied).text();
  }
}
