package io.weir.cli.scrape;

import static io.weir.cli.fleet.Texts.read;
import static io.weir.cli.fleet.Texts.sent;
import static io.weir.cli.top.Frames.cells;
import static io.weir.cli.top.Frames.table;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.weir.testing.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MetricsTextTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "agent_tx_bytes_total{agent_name=\"a\"} 1500",
        "\ufeffagent_tx_bytes_total{agent_name=\"a\"} 1500\r\n\r\n",
        " agent_tx_bytes_total { agent_name = \"a\" , }\t1500.0 1700000000000\n",
        "agent_tx_bytes_total{agent_name=\"a\"} 1.5E3 # {trace_id=\"1\"} 1\n# EOF\n",
        "agent_xfer_time_us{quantile=\"0.5\"} 9\nagent_tx_bytes_total{agent_name=\"a\"} 1500",
        "# HELP x {\"\nother{broken\nagent_tx_bytes_total{agent_name=\"a\"} +1.5e+03\nx Nan\n"
      })
  void everySpellingOfASampleReadsTheSame(String text) throws IOException {
    assertThat(table(text)).isEqualTo(table(sent("a", 1500)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {a="1} 5         | expected a label such as name="value", or }
          {a=1} 5          | expected a label such as name="value", or }
          {a="1" 5         | expected a label such as name="value", or }
          {a="1"} 5d       | "5d" is not a number
          {a="1"}          | "" is not a number
          """)
  void malformedSampleIsRefusedWithItsLine(String rest, String problem) {
    assertThatIOException()
        .isThrownBy(() -> read("# comment\nagent_tx_bytes_total" + rest))
        .withMessage("line 2 of the answer: " + problem);
  }

  @ParameterizedTest
  @ValueSource(strings = {"NaN", "+Inf", "-1", "1e300"})
  void valueThatNoCounterCanHoldIsUnknown(String value) throws IOException {
    String text = sent("a", 7) + "agent_rx_bytes_total{agent_name=\"a\"} " + value;

    assertThat(cells(table(text).get(1))).containsSequence("7", "-");
  }

  @Test
  void ranksOfNixlsSharedEndpointAreRowsOfTheirOwn() throws IOException {
    String scrape = Files.readString(Project.capture("prometheus-mp").resolve("scrape.txt"));

    assertThat(table(scrape).subList(1, 4))
        .map(line -> cells(line).get(0) + " " + cells(line).get(3))
        .map(row -> row.replaceFirst("\\S+:\\d+ .*\\((.*)\\)", "$1"))
        .containsExactly(
            "946dd889-aa84-46d2-953d-50bd7b32fabb 95294271",
            "ebd05eb7-3677-44a5-b2df-6035d3c17334 62934210",
            "cb6e16b3-6356-4e6e-bdae-c44eef2bcaab 40646479");
  }

  @Test
  void nixlWithCategoriesAndNoHistogramsGivesOneRowWithAMean() throws IOException {
    String text =
        """
        agent_tx_bytes_total{agent_name="a",category="NIXL_TELEMETRY_TRANSFER"} 4096
        agent_tx_requests_num_total{agent_name="a",category="NIXL_TELEMETRY_TRANSFER"} 1
        agent_rx_requests_num_total{agent_name="a",category="NIXL_TELEMETRY_TRANSFER"} 3
        agent_xfer_time_total{agent_name="a",category="NIXL_TELEMETRY_PERFORMANCE"} 100
        """;

    assertThat(table(text).stream().takeWhile(line -> !line.isEmpty())).hasSize(2);
    assertThat(cells(table(text).get(1)))
        .startsWith("a", "-", "-", "4096", "-", "4", "25 us", "-", "-", "-", "-", "-");
  }

  @Test
  void nixl101GivesItsRowAndNoMeanOfItsLastTime() throws IOException {
    String scrape = Files.readString(Project.capture("prometheus-1.0.1").resolve("scrape.txt"));

    assertThat(table(scrape).stream().takeWhile(line -> !line.isEmpty())).hasSize(2);
    assertThat(cells(table(scrape).get(1)))
        .startsWith("decode-0", "-", "-", "12288", "8192", "5", "-");
  }

  @Test
  void timeAboveTheLastBucketIsShownAsABound() throws IOException {
    String text =
        """
        agent_xfer_time_us_bucket{le="10000000"} 6
        agent_xfer_time_us_bucket{le="+Inf"} 10
        """;

    assertThat(cells(table(text).get(1))).containsSequence("8.33 s", ">10 s");
  }

  @Test
  void peerAddsItsDirectionsAndGivesItsAgentTheTransfersInFlight() throws IOException {
    String text =
        """
        agent_peer_bytes_total{@,direction="tx"} 100
        agent_peer_bytes_total{@,direction="rx"} 20
        agent_peer_requests_total{@,direction="tx"} 3
        agent_peer_requests_total{@,direction="rx"} 1
        agent_peer_xfer_time_micros_bucket{@,direction="tx",le="10.0"} 3
        agent_peer_xfer_time_micros_bucket{@,direction="tx",le="110.0"} 3
        agent_peer_xfer_time_micros_bucket{@,direction="tx",le="+Inf"} 3
        agent_peer_xfer_time_micros_sum{@,direction="tx"} 20
        agent_peer_xfer_time_micros_bucket{@,direction="rx",le="10"} 0
        agent_peer_xfer_time_micros_bucket{@,direction="rx",le="110"} 1
        agent_peer_xfer_time_micros_bucket{@,direction="rx",le="+Inf"} 1
        agent_peer_xfer_time_micros_sum{@,direction="rx"} 60
        agent_peer_errors_total{@} 2
        agent_peer_in_flight{@} 5
        """
            .replace("@", "agent_name=\"a\",backend=\"tcp\",peer=\"p\"");

    List<String> table = table(text);

    assertThat(cells(table.get(1))).startsWith("a").endsWith("5", "-", "-", "-", "-", "-");
    assertThat(table.get(2)).startsWith("  p ");
    assertThat(cells(table.get(2)))
        .containsExactly(
            "p", "-", "-", "100", "20", "4", "20 us", "6.67 us", "106 us", "2", "5", "-", "tcp",
            "-", "-", "-");
  }

  @ParameterizedTest
  @CsvSource({"0,0,0,0", "3,4,0,7", "0,0,2,full", "3,0,2,3+"})
  void lossShowsWhatIsKnownAndWhatIsLikely(int dropped, int unknown, int full, String cell)
      throws IOException {
    String text =
        """
        agent_telemetry_events_dropped_total{agent_name="a"} %d
        weir_collector_unknown_events_total{agent_name="a"} %d
        weir_collector_ring_full_total{agent_name="a"} %d
        weir_records_overflowed_total{agent_name="a"} 1000
        """
            .formatted(dropped, unknown, full);

    assertThat(cells(table(text).get(1)).get(11)).isEqualTo(cell);
  }

  @Test
  void healthPutsTroubleFirst() throws IOException {
    String text =
        """
        weir_exporter_up{agent_name="a",exporter="log"} 1
        weir_exporter_events_skipped_total{agent_name="a",exporter="log"} 12
        weir_exporter_up{agent_name="a",exporter="otlp"} 0
        weir_exporter_up{agent_name="b",exporter="otlp"} 1
        weir_exporter_failures_total{agent_name="a",exporter="otlp"} 1
        weir_exporter_up{exporter="doca"} 1
        weir_exporter_connected{exporter="doca"} 0
        weir_problems 2
        weir_collector_files{state="active"} 8
        weir_collector_files{state="refused"} 0
        """;

    assertThat(table(text))
        .endsWith(
            "Health: doca DISCONNECTED, otlp DOWN (1 failure), 2 problems in the log,"
                + " log up (12 events skipped), 8 active files");
  }

  @Test
  void eachLimitIsReachedAndThenRefused() throws IOException {
    assertLimit(
        Samples.MAX_ROWS,
        n -> repeat(n, i -> sent("a" + i, i)),
        "more than 20000 agents and peers");
    assertLimit(
        Exposition.MAX_LABELS,
        n -> "agent_tx_bytes_total{" + repeat(n, i -> "l" + i + "=\"\",") + "} 1",
        "more than 64 labels");
  }

  private static void assertLimit(int limit, IntFunction<String> ofSize, String problem)
      throws IOException {
    assertThat(read(ofSize.apply(limit))).isNotNull();
    assertThatIOException()
        .isThrownBy(() -> read(ofSize.apply(limit + 1)))
        .withMessageContaining(problem);
  }

  private static String repeat(int count, IntFunction<String> part) {
    return IntStream.range(0, count).mapToObj(part).collect(joining());
  }
}
