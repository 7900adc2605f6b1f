package io.weir.exporter.prometheus;

import static io.weir.exporter.prometheus.Fixtures.busyAgent;
import static io.weir.exporter.prometheus.Fixtures.parseStrictly;
import static io.weir.exporter.prometheus.Fixtures.pipe;
import static io.weir.exporter.prometheus.Fixtures.serve;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Exporter;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.spi.Unit;
import io.weir.testing.Child;
import io.weir.testing.PrometheusServer;
import io.weir.testing.Scrape;
import io.weir.testing.Tool;
import io.weir.testkit.FakeAgent;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every row of the descriptor table, for an agent with an awkward name, in every format. */
class FormatsTest {
  private final FakeAgent agent = busyAgent();
  private Exporter serving;
  private int port;
  private Scrape expected;

  @BeforeEach
  void start() throws IOException {
    for (Descriptor family : Metrics.all()) {
      agent.add(family, 7);
    }
    agent.gauge(
        Descriptor.of(Kind.GAUGE, "own_ratio", Unit.NONE, "A \"ratio\"\n\\."), Labels.EMPTY, 0.42);
    agent.add(Descriptor.of(Kind.COUNTER, "own_files_created_total", Unit.NONE, "Files."), 3);
    agent.add(Descriptor.of(Kind.GAUGE, "own_threads_created", Unit.NONE, "Threads."), 4);
    expected = Scrape.of(agent.snapshot());
    serving = serve(agent);
    port = Fixtures.port(serving);
  }

  @AfterEach
  void stop() throws IOException {
    serving.close();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          X-No-Accept: 1 | text/plain; version=0.0.4; charset=utf-8
          Accept: */* | text/plain; version=0.0.4
          Accept: text/html,application/xml;q=0.9 | text/plain; version=0.0.4
          accept:application/openmetrics-text | application/openmetrics-text; version=1.0.0
          Accept: application/openmetrics-text;q=0.5,text/plain;q=0.4 | application/openmetrics-text
          Accept: application/openmetrics-text;q=0.4, text/plain; q=0.5 | text/plain
          Accept: application/openmetrics-text;q=0 | text/plain
          Accept: application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;\
          encoding=delimited,text/plain;q=0.5 | application/vnd.google.protobuf
          """)
  void contentTypeFollowsAccept(String header, String type) throws IOException {
    Reply reply = Reply.get(port, header);

    assertThat(reply.status).isEqualTo(200);
    assertThat(reply.headers)
        .contains("Content-Length: " + reply.body.length)
        .anyMatch(line -> line.startsWith("Content-Type: " + type));
  }

  @Test
  void textHasEveryNameAndType() throws IOException {
    String text = Reply.get(port).text();

    assertThat(Scrape.parse(text).samples()).isEqualTo(expected.samples());
    assertThat(text)
        .contains("# TYPE agent_xfer_time gauge\n", "# TYPE agent_xfer_time_total counter\n");
  }

  @Test
  void promtoolObjectsOnlyToTwoOfNixlsNames() throws Exception {
    String promtool = Tool.PROMTOOL.require().toString();

    try (Child check = pipe(Reply.get(port).body, promtool, "check", "metrics")) {
      check.awaitExit();

      assertThat(check.toString().lines())
          .containsExactly(
              "agent_xfer_post_time_us metric names should not contain abbreviated units",
              "agent_xfer_time_us metric names should not contain abbreviated units");
    }
  }

  @Test
  void strictParserReadsEveryNameInOpenMetrics() throws Exception {
    Reply reply = Reply.get(port, "Accept: application/openmetrics-text");

    assertThat(parseStrictly(reply.body)).isEqualTo(expected.samples());
  }

  @Test
  void prometheusStoresEverySampleOfOpenMetricsAndOfProtobuf(@TempDir Path one, @TempDir Path two)
      throws IOException {
    try (var openMetrics =
            PrometheusServer.startVersion2(one, PrometheusServer.scrapeConfig("", port));
        var protobuf = Fixtures.prometheusOnProtobuf(two, port)) {
      // The spelling of a bound shows which format was used.
      openMetrics.awaitValue("count(agent_xfer_time_us_bucket{le='1.0E7'})", 1);
      protobuf.awaitValue("count(agent_xfer_time_us_bucket{le='1e+07'})", 1);

      for (PrometheusServer prometheus : List.of(openMetrics, protobuf)) {
        assertThat(prometheus.query("{agent_name!=''}").without("job", "instance").samples())
            .isEqualTo(expected.samples());
      }
    }
  }

  @Test
  void distinctNamesLetEveryFormatTypeBothTimeMetrics() throws Exception {
    try (Exporter distinct = serve(agent, "prometheus.distinct.names", "yes")) {
      Reply reply = Reply.get(Fixtures.port(distinct), "Accept: application/openmetrics-text");

      assertThat(reply.text())
          .contains("# TYPE agent_xfer_time counter\n", "# TYPE agent_xfer_time_last gauge\n")
          .doesNotContain(" unknown\n");
      assertThat(parseStrictly(reply.body)).hasSameSizeAs(expected.samples());
    }
  }

  @Test
  void gzipHoldsTheSameText() throws IOException {
    Reply reply = Reply.get(port, "Accept-Encoding: br", "Accept-Encoding: GZIP;q=0.5");

    assertThat(reply.headers).contains("Content-Encoding: gzip");
    assertThat(new GZIPInputStream(new ByteArrayInputStream(reply.body)).readAllBytes())
        .isEqualTo(Reply.get(port, "Accept-Encoding: gzip;q=0").body);
  }

  @ParameterizedTest
  @ValueSource(strings = {"Accept-Encoding: gzip", "Accept: application/openmetrics-text"})
  void headHasTheHeadersOfGetAndNoBody(String header) throws IOException {
    Reply reply = Reply.to(port, Reply.head("HEAD /metrics", header));

    assertThat(reply.headers).isEqualTo(Reply.get(port, header).headers);
    assertThat(reply.body).isEmpty();
  }
}
