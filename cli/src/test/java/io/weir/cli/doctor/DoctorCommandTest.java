package io.weir.cli.doctor;

import static io.weir.cli.doctor.DoctorOutput.findings;
import static io.weir.cli.doctor.DoctorOutput.sentences;
import static io.weir.cli.fleet.Texts.URL;
import static io.weir.cli.fleet.Texts.sent;
import static io.weir.cli.fleet.Texts.source;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.weir.cli.common.TerminalText;
import io.weir.cli.fleet.EndpointState;
import io.weir.cli.fleet.Texts;
import io.weir.cli.top.Frames;
import io.weir.spi.Finding;
import io.weir.testing.Sketch;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class DoctorCommandTest {
  private final Sketch fleet = Sketch.healthy(3, 10);

  @Test
  void healthyFleetHasNone() throws IOException {
    fleet.agent("idle");
    fleet.agent("replaced").is("ended");

    assertThat(sentences(List.of(source(URL, fleet))))
        .containsExactly(
            "No finding in 5 s, among 15 agents (1 ended) and 30 links at 1 endpoint. It saw 1500 transfers.");
    assertThat(Frames.table(source(URL, fleet)))
        .anyMatch(line -> line.matches("replaced +ended .*"));
  }

  @Test
  void partOfTheTapThatIsOffIsBlindAndFilesThatAreNotReadAreANote() throws IOException {
    String text =
        """
        agent_info{agent_name="a",pid="1",title=""} 1
        weir_tap_part_off{agent_name="a",part="ids"} 1
        weir_collector_files{state="waiting"} 2
        """;

    assertThat(sentences(List.of(source(URL, sent("a", 0) + text))))
        .anyMatch(line -> line.matches("BLIND {10}a .* cannot see its ids\\."))
        .filteredOn(line -> line.startsWith("NOTE"))
        .containsExactly("NOTE           " + URL + " reports: 2 waiting files.");
    assertThat(
            sentences(List.of(source(URL, sent("a", 0) + text + "weir_collector_unread_taps 2"))))
        .anyMatch(line -> line.contains("2 tap files that it cannot read"))
        .noneMatch(line -> line.startsWith("NOTE"));
  }

  @Test
  void allClearSaysWhenItRestsOnTooFewTransfers() {
    var quiet = new Sketch();
    quiet.link("decode-0", "prefill-0").done = 1;

    assertThat(sentences(List.of(source(URL, quiet))))
        .last()
        .asString()
        .endsWith("It saw 1 transfer, too few to judge speed or failures.");
  }

  @Test
  void everyTitleFitsTheMargin() {
    for (Finding.Kind kind : Finding.Kind.values()) {
      assertThat(TerminalText.titled(kind.title(), "")).startsWith(kind.title() + " ").hasSize(15);
    }
  }

  @Test
  void lostEndpointIsAFindingAndItsOldFiguresAreNone() throws IOException {
    fleet.to("prefill-0").forEach(link -> link.hangs(4, 28));
    EndpointState lost = Texts.lost(source("http://a/metrics", fleet), "HTTP 503", 3);

    assertThat(findings(List.of(lost, Texts.connecting("http://b/metrics"))))
        .extracting(finding -> finding.kind().label() + " " + finding.culprit())
        .containsExactly("unreachable http://a/metrics");
  }

  @Test
  void untappedNixlIsNeverCalledHealthy() throws IOException {
    List<String> lines = sentences(List.of(source(URL, sent("a", 1), sent("a", 2))));

    assertThat(lines.get(0)).contains("a runs without the tap", "stuck transfers", "weir run");
    assertThat(lines.get(1)).startsWith("No finding that can be seen");
  }

  @Test
  void jsonGivesAnyNameBackExactly() throws IOException {
    String name = "a\"\\\n\033[2J\u009b\u202e\u4e16";
    String wait = "agent_peer_longest_wait_micros{peer=\"" + Texts.escape(name) + "\"} 2e7";

    String json = DoctorOutput.json(findings(List.of(source(URL, wait))));

    JsonObject finding = JsonParser.parseString(json).getAsJsonArray().get(0).getAsJsonObject();
    assertThat(finding.keySet()).containsExactly("finding", "culprit", "message");
    assertThat(finding.get("culprit").getAsString()).isEqualTo(name);
    assertThat(json).doesNotContain("\033", "\u009b", "\u202e");
    assertThat(DoctorOutput.json(List.of())).isEqualTo("[]");
  }
}
