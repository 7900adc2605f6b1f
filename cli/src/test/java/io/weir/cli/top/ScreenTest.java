package io.weir.cli.top;

import static io.weir.cli.fleet.Texts.sent;
import static io.weir.cli.top.Frames.frame;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.cli.fleet.EndpointState;
import io.weir.cli.fleet.Texts;
import io.weir.testing.Project;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.IntStream;
import org.jline.utils.AttributedString;
import org.junit.jupiter.api.Test;

class ScreenTest {
  private final Screen screen = new Screen(/* unicode= */ true);

  @Test
  void everyColumnFitsEightyByTwentyFour() throws IOException {
    String after = Files.readString(Project.capture("prometheus-workload").resolve("scrape.txt"));
    String before = after.replaceAll("(?m)^(?!agent_errors)(.*)} \\d+$", "$1} 0");

    List<String> lines = text(frame(before, after), 80, 24);

    assertThat(lines)
        .hasSize(24)
        .endsWith("q quit  a agents  f findings  t transfers  m matrix  p peers");
    assertThat(lines.subList(0, 4))
        .containsExactly(
            "weir top  http://node-7:9090/metrics             1 agent  385 MiB/s  1.50k req/s",
            "No tap: stuck transfers are unseen (f)",
            "AGENT/PEER                    TREND THROUGHPUT REQ/S     P50     P99  ERRS  LOSS",
            "f1ff7a3c-304b~a07f83d2f947        \u2587  385 MiB/s 1.50k 15.6 us 2.03 ms    80     0");
  }

  @Test
  void sparklineRisesFromZeroToThePeakWithBlanksForNoTraffic() throws IOException {
    Frame frame = frame(sent("a", 0), sent("a", 1), sent("a", 1), sent("a", 31), sent("a", 91));

    assertThat(text(frame, 80, 24).get(3)).contains(" \u2581 \u2584\u2587 ");
    assertThat(new Screen(/* unicode= */ false).lines(frame, 80, 24).get(3).toString())
        .contains(" _ =# ");
  }

  @Test
  void meanReplacesThePercentilesWhereThereAreNoHistograms() throws IOException {
    assertThat(text(frame(sent("a", 1)), 80, 24).get(2)).contains("MEAN").doesNotContain("P99");
  }

  @Test
  void lostEndpointKeepsTheLastRowsAndSaysWhy() throws IOException {
    EndpointState source = Texts.lost(Texts.source(Texts.URL, sent("a", 1)), "HTTP 503", 12);
    Frame lost = Frame.of(List.of(source), Texts.THRESHOLDS);

    List<String> lines = text(lost, 80, 24);

    assertThat(lines.get(0)).doesNotContain("req/s");
    assertThat(lines.get(1)).isEqualTo("No data for 12 s: HTTP 503");
    assertThat(lines.get(3)).startsWith("a ").contains("no data");
  }

  @Test
  void scrollingStopsAtBothEnds() throws IOException {
    Frame frame = frame(IntStream.range(0, 50).mapToObj(i -> sent("a" + i, i)).collect(joining()));
    screen.press("k");
    assertThat(text(frame, 80, 24).get(23)).endsWith("rows 1-20 of 50");

    screen.press(" ");
    assertThat(text(frame, 80, 24).get(3)).startsWith("a29 ");

    screen.press(" ");
    assertThat(text(frame, 80, 24).get(23)).endsWith("rows 31-50 of 50");
    assertThat(text(frame, 40, 24).get(23)).endsWith("rows 31-50 of 50");
  }

  @Test
  void peersCanBeHidden() throws IOException {
    Frame frame = frame("agent_peer_in_flight{agent_name=\"a\",peer=\"far\"} 1");
    assertThat(text(frame, 80, 24).get(4)).startsWith("  far");

    screen.press("p");

    assertThat(text(frame, 80, 24).get(4)).isEmpty();
  }

  @Test
  void namesShowEscapesAsText() throws IOException {
    String text = sent("a\033[2J\u009b\u202e\\nb", 1) + "weir_exporter_up{exporter=\"\007\"} 1";

    assertThat(text(frame(text), 200, 24).get(3)).startsWith("a\\u001b[2J\\u009b\\u202e\\nb ");
    assertThat(text(frame(text), 200, 24).get(1)).endsWith(", \\u0007 up");
  }

  @Test
  void wideCharactersKeepTheColumnsInLineAtEveryWidth() throws IOException {
    Frame frame = frame(sent("\u9884\u586b\u5145".repeat(12), 2) + sent("x".repeat(70), 1));

    for (int width = 40; width <= 200; width++) {
      assertThat(screen.lines(frame, width, 24).subList(2, 5))
          .extracting(AttributedString::columnLength)
          .containsOnly(width);
    }
  }

  private List<String> text(Frame frame, int width, int height) {
    return screen.lines(frame, width, height).stream().map(AttributedString::toString).toList();
  }
}
