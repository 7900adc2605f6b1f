package io.weir.cli.top;

import static io.weir.cli.top.Texts.SECOND;
import static io.weir.cli.top.Texts.frame;
import static io.weir.cli.top.Texts.read;
import static io.weir.cli.top.Texts.sent;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.cli.top.Counts.Figure;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class HistoryTest {
  private final History history = new History();

  @Test
  void rateIsTheIncreaseOverTheTimeThatReallyPassed() throws IOException {
    assertThat(history.add(read(sent("a", 1000)), 5 * SECOND).get(0).bytesPerSecond()).isNaN();
    assertThat(history.add(read(sent("a", 9000)), 9 * SECOND).get(0).bytesPerSecond())
        .isEqualTo(2000);
  }

  @Test
  void resetOfOneCounterRestartsThemAll() throws IOException {
    String before = sent("a", 100) + "agent_tx_requests_num_total{agent_name=\"a\"} 50\n";
    String after = sent("a", 300) + "agent_tx_requests_num_total{agent_name=\"a\"} 2\n";

    Row row = frame(before, after).rows().get(0);

    assertThat(row.bytesPerSecond()).isEqualTo(300);
    assertThat(row.series().perSecond(Figure.TRANSFERS)).isEqualTo(2);
  }

  @Test
  void agentThatComesBackShowsNoFalseJump() throws IOException {
    Row row = frame(sent("a", 100), "", sent("a", 1_000_000)).rows().get(0);

    assertThat(row.bytesPerSecond()).isNaN();
  }

  @Test
  void newPeerOfAKnownAgentCountsFromZero() throws IOException {
    Frame frame = frame(sent("a", 0), sent("a", 0) + peers("a", 70, 0));

    assertThat(frame.rows().get(1).bytesPerSecond()).isEqualTo(70);
  }

  @Test
  void busiestComesFirstAndKeepsItsPeers() throws IOException {
    String before = sent("big", 9000) + sent("busy", 0) + sent("idle", 0) + peers("busy", 50, 0);
    String after = sent("big", 9000) + sent("busy", 30) + sent("idle", 0) + peers("busy", 60, 20);

    assertThat(frame(before, after).rows())
        .extracting(Row::name)
        .containsExactly("busy", "second", "first", "big", "idle");
  }

  @Test
  void namesakesGetOnlyTheLabelsInWhichTheyDiffer() throws IOException {
    String text =
        """
        agent_tx_bytes_total{agent_name="a",hostname="h",pid="1"} 3
        agent_tx_bytes_total{agent_name="a",hostname="h",pid="2"} 2
        agent_tx_bytes_total{agent_name="b",hostname="h",pid="3"} 1
        agent_peer_in_flight{agent_name="b",hostname="h",pid="3",peer="p",backend="tcp"} 0
        agent_peer_in_flight{agent_name="b",hostname="h",pid="3",peer="p",backend="ucx"} 0
        agent_tx_bytes_total 0
        """;

    assertThat(frame(text).rows())
        .extracting(Row::name)
        .containsExactly("a pid=1", "a pid=2", "b", "p backend=tcp", "p backend=ucx", "(unnamed)");
  }

  @Test
  void livePercentilesForgetWhatLeftTheWindow() throws IOException {
    history.add(read(latencies(0, 0)), 0);
    List<Series> rows = history.add(read(latencies(0, 1000)), SECOND);
    for (int i = 1; i < History.WINDOW; i++) {
      rows = history.add(read(latencies(i, 1000)), (i + 1) * SECOND);
    }
    assertThat(rows.get(0).recent().quantileMicros(0.5)).isGreaterThan(10);

    rows = history.add(read(latencies(History.WINDOW, 1000)), 99 * SECOND);

    assertThat(rows.get(0).recent().quantileMicros(0.5)).isEqualTo(5);
    assertThat(rows.get(0).total().quantileMicros(0.5)).isGreaterThan(10);
  }

  @Test
  void restartWithOtherBucketsUsesTheNewOnes() throws IOException {
    String other = latencies(4, 0).replace("\"10\"", "\"20\"");

    Row row = frame(latencies(0, 0), latencies(0, 9), other).rows().get(0);

    assertThat(row.recent().quantileMicros(0.5)).isEqualTo(10);
  }

  @Test
  void memoryOfARowIsBounded() throws IOException {
    List<Series> rows = List.of();
    for (int i = 0; i < 200; i++) {
      rows = history.add(read(sent("a", i)), i * SECOND);
    }

    assertThat(rows.get(0).throughputs()).hasSize(History.LENGTH);
    assertThat(rows.get(0).intervals()).hasSize(History.WINDOW);
  }

  private static String peers(String agent, int first, int second) {
    String sample = "agent_peer_bytes_total{agent_name=\"" + agent + "\",peer=\"";
    return sample + "first\"} " + first + "\n" + sample + "second\"} " + second + "\n";
  }

  private static String latencies(int fast, int slow) {
    return """
    agent_xfer_time_us_bucket{le="10"} %d
    agent_xfer_time_us_bucket{le="1000"} %d
    agent_xfer_time_us_bucket{le="+Inf"} %d
    """
        .formatted(fast, fast + slow, fast + slow);
  }
}
