package io.weir.cli.demo;

import static io.weir.cli.Run.weir;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.cli.Run;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DemoTest {
  private static Run demo(String... options) {
    Stream<String> usual = Stream.of("demo", "--port", "0", "--transfers", "100");
    return weir(Stream.concat(usual, Stream.of(options)).toArray(String[]::new));
  }

  @ParameterizedTest
  @CsvSource({"0, 0", "1, 1", "'1,001', '1,001'", "2_000, '2,000'"})
  void movesExactlyTheTransfersAskedFor(String typed, String shown) {
    Run run = demo("--transfers", typed);

    assertThat(run.code()).as(run.err()).isZero();
    assertThat(run.out())
        .contains(" in " + shown + " transfers ", "Exact: ")
        .doesNotContain("NaN", "Infinity");
  }

  @Test
  void showsFourPeersAndMarksOneAsSlowest() {
    // About 25 slow reads, since one looks fast if its sender was preempted before it began.
    Run run = demo("--transfers", "20000");

    assertThat(run.out().lines().filter(line -> line.startsWith("decode-"))).hasSize(4);
    assertThat(run.out()).containsOnlyOnce("<- slowest");
    // Its reads wait 3 ms, which is in the bucket that starts at 2.5 ms.
    assertThat(run.out()).containsPattern("decode-2 .*iB +[\\d.]+ m?s ");
  }

  @Test
  void withoutAnEndpointItChecksTheCountsAndGivesNoUrl() {
    Run run = demo("--exporter", "nop");

    assertThat(run.code()).isZero();
    assertThat(run.out()).contains("Exact: ");
    assertThat(run.err()).doesNotContain("http://");
  }

  @Test
  void settingsThatHideSeriesAreNotTakenForLoss() {
    Run run = demo("--set", "enabled.metrics=agent_tx_*", "--set", "peer.limit=0");

    assertThat(run.code()).as(run.err()).isZero();
    assertThat(run.out()).containsPattern("agent_rx_bytes_total .* not in enabled.metrics");
    assertThat(run.out()).contains("other ", "Exact: ").doesNotContain("decode-");
  }

  @Test
  void peersStayInTheReportWhenTheirSeriesRetireAtOnce() {
    assertThat(demo("--set", "peer.grace=0", "--set", "peer.ttl=0").out()).contains("decode-2");
  }

  @Test
  void takenPortFailsBeforeAnyTraffic() throws IOException {
    try (var taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      Run run = demo("--port", Integer.toString(taken.getLocalPort()));

      assertThat(run.code()).isEqualTo(1);
      assertThat(run.out()).isEmpty();
      assertThat(run.err()).hasLineCount(1).contains(Integer.toString(taken.getLocalPort()));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "--transfers, -1, in --transfers",
    "--transfers, '1,5', in --transfers",
    "--transfers, 99999999999999999999, from 0 to 2147483647",
    "--linger, soon, in --linger",
    "--port, 65536, in --port",
    "--exporter, promethus, Did you mean prometheus?",
    "--set, peer.tll=1s, Did you mean peer.ttl?",
    "--set, run.interval=0, at least 1ms",
  })
  void mistakeExitsWithTwoAndNamesTheCause(String option, String value, String cause) {
    Run run = demo(option + "=" + value);

    assertThat(run.code()).as(run.err()).isEqualTo(2);
    assertThat(run.out()).isEmpty();
    assertThat(run.err()).startsWith("weir: ").contains(cause).doesNotContain("Exception");
  }

  @ParameterizedTest
  @CsvSource({
    "--set, dog.licence=hunter2",
    "--set, hostnmae=hunter2",
    "--set, dog.licence:hunter2",
    "--set, dog.licence hunter2==",
    "--set, =hunter2",
    "--transfers, --licence=hunter2"
  })
  void valueOfAnUnknownNameIsInNoMessageOrStackTrace(String option, String value) {
    Run run = demo("--verbose", option, value);

    assertThat(run.code()).isEqualTo(2);
    assertThat(run.err()).contains(option, "\tat ").doesNotContain("hunter2");
  }
}
