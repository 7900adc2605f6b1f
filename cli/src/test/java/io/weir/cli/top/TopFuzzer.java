package io.weir.cli.top;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.cli.doctor.DoctorOutput;
import io.weir.cli.fleet.EndpointState;
import io.weir.cli.fleet.FakeEndpoint;
import io.weir.cli.fleet.Texts;
import io.weir.spi.SettingException;
import io.weir.spi.Text;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jline.utils.AttributedString;

/** A Jazzer target: any bytes, as an address or as answers, are refused or shown harmlessly. */
public final class TopFuzzer {
  private TopFuzzer() {}

  /** Returns inputs to start from. */
  public static List<byte[]> samples() {
    String answer =
        """
        agent_tx_bytes_total{agent_name="a\\n\u4e16",hostname="h"} 1.5E3
        agent_tx_requests_num_total{agent_name="a"} 3 1700000000000
        agent_xfer_time_us_bucket{agent_name="a",le="10.0"} 1
        agent_xfer_time_us_bucket{agent_name="a",le="+Inf"} 3
        agent_peer_bytes_total{agent_name="a",backend="tcp",peer="p",direction="tx"} 7
        agent_peer_in_flight{agent_name="a",backend="ucx",peer="p"} 1
        agent_peer_longest_wait_micros{agent_name="a",backend="ucx",peer="p"} 20000000
        agent_peer_unpolled_micros{agent_name="a",backend="ucx",peer="p"} 1
        agent_peer_poll_gap_micros_total{agent_name="a",backend="ucx",peer="p"} 9
        agent_peer_failures_total{agent_name="a",backend="ucx",peer="p",cause="timeout"} 3
        agent_peer_errors_total{agent_name="a",backend="ucx",peer="p"} 3
        agent_peer_transport_info{agent_name="a",backend="ucx",peer="p",transports="tcp/lo"} 1
        agent_tx_bytes{agent_name="p",category="c"} 3
        agent_state{agent_name="p",state="stopped"} 1
        agent_info{agent_name="p",pid="7",title="t"} 1
        weir_collector_ring_full_total{agent_name="a"} 1
        weir_collector_files{state="active"} 1
        weir_exporter_up{exporter="otlp"} 0
        """;
    return Stream.of(answer + "\f" + answer.replace("} ", "} 1"), "https://[::1]:9090/a?b#c", "80")
        .map(text -> text.getBytes(UTF_8))
        .toList();
  }

  /** A form feed separates one answer from the next. */
  public static void fuzzerTestOneInput(byte[] input) {
    try {
      assertThat(Texts.url(new String(input, UTF_8)).getProtocol()).isIn("http", "https");
    } catch (SettingException refused) {
      assertThat(refused).hasMessageEndingWith(".");
    }
    var endpoint = new FakeEndpoint();
    int start = 0;
    for (int end = 0; end <= input.length; end++) {
      if (end == input.length || input[end] == '\f') {
        try {
          EndpointState source = endpoint.answer(Arrays.copyOfRange(input, start, end), end);
          check(Frames.of(source), 1 + end % 200, 1 + end % 31);
        } catch (IOException refused) {
          assertPrintable(refused.getMessage());
        }
        start = end + 1;
      }
    }
  }

  static void check(Frame frame, int width, int height) {
    PlainTable.lines(frame).forEach(TopFuzzer::assertPrintable);
    DoctorOutput.sentences(frame.sources()).forEach(TopFuzzer::assertPrintable);
    DoctorOutput.json(frame.findings()).lines().forEach(TopFuzzer::assertPrintable);
    var screen = new Screen(/* unicode= */ true);
    for (String key : List.of("a", "f", "t", "m", "m")) {
      screen.press(key);
      List<AttributedString> lines = screen.lines(frame, width, height);
      assertThat(lines).hasSize(height);
      for (AttributedString line : lines) {
        assertPrintable(line.toString());
        assertThat(line.columnLength()).isLessThanOrEqualTo(width);
      }
    }
    assertThat(frame.rows()).noneMatch(row -> row.bytesPerSecond() < 0);
  }

  private static void assertPrintable(String line) {
    assertThat(line).isEqualTo(Text.printable(line));
  }
}
