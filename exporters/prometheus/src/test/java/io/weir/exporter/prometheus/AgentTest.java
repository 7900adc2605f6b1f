package io.weir.exporter.prometheus;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.sun.management.UnixOperatingSystemMXBean;
import io.weir.core.Configuration;
import io.weir.core.ExporterStatus;
import io.weir.core.Telemetry;
import io.weir.spi.Direction;
import io.weir.spi.ErrorStatus;
import io.weir.spi.Metrics;
import io.weir.testing.Logs;
import io.weir.testing.Ports;
import io.weir.testing.Project;
import io.weir.testing.Scrape;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The exporter behind a real {@link Telemetry}. */
class AgentTest {
  @Test
  void newAgentServesWhatNixlServes() throws Exception {
    String nixl = Files.readString(Project.capture("prometheus-start").resolve("scrape.txt"));
    Scrape expected = Scrape.parse(nixl).filter(series -> !series.name().startsWith("exposer_"));
    String name = expected.labelValues("agent_name").iterator().next();

    try (Telemetry agent = agent(name, 0).set("hostname", "vm").start()) {
      String text = Reply.get(port(agent)).text();
      Reply openMetrics = Reply.get(port(agent), "Accept: application/openmetrics-text");

      assertThat(Scrape.parse(text).only(Metrics.nixl()).samples())
          .hasSize(69)
          .isEqualTo(expected.samples());
      assertThat(text.lines())
          .containsAll(nixl.lines().filter(line -> line.startsWith("# TYPE agent_")).toList());
      assertThat(Fixtures.parseStrictly(openMetrics.body)).containsAllEntriesOf(expected.samples());
    }
  }

  @Test
  void firstErrorShowsAsAnIncrease() throws IOException {
    try (Telemetry agent = agent(Fixtures.AWKWARD_NAME, 0).start()) {
      Scrape before = Scrape.fetch(port(agent));
      agent.error(ErrorStatus.BACKEND);
      Scrape after = Scrape.fetch(port(agent));

      assertThat(before.values("agent_errors_total")).hasSize(12).containsOnly(0.0);
      assertThat(after.value("agent_errors_total", "status", "backend")).isEqualTo(1);
      assertThat(after.labelValues("agent_name")).containsExactly(Fixtures.AWKWARD_NAME);
    }
  }

  @Test
  void twoAgentsOfOneNameStayApartAndOneOutlivesTheOther() throws IOException {
    Telemetry first = agent("twin", 0).start();
    try (Telemetry second = agent("twin", port(first)).start()) {
      first.transfer(Direction.TX, 1, 0, 0);
      second.transfer(Direction.TX, 20, 0, 0);
      assertThat(Scrape.fetch(port(second)).values("agent_tx_bytes_total")).containsOnly(1.0, 20.0);

      first.close();
      second.transfer(Direction.TX, 300, 0, 0);

      assertThat(Scrape.fetch(port(second)).value("agent_tx_bytes_total")).isEqualTo(320);
    }
  }

  @Test
  void hundredRestartsOnOnePortLeakNothing() throws IOException {
    int port;
    try (Telemetry warmUp = agent("warm-up", 0).start()) {
      port = port(warmUp);
      Reply.get(port);
    }
    long descriptors = descriptors();

    for (int i = 1; i <= 100; i++) {
      try (Telemetry agent = agent("again", port).set("strict", "yes").start()) {
        agent.transfer(Direction.RX, i, 0, 0);
        assertThat(Scrape.parse(Reply.get(port).text()).value("agent_rx_bytes_total")).isEqualTo(i);
      }
    }

    new ServerSocket(port, 1, InetAddress.getLoopbackAddress()).close();
    await()
        .atMost(Duration.ofMinutes(1))
        .untilAsserted(
            () -> {
              assertThat(Thread.getAllStackTraces().keySet())
                  .noneMatch(thread -> thread.getName().contains("prometheus"));
              assertThat(descriptors()).isLessThan(descriptors + 10);
            });
  }

  @ParameterizedTest
  @CsvSource({
    "prometheus.token.file, s3cret, names no file",
    "prometheus.tokn.file, s3cret, Did you mean prometheus.token.file?",
    "prometheus.token, s3cret, is not a setting",
    "prometheus.tls.cert, /, needs both",
    "prometheus.tls.crt, /, Did you mean prometheus.tls.cert?",
    "prometheus.local, yse, yes or no",
    "prometheus.adress, 127.0.0.1, Did you mean prometheus.address?",
    "prometheus.address, 192.0.2.1, no interface"
  })
  void badGuardLeavesNoEndpointEvenWhenNotStrict(String name, String value, String cause)
      throws IOException {
    int port = Ports.free();
    try (Logs logs = Logs.capture();
        Telemetry agent = agent("guarded", port).set(name, value).start()) {
      agent.transfer(Direction.TX, 7, 0, 0);

      assertThat(status(agent).state()).isEqualTo(ExporterStatus.State.FAILED);
      assertThat(status(agent).lastError().orElseThrow()).contains(cause);
      assertThatThrownBy(() -> Reply.get(port)).isInstanceOf(ConnectException.class);
      assertThat(agent.snapshot().sum(Metrics.TX_BYTES)).isEqualTo(7);
      assertThat(List.of(logs.messages(), agent.status().problems()).toString())
          .doesNotContain("s3cret");
    }
  }

  static Telemetry.Builder agent(String name, int port) {
    return Telemetry.builder(name)
        .configuration(Configuration.of(Map.of("NIXL_TELEMETRY_PROMETHEUS_LOCAL", "y")))
        .set("exporter", "prometheus")
        .set("start.timeout", "2m")
        .set("close.timeout", "2m")
        .set("prometheus.port", Integer.toString(port));
  }

  static ExporterStatus status(Telemetry agent) {
    return agent.status().exporter("prometheus").orElseThrow();
  }

  private static int port(Telemetry agent) {
    return status(agent).endpoint().orElseThrow().getPort();
  }

  private static long descriptors() {
    return ((UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean())
        .getOpenFileDescriptorCount();
  }
}
