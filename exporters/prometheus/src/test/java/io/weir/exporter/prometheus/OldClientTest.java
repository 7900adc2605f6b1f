package io.weir.exporter.prometheus;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.prometheus.metrics.expositionformats.OpenMetricsTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.weir.spi.Descriptor;
import io.weir.spi.Descriptor.Kind;
import io.weir.spi.Exporter;
import io.weir.spi.Snapshot;
import io.weir.spi.Unit;
import io.weir.testing.Child;
import io.weir.testing.Project;
import io.weir.testing.Scrape;
import io.weir.testkit.FakeAgent;
import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A host's dependency management may replace our Prometheus client with 1.3.10. */
class OldClientTest {
  @ParameterizedTest
  @ValueSource(strings = {"registry", "endpoint"})
  void twoTimeGaugesAreRenamedAndARefusedNameCostsOnlyItsFamily(String way) throws Exception {
    ProcessBuilder command = Child.java(List.of(), Host.class, way);
    int at = command.command().indexOf("-cp") + 1;
    String others =
        Arrays.stream(command.command().get(at).split(File.pathSeparator))
            .filter(entry -> !entry.contains("prometheus-metrics-"))
            .collect(Collectors.joining(File.pathSeparator));
    String old = Project.file("exporters/prometheus/target/old-client") + "/*";
    command.command().set(at, old + File.pathSeparator + others);

    try (Child host = Child.start(command)) {
      assertThat(host.awaitExit()).as(host.err()).isZero();

      assertThat(Fixtures.parseStrictly(host.out().getBytes(UTF_8)))
          .isEqualTo(Scrape.parse(host.out()).samples());
      Snapshot expected = Fixtures.busyAgent().snapshot();
      if (way.equals("registry")) {
        assertThat(host.err()).containsOnlyOnce("refuses own_info");
      } else {
        expected = agent().snapshot(); // The endpoint writes its text without the client.
      }
      assertThat(host.out()).contains("agent_xfer_time_last{", "agent_xfer_post_time_last{");
      assertThat(Scrape.parse(host.out().replace("_time_last{", "_time{")).samples())
          .isEqualTo(Scrape.of(expected).samples());
    }
  }

  private static FakeAgent agent() {
    return Fixtures.busyAgent()
        .add(Descriptor.of(Kind.GAUGE, "own_info", Unit.NONE, "Refused."), 1);
  }

  static final class Host {
    public static void main(String[] arguments) throws IOException {
      FakeAgent agent = agent();
      if (arguments[0].equals("registry")) {
        var registry = new PrometheusRegistry();
        registry.register(PrometheusCollector.of(agent));
        OpenMetricsTextFormatWriter.create().write(System.out, registry.scrape());
      } else {
        try (Exporter serving = Fixtures.serve(agent)) {
          // This class path lacks the protobuf writer, so the second choice applies.
          String accept =
              "Accept: application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily,"
                  + "application/openmetrics-text;q=0.5";
          System.out.write(Reply.get(Fixtures.port(serving), accept).body);
        }
      }
      System.out.flush();
    }
  }
}
