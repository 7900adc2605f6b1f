package io.weir.it.collect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.weir.spi.Metrics;
import io.weir.testing.Child;
import io.weir.testing.NixlAgent;
import io.weir.testing.Scrape;
import io.weir.testing.otlp.OtlpReceiver;
import io.weir.testing.otlp.OtlpReceiver.Protocol;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The heap that {@code deploy/} ships, against the default of {@code collect.agent.limit}. */
final class ShippedHeapIT {
  private static final int AGENTS = 2048;
  private static final int FAILED_EXPORTS = 4;
  private static final int BYTES = 4099;

  @Test
  void holdsTheDeltasOfEveryRingThroughAnOutage(@TempDir Path folder) throws Exception {
    List<NixlAgent> agents = new ArrayList<>();
    for (int i = 0; i < AGENTS; i++) {
      agents.add(NixlAgent.start(folder.resolve("rank-" + i), 64));
    }
    try (var receiver = OtlpReceiver.start(Protocol.HTTP)) {
      // This leaves a batch in doubt, which is kept beside the sum of all later deltas.
      receiver.fail(504, "");
      ProcessBuilder command =
          CollectIT.collect("--exporter", "prometheus,otlp", folder.toString());
      command.environment().putAll(receiver.environment());
      command.environment().put("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "delta");
      command.environment().put("OTEL_EXPORTER_OTLP_TIMEOUT", "2m");
      command.environment().put("OTEL_METRIC_EXPORT_INTERVAL", "500");
      command.environment().put("WEIR_JAVA_OPTS", "-Xmx128m -XX:+ExitOnOutOfMemoryError");

      try (Child collector = Child.start(command)) {
        int port = Integer.parseInt(collector.awaitOutput(":(\\d+)/metrics").group(1));
        for (int round = 0; round < FAILED_EXPORTS; round++) {
          agents.forEach(agent -> agent.send(BYTES));
          until(collector, () -> agents.stream().allMatch(agent -> agent.unread() == 0));
          double before = failures(port);
          until(collector, () -> failures(port) > before);
        }
        receiver.accept();

        double sent = (double) AGENTS * FAILED_EXPORTS * BYTES;
        until(collector, () -> receiver.scrape().sum(Metrics.TX_BYTES.name()) >= sent);
        assertThat(receiver.scrape().sum(Metrics.TX_BYTES.name())).isEqualTo(sent);
      }
    }
  }

  private static double failures(int port) throws IOException {
    return Scrape.fetch(port).sum(Metrics.EXPORTER_FAILURES.name());
  }

  private static void until(Child collector, Callable<Boolean> condition) {
    await()
        .atMost(Duration.ofMinutes(2))
        .pollInterval(Duration.ofMillis(500))
        .ignoreExceptionsInstanceOf(IOException.class)
        .until(() -> !collector.process().isAlive() || condition.call());
    assertThat(collector.process().isAlive()).as("%s", collector).isTrue();
  }
}
