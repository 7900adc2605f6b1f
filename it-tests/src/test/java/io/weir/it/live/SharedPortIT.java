package io.weir.it.live;

import static io.weir.it.live.Live.assertEqualsOwnCount;
import static io.weir.it.live.Live.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.weir.spi.Metrics;
import io.weir.testing.Child;
import io.weir.testing.NixlFleet;
import io.weir.testing.Ports;
import io.weir.testing.Project;
import io.weir.testing.PrometheusServer;
import io.weir.testing.Scrape;
import io.weir.testing.Weir;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A Java rank and live NIXL ranks hand one {@code prometheus_mp} port to each other. */
class SharedPortIT {
  private static final String BUCKETS = "agent_xfer_time_us_bucket{agent_name='demo'}";

  @TempDir Path stores;
  private int port;

  @Test
  void everyOwnerServesTheSameSeries(@TempDir Path two, @TempDir Path three) throws Exception {
    port = Ports.free();
    Map<String, String> variables =
        Map.of(
            "NIXL_TELEMETRY_ENABLE", "y",
            "NIXL_TELEMETRY_EXPORTER", "prometheus_mp",
            "NIXL_TELEMETRY_MULTIPROC_DIR", stores.toString(),
            "NIXL_TELEMETRY_MP_STALE_TTL", "3600",
            "NIXL_TELEMETRY_PROMETHEUS_LOCAL", "y",
            "NIXL_TELEMETRY_PROMETHEUS_PORT", "" + port);
    ProcessBuilder java =
        Weir.command("demo", "--exporter=prometheus_mp", "--transfers=100", "--linger=inf");
    java.environment().putAll(variables);

    try (var prometheus2 = PrometheusServer.startVersion2(two, relabelling());
        var prometheus3 = PrometheusServer.scraping(three, port);
        // The first agent, prefill-0, gets the port.
        var fleet = NixlFleet.start(variables, "--prefills=1", "--decodes=1", "--rate=0");
        Child demo = Child.start(java)) {
      NixlFleet.Agent decode = fleet.tell("burst decode-0 100", "drain").agent("decode-0");
      demo.awaitOutput("Still exporting");
      eventually()
          .untilAsserted(
              () -> {
                assertEqualsOwnCount(served(), decode);
                assertThat(served().sum("agent_xfer_time_us_count", "agent_name", "demo"))
                    .isEqualTo(100);
              });
      Scrape byNixl = served();
      List<String> nixlsFamilies = families();
      assertThat(byNixl.samples()).hasSize(3 * 69);
      awaitScrapes(prometheus2, prometheus3);

      // With the decode frozen, only the Java rank can take over.
      fleet.tell("pause decode-0", "kill prefill-0");
      eventually().untilAsserted(() -> assertThat(served().samples()).isEqualTo(byNixl.samples()));
      assertThat(families()).containsExactlyElementsOf(nixlsFamilies);
      awaitScrapes(prometheus2, prometheus3);
      for (PrometheusServer prometheus : List.of(prometheus2, prometheus3)) {
        assertThat(prometheus.query("count(last_over_time(" + BUCKETS + "[1h]))").value(""))
            .as("series of one histogram, whoever spelled its bounds")
            .isEqualTo(19);
      }

      // NIXL's ranks try for the port only while they have traffic.
      demo.process().destroyForcibly().waitFor();
      fleet.tell("resume decode-0", "storage decode-0 20");
      eventually().until(() -> served().sum(Metrics.TX_BYTES.name(), "agent_name", "decode-0") > 0);
      NixlFleet.Agent later = fleet.tell("drain").agent("decode-0");
      eventually().untilAsserted(() -> assertEqualsOwnCount(served(), later));
      assertThat(ofDemo(served()).samples()).hasSize(69).isEqualTo(ofDemo(byNixl).samples());
    }
  }

  /** Returns a configuration with the rules that the manual gives for Prometheus 2. */
  private String relabelling() throws IOException {
    String page = Files.readString(Project.file("docs/nixl-exporters.md"));
    int start = page.indexOf("metric_relabel_configs:");
    String rules = page.substring(start, page.indexOf("```", start));
    return """
    global: {scrape_interval: 1s}
    scrape_configs:
    - job_name: weir
      static_configs: [{targets: ['127.0.0.1:%d']}]
    %s"""
        .formatted(port, rules.indent(2));
  }

  private static void awaitScrapes(PrometheusServer... servers) throws IOException {
    long now = Instant.now().toEpochMilli();
    for (PrometheusServer server : servers) {
      server.await("timestamp(" + BUCKETS + ") * 1000 > " + now, times -> !times.isEmpty());
    }
  }

  private Scrape served() throws IOException {
    return Scrape.fetch(port).filter(series -> !series.name().startsWith("exposer_"));
  }

  private List<String> families() throws IOException {
    var connection = URI.create("http://127.0.0.1:" + port + "/metrics").toURL().openConnection();
    connection.setRequestProperty("Connection", "close");
    try (InputStream in = connection.getInputStream()) {
      return new String(in.readAllBytes(), UTF_8)
          .lines()
          .filter(line -> line.startsWith("# TYPE ") && !line.contains("exposer_"))
          .sorted()
          .toList();
    }
  }

  private static Scrape ofDemo(Scrape all) {
    return all.filter(series -> series.labels().get("agent_name").orElse("").equals("demo"));
  }
}
