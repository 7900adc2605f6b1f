package io.weir.cli.top;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.cli.fleet.EndpointState;
import io.weir.cli.fleet.Texts;
import io.weir.spi.Cause;
import io.weir.testing.Sketch;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A fleet in trouble, in 80 columns of plain ASCII. */
class ViewsTest {
  private final Screen screen = new Screen(/* unicode= */ false);

  @Test
  void findingComesFirstAndThenTheRowsThatItTouches() throws IOException {
    assertThat(text(Frames.of(Texts.source(Texts.URL, stuck())), "a"))
        .isEqualTo(
            """
            weir top  http://node-7:9090/metrics              4 agents  105 MiB/s  105 req/s
            STUCK          prefill-0 (node-3, pid 4711) is stopped. 268 transfers from 2
                           agents wait on it, the oldest for 28.0 s (cmpl-9f2c).
            AGENT/PEER       THROUGHPUT REQ/S FAIL/S  OPEN  LONGEST     P50     P99 POLL GAP
            decode-1         55.0 MiB/s    55      -    68   12.0 s       -       -  4.82 ms
              prefill-0           0 B/s     0      0    68   12.0 s       -       -        -
              prefill-1      50.0 MiB/s    50      0     0        - 7.19 ms 7.51 ms  5.00 ms
              (storage)      5.00 MiB/s     5      0     0        - 3.92 ms 4.09 ms  3.00 ms
            decode-0         50.0 MiB/s    50      -   200   28.0 s       -       -  5.00 ms
              prefill-0           0 B/s     0      0   200   28.0 s       -       -        -
              prefill-1      50.0 MiB/s    50      0     0        - 7.19 ms 7.51 ms  5.00 ms
            prefill-0           stopped     0      -     -        -       -       -        -
            prefill-1             0 B/s     0      -     -        -       -       -        -
            """);
  }

  @Test
  void transfersAreOpenThenFailedThenSlowest() throws IOException {
    Sketch fleet = stuck();
    fleet
        .link("decode-0", "prefill-1")
        .lists(it -> it.done(20_000, 1))
        .lists(it -> it.done(900_000, 1).id("slow"));
    fleet
        .link("decode-1", "decode-1")
        .lists(it -> it.failed(1_000, 1, Cause.BACKEND).id("\033[2J"));

    assertThat(text(Frames.of(Texts.source(Texts.URL, fleet)), "t"))
        .endsWith(
            """
            STATE      TIME      SIZE AGENT     DIR PEER      CAUSE AND ID
            open     28.0 s   128 KiB decode-0  rx  prefill-0 cmpl-9f2c
            open     12.0 s   128 KiB decode-1  rx  prefill-0 cmpl-9f2c
            failed  1.00 ms   128 KiB decode-1  rx  (storage) backend \\u001b[2J
            done     900 ms   128 KiB decode-0  rx  prefill-1 slow
            done    20.0 ms   128 KiB decode-0  rx  prefill-1
            """);
  }

  @Test
  void smallMatrixHasNamesAndValues() throws IOException {
    Frame frame = Frames.of(Texts.source(Texts.URL, stuck()));

    assertThat(text(frame, "m"))
        .endsWith(
            """
            Time, median 7.00 ms:  . usual  + 2x  * 4x  # 8x worse  X failures
            AGENT    (storage)       prefill-0       prefill-1
            decode-0                 # 28.0 s        . 7.00 ms
            decode-1 . 4.00 ms       # 12.0 s        . 7.00 ms
            """);
    assertThat(text(frame, "m")).contains("# 0 B/s         . 50.0 MiB/s");
  }

  @Test
  void badPeerOfManyIsAStripeThatTheLegendNames() throws IOException {
    Sketch fleet = Sketch.healthy(100, 3);
    fleet.to("prefill-99").forEach(link -> link.takes(200, 5));

    List<String> lines = text(Frames.of(Texts.source(Texts.URL, fleet)), "m").lines().toList();

    assertThat(lines).contains("71 of 100 peers. Darkest: 71 prefill-99");
    assertThat(lines.subList(lines.size() - 3, lines.size()))
        .allMatch(line -> line.matches("decode-\\d \\.{70}#"));
  }

  @Test
  void manyFindingsLeaveRoomForTheRowsAndAllHaveAViewOfTheirOwn() throws IOException {
    Sketch fleet = Sketch.healthy(9, 1);
    fleet.agent("decode-0").links().forEach(link -> link.hangs(1, 20));
    fleet.link("decode-0", "well");

    assertThat(text(Frames.of(Texts.source(Texts.URL, fleet)), "a"))
        .contains("and 6 more; f shows all", "AGENT/PEER");
    screen.press("f");
    screen.press("G");
    assertThat(screen.lines(Frames.of(Texts.source(Texts.URL, fleet)), 80, 24).toString())
        .contains("prefill-8", "rotation");
  }

  @Test
  void uuidIsShownByItsHostTitleAndLabelsWithTheReadsThatItServed() throws IOException {
    String text =
        """
        agent_tx_bytes_total{PREFILL} 0
        agent_info{PREFILL,pid="4711",title="VLLM::Worker_TP1"} 1
        agent_peer_notifications_received_total{PREFILL,peer="decode-0",kind="message"} 12
        agent_peer_notifications_received_total{PREFILL,peer="decode-0",kind="heartbeat"} 99
        agent_peer_in_flight{agent_name="decode-0",peer="UUID"} 0
        """;
    String uuid = "f1ff7a3c-304b-4f17-bf75-a07f83d2f947";
    String labels = "agent_name=\"UUID\",hostname=\"node-3\",pod=\"p-0\",role=\"prefill\"";
    Frame frame = Frames.frame(text.replace("PREFILL", labels).replace("UUID", uuid));
    String name = "node-3:4711 VLLM::Worker_TP1 pod=p-0 role=prefill";

    assertThat(text(frame, "a"))
        .containsPattern("\n  node-3:4711.*Worker_TP1 ")
        .containsPattern("\nnode-3:4711 .*Worker_TP1 .* 12 ")
        .containsPattern("\n  decode-0 .* 12 ");
    assertThat(screen.lines(frame, 160, 24).toString()).contains(name);
    assertThat(PlainTable.lines(frame))
        .anyMatch(line -> line.endsWith("  SERVED"))
        .anyMatch(line -> line.startsWith("  " + name + " (" + uuid + ")  "))
        .anyMatch(line -> line.startsWith(name + " (" + uuid + ")  ") && line.endsWith(" 12"))
        .anyMatch(line -> line.matches("  decode-0 .* 12"));
  }

  @Test
  void everyNoteIsShown() throws IOException {
    Frame frame = Frames.frame(Texts.sent("a", 1) + "weir_engine_up{engine=\"vllm@h:1\"} 0");

    assertThat(text(frame, "f")).contains("a runs without the tap", "engine vllm@h:1");
    assertThat(PlainTable.lines(frame)).filteredOn(line -> line.startsWith("NOTE ")).hasSize(2);
  }

  @Test
  void twinsAtTwoEndpointsStayApartAndALostEndpointIsCounted() throws IOException {
    String twin = Texts.sent("a", 1);
    EndpointState lost = Texts.lost(Texts.connecting("z"), "HTTP 503", 1);

    Frame frame =
        Frame.of(List.of(Texts.source("x", twin), Texts.source("y", twin), lost), Texts.THRESHOLDS);

    assertThat(text(frame, "a"))
        .contains(
            "2 of 3 endpoints", "\nUNREACHABLE    z cannot be read: HTTP 503.", "\na x ", "\na y ");
    assertThat(PlainTable.lines(frame))
        .containsSequence("", "UNREACHABLE    z cannot be read: HTTP 503.");
  }

  private static Sketch stuck() {
    Sketch fleet = Sketch.healthy(2, 2);
    fleet.agent("prefill-0").is("stopped");
    fleet.link("decode-0", "prefill-0").hangs(200, 28);
    fleet.link("decode-1", "prefill-0").hangs(68, 12);
    fleet.link("decode-1", "decode-1").takes(4, 3).done = 5;
    return fleet;
  }

  /** Returns the screen after a key, without its footer and blank lines. */
  private String text(Frame frame, String key) {
    screen.press(key);
    return screen.lines(frame, 80, 24).subList(0, 23).stream()
        .map(line -> line.toString().stripTrailing() + "\n")
        .filter(line -> !line.isBlank())
        .collect(joining());
  }
}
